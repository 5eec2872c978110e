"""Unpacking zip and tar archives. Only plain files are written, and only inside the folder."""

import gzip
import logging
import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.fetching.download import CHUNK_BYTES, WEB_PAGE, byte_progress, is_web_page

log = logging.getLogger(__name__)

_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError)

Members = Iterator[tuple[str, IO[bytes] | None]]
"""Each name and its content, without the folders. A link or a device has no content."""


class DamagedError(InputError):
    """The file is not what was published, so fetching it again may help."""


def unpack(archive: Path, folder: Path, pattern: str = "*") -> None:
    """Writes the files whose path ends in `pattern`, and checks them against the archive's own checksums."""
    log.info("Unpacking %s", archive)
    # `zipfile` raises RuntimeError for a password, and for a compression method that it lacks.
    with (
        blaming(archive, RuntimeError),
        byte_progress() as progress,
        progress.open(archive, "rb", description="Unpacking") as file,
    ):
        first_bytes = file.read(512)
        if is_web_page(first_bytes):
            raise DamagedError(f"{archive}: {WEB_PAGE}")
        file.seek(0)
        try:
            for name, content in _zip_members(file) if first_bytes.startswith(b"PK") else _tar_members(file):
                path = PurePosixPath(name)
                if content is None or path.is_absolute() or ".." in path.parts:
                    raise InputError(f"{archive}: is unsafe, because '{name}' is a link or lies outside its folder")
                if path.match(pattern):
                    _write(content, folder / path)
        except _DAMAGE as error:
            cause = str(error).partition(":\n")[0]
            raise DamagedError(f"{archive}: is not a whole zip or tar archive ({cause})") from error


def _write(content: IO[bytes], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        shutil.copyfileobj(content, file, CHUNK_BYTES)


def _zip_members(file: IO[bytes]) -> Members:
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            if not member.is_dir():
                with archive.open(member) as content:
                    yield member.filename, None if stat.S_ISLNK(member.external_attr >> 16) else content


def _tar_members(file: IO[bytes]) -> Members:
    """`extractall` is of no use: Debian 12's Python has no extraction filters."""
    with tarfile.open(fileobj=file) as archive:
        for member in archive:
            if not member.isdir():
                yield member.name, archive.extractfile(member) if member.isfile() else None
        # gzip's checksum comes after the last member, and is compared only when it is read.
        while archive.fileobj.read(CHUNK_BYTES):
            pass
