"""Reading users' text files, and writing ours so that an interruption leaves no half file."""

import hashlib
import io
import json
import os
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml

from rgbd_rcnn.errors import InputError, blaming

MOST_MB = 1000
MOST_YAML_MB = 50
MOST_SMALL_FILE_MB = 10
"""For a file that describes one frame, one camera or the classes."""


def read_bytes(path: Path, most_mb: int = MOST_MB) -> bytes:
    with blaming(path):
        if (size_mb := path.stat().st_size / 1e6) > most_mb:
            raise InputError(f"{path}: has {size_mb:,.1f} MB, and the limit for such a file is {most_mb:,} MB")
        return path.read_bytes()


def read_head(path: Path) -> bytes:
    """Enough to tell what kind of file it is."""
    with blaming(path), path.open("rb") as file:
        return file.read(4096)


def read_text(path: Path, most_mb: int = MOST_MB) -> str:
    with blaming(f"{path} is not UTF-8 text", UnicodeDecodeError):
        return io.TextIOWrapper(io.BytesIO(read_bytes(path, most_mb)), "utf-8-sig").read()


def read_lines(path: Path, most_mb: int = MOST_MB) -> dict[int, str]:
    """The lines that are not blank, stripped, by their numbers."""
    lines = enumerate(read_text(path, most_mb).split("\n"), 1)
    return {number: text for number, line in lines if (text := line.strip())}


def read_json(path: Path, object_hook: Callable[[dict], object] | None = None) -> Any:
    with blaming(f"{path} is not valid JSON", ValueError, RecursionError):
        return json.loads(read_bytes(path), object_hook=object_hook)


def read_yaml(path: Path, *, as_text: bool = False) -> Any:
    """With `as_text`, values such as `no` and `010` stay as they were typed."""
    with blaming(f"{path} is not valid YAML", yaml.YAMLError, ValueError, RecursionError):
        return yaml.load(read_bytes(path, MOST_YAML_MB), yaml.CBaseLoader if as_text else yaml.CSafeLoader)


def file_digest(path: Path) -> str:
    with blaming(path):
        return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def short_hash(plain_values: object) -> str:
    return hashlib.sha256(repr(plain_values).encode()).hexdigest()[:16]


def write_atomically(path: Path, content: bytes | str | Iterator[bytes]) -> None:
    """Readers see the old file or the new one, never a part. Missing folders are made."""
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    with blaming(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                content = content.encode() if isinstance(content, str) else content
                file.writelines([content] if isinstance(content, bytes) else content)
            os.replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)
