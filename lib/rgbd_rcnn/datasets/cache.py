"""The cache's place, and its memory of files that have been read whole, so that a run need not read them all again."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from rgbd_rcnn.datasets.images import check_picture
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.files import file_digest, short_hash, write_atomically

SETTLED_SECONDS = 3
"""A file that changed more recently than this could change again within one tick of its file system's clock."""

_DIGEST_LENGTH = len(short_hash(""))


def cache_root() -> Path:
    return _root(os.environ.get("RGBD_RCNN_CACHE"))


@cache
def _root(chosen: str | None) -> Path:
    return Path(chosen or user_cache_path("rgbd-rcnn"))


def known_digest(path: Path) -> str:
    """`file_digest`, remembered."""
    return _remembered(path, file_digest, ("sound", "read"))


def require_sound(file: Path, check: Callable[[Path], object] = check_picture, kind: str = "sound") -> None:
    """`check`, remembered. `kind` tells it from other checks of the same file."""

    def checked_digest(path: Path) -> str:
        check(path)
        return file_digest(path)

    _remembered(file, checked_digest, (kind,))


def _remembered(path: Path, find: Callable[[Path], str], kinds: tuple[str, ...]) -> str:
    """A record of any of `kinds` will do, and a new one is of the last. Writing to a file always changes its ctime."""
    with blaming(path):
        status = path.stat()
    identity = os.path.abspath(path), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    stem = f"{cache_root()}/files/{short_hash(identity)}"
    for kind in kinds:
        with suppress(OSError, ValueError):
            return _recorded_digest(f"{stem}.{kind}")
    is_settled = time.time() - max(status.st_ctime, status.st_mtime) > SETTLED_SECONDS
    digest = find(path)
    if is_settled:
        with suppress(InputError):
            write_atomically(Path(f"{stem}.{kinds[-1]}"), digest)
    return digest


@cache
def _recorded_digest(record: str) -> str:
    with open(record, "rb", buffering=0) as file:
        digest = file.read().decode()
    if len(digest) != _DIGEST_LENGTH or not digest.isalnum():
        raise ValueError(f"{record} is damaged")
    return digest
