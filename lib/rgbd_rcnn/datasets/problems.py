"""Going on after a mistake in the data, so that all of them can be listed."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

from rgbd_rcnn.errors import InputError


class Problems:
    """The first problem is raised, unless they are being collected."""

    def __init__(self, *, collecting: bool = False) -> None:
        self._collecting = collecting
        self._messages: dict[str, None] = {}

    @property
    def messages(self) -> list[str]:
        """Each once, in the order in which they were met."""
        return list(self._messages)

    def note(self, error: InputError) -> None:
        if not self._collecting:
            raise error
        self._messages[str(error)] = None

    @contextmanager
    def noting(self) -> Iterator[None]:
        """An `InputError` ends the block, and is noted."""
        try:
            yield
        except InputError as error:
            self.note(error)


def once[Result](read: Callable[..., Result]) -> Callable[..., Result]:
    """Like `functools.cache`, but a damaged file is not read again for each of its frames either."""
    results: dict[Hashable, Result] = {}
    failures: dict[Hashable, str] = {}

    def remembered(*arguments: Hashable) -> Result:
        if arguments in failures:
            raise InputError(failures[arguments])
        if arguments not in results:
            try:
                results[arguments] = read(*arguments)
            except InputError as error:
                failures[arguments] = str(error)
                raise
        return results[arguments]

    return remembered
