"""Reading users' text files, and writing ours so that an interruption leaves no half file."""

import hashlib
import json
import os
import secrets
from pathlib import Path
from typing import Any

import yaml

from rgbd_rcnn.errors import blaming


def read_text(path: Path) -> str:
    with blaming(f"{path} is not UTF-8 text" if path.is_file() else path, UnicodeDecodeError):
        return path.read_text(encoding="utf-8-sig")


def read_json(path: Path) -> Any:
    with blaming(f"{path} is not valid JSON" if path.is_file() else path, ValueError, RecursionError):
        return json.loads(path.read_bytes())


def read_yaml(path: Path) -> Any:
    with blaming(f"{path} is not valid YAML" if path.is_file() else path, yaml.YAMLError, ValueError):
        return yaml.load(path.read_bytes(), yaml.CSafeLoader)


def file_digest(path: Path) -> str:
    with blaming(path):
        return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def write_atomically(path: Path, content: bytes | str) -> None:
    """Readers see the old file or the new one, never a part. Missing folders are made."""
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    with blaming(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content.encode() if isinstance(content, str) else content)
            os.replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)
