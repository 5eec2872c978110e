"""The pieces of HTML that the report's sections share."""

import base64
import html
import io

import numpy as np
from PIL import Image

from rgbd_rcnn.datasets.frame import Label
from rgbd_rcnn.report.drawing import class_colour


def escape(value: object) -> str:
    """Safe in an element or a quoted attribute, and encodable as UTF-8."""
    return html.escape(str(value).encode(errors="replace").decode())


def counted(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def swatch(colour: tuple[int, int, int]) -> str:
    return f'<i class="swatch" style="background:#{bytes(colour).hex()}"></i>'


def class_name(label: Label) -> str:
    """The name behind a swatch of the colour that its boxes have."""
    return f"{swatch(class_colour(label))}<bdi>{escape(label)}</bdi>"


def note(markup: str) -> str:
    return f'<p class="note">{markup}</p>'


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def png_url(picture: np.ndarray) -> str:
    """`picture` is (H, W, 3) uint8 RGB."""
    buffer = io.BytesIO()
    Image.fromarray(picture).save(buffer, "PNG")
    return data_url("image/png", buffer.getvalue())


def jpeg_url(picture: np.ndarray) -> str:
    """`picture` is (H, W, 3) uint8 RGB. Chroma keeps its full resolution, so that thin boxes keep their colour."""
    buffer = io.BytesIO()
    Image.fromarray(picture).save(buffer, "JPEG", quality=80, subsampling=0)
    return data_url("image/jpeg", buffer.getvalue())
