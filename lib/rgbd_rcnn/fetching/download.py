"""Downloads that continue where they stopped."""

import hashlib
import logging
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from rich.console import Console
from rich.progress import DownloadColumn, Progress, TransferSpeedColumn

from rgbd_rcnn.errors import InputError, blaming

log = logging.getLogger(__name__)

CHUNK_BYTES = 1 << 20
TIMEOUT_SECONDS = 60
WEB_PAGE = "is a web page or an error message, not the file that was asked for"


def is_web_page(first_bytes: bytes) -> bool:
    return first_bytes.lstrip().lower().startswith((b"<!doctype", b"<html", b"<?xml", b'{"'))


def byte_progress() -> Progress:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), DownloadColumn(), TransferSpeedColumn())
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def download(url: str, folder: Path) -> Path:
    """The whole file, in `folder`. Its name holds a hash of `url`, so two sources never continue each other."""
    with blaming(url, HTTPException, ValueError):
        whole = folder / f"{hashlib.sha256(url.encode()).hexdigest()[:8]}_{Path(urlsplit(url).path).name}"
        partial, version = Path(f"{whole}.partial"), Path(f"{whole}.version")
        if not whole.exists():
            with _open_rest(url, partial, version) as response:
                if response.status != HTTPStatus.PARTIAL_CONTENT:
                    if is_web_page(response.peek()):
                        raise InputError(f"{url}: {WEB_PAGE}")
                    with blaming(folder):
                        folder.mkdir(parents=True, exist_ok=True)
                        partial.write_bytes(b"")
                        version.write_text(response.headers["ETag"] or response.headers["Last-Modified"] or "")
                _append(response, partial, url)
            partial.rename(whole)
            version.unlink()
    return whole


def _open_rest(url: str, partial: Path, version: Path) -> HTTPResponse:
    """Asks for what `partial` lacks. A server that has another version by now, or cannot resume, sends it all."""
    if partial.exists() and version.exists():
        headers = {"Range": f"bytes={partial.stat().st_size}-", "If-Range": version.read_text()}
        try:
            request = Request(url, headers={name: value for name, value in headers.items() if value})
            return urlopen(request, timeout=TIMEOUT_SECONDS)
        except HTTPError as error:
            if error.code != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                raise
    return urlopen(url, timeout=TIMEOUT_SECONDS)


def _append(response: HTTPResponse, partial: Path, url: str) -> None:
    had_bytes = partial.stat().st_size
    total_bytes = None if response.length is None else had_bytes + response.length
    log.info("Downloading %s%s", url, f", from byte {had_bytes:,}" if had_bytes else "")
    stopped = f"{url}: the download stopped (repeat the command to continue it)"
    with blaming(stopped, HTTPException), partial.open("ab") as file, byte_progress() as progress:
        task = progress.add_task("Downloading", total=total_bytes, completed=had_bytes)
        while chunk := response.read1(CHUNK_BYTES):
            progress.advance(task, file.write(chunk))
        if total_bytes not in (None, file.tell()):
            raise InputError(f"{stopped}: {file.tell():,} of {total_bytes:,} bytes arrived")
