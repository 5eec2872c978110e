"""The thesis' figures. A module here draws those of one study; `catalogue` says which runs each needs."""

from collections.abc import Mapping
from pathlib import Path

Models = Mapping[str, Path]
"""Finished runs, by the label that a figure gives them."""

Numbers = Mapping[str, object]
"""What a figure shows, as JSON values."""

WIDE_INCHES = (6.4, 3.6)
