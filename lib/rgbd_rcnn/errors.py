"""The error that users see."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A mistake that the user can mend. The message names the file or setting, and the cause."""


@contextmanager
def blaming(source: object, *causes: type[Exception]) -> Iterator[None]:
    """Turn an `OSError`, or one of `causes`, into an `InputError` that starts with `source`."""
    expected: tuple[type[Exception], ...] = (OSError, *causes)
    try:
        yield
    except InputError:
        raise
    except expected as error:
        if isinstance(error, KeyError):
            cause = f"{error} is missing"
        else:
            cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise InputError(f"{source}: {cause}") from error
