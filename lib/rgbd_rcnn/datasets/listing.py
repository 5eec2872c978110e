"""Listing users' folders, without the files that operating systems leave about."""

import os
import unicodedata
from functools import cache
from pathlib import Path

from rgbd_rcnn.errors import blaming

_LITTER = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")


def is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name in _LITTER


def plain(name: str) -> str:
    """A file's name as printable text, with accents stored in one way, which is not macOS' way."""
    return unicodedata.normalize("NFC", name).encode(errors="backslashreplace").decode()


def path_parts(text: str) -> list[str]:
    """The names in a path that was written on any system."""
    return [part for part in text.replace("\\", "/").split("/") if part not in ("", ".")]


def _children(folder: Path, *, folders: bool) -> list[Path]:
    if not os.path.isdir(folder):
        return []
    with blaming(folder), os.scandir(folder) as children:
        names = sorted(child.name for child in children if not is_litter(child.name) and child.is_dir() == folders)
    return [folder / name for name in names]


def files_in(folder: Path) -> list[Path]:
    """Sorted. A missing folder has none."""
    return _children(folder, folders=False)


def subfolders(folder: Path) -> list[Path]:
    """Sorted. A missing folder has none."""
    return _children(folder, folders=True)


def named_subfolders(folder: Path, *names: str) -> list[Path]:
    """Those with these lower-case names, in any letter case, in the order of `names`."""
    children = subfolders(folder)
    return [child for name in names for child in children if child.name.lower() == name]


def files_by_stem(folder: Path, suffixes: tuple[str, ...]) -> dict[str, Path]:
    """Of two files with one stem, the earlier suffix wins."""
    wanted = [path for path in files_in(folder) if path.suffix.lower() in suffixes]
    return {plain(path.stem): path for path in sorted(wanted, key=lambda path: -suffixes.index(path.suffix.lower()))}


class Listings:
    """Looks files up by name, and lists each folder once."""

    def __init__(self) -> None:
        self.by_stem, self._by_name = cache(files_by_stem), cache(_files_by_name)

    def file(self, folder: Path, name: str) -> Path | None:
        """Another letter case will do, as it did on the system where the name was written down."""
        files, name = self._by_name(folder), plain(name)
        return files.get(name) or files.get(name.casefold())


def _files_by_name(folder: Path) -> dict[str, Path]:
    exact = {plain(path.name): path for path in files_in(folder)}
    return {name.casefold(): path for name, path in exact.items()} | exact
