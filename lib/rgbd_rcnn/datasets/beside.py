"""Finding the depth file that lies beside a colour picture."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.datasets.images import COLOUR_SUFFIXES, DEPTH_SUFFIXES
from rgbd_rcnn.datasets.listing import Listings, files_by_stem, files_in, plain, subfolders
from rgbd_rcnn.errors import InputError

COLOUR_FOLDERS = ("jpegimages", "images", "rgb", "color", "colour", "gray")
DEPTH_FOLDERS = ("depth", "Depth", "DEPTH", "depths", "depth_images")
_UPLOAD_PREFIX = re.compile("^[0-9a-f]{8}-")
"""Label Studio puts this before each picture's name."""


class DepthFinder:
    """With `folder`, depth is looked for there alone."""

    def __init__(self, folder: Path | None = None) -> None:
        self._listings, self._given = Listings(), folder
        self._folders, self._rivals = cache(depth_folders), cache(_rival_folders)

    def find(self, colour: Path) -> Path | None:
        stem = plain(colour.stem)
        folders, is_shared = ([self._given], False) if self._given else self._folders(colour.parent)
        places = [(folder, name) for folder in folders for name in (stem, *_depth_stems(stem))]
        places += [(folder, _UPLOAD_PREFIX.sub("", stem)) for folder in folders]
        places += [(colour.parent, name) for name in _depth_stems(stem) if not self._given]
        for folder, name in places:
            path = self._listings.by_stem(folder, DEPTH_SUFFIXES).get(name)
            if path and path != colour:
                if is_shared and folder in folders:
                    self._require_own(path, colour)
                return path
        return None

    def _require_own(self, depth: Path, colour: Path) -> None:
        for folder in self._rivals(colour.parent):
            if other := self._listings.by_stem(folder, COLOUR_SUFFIXES).get(plain(colour.stem)):
                raise InputError(f"{depth}: could be for {colour} or for {other}; give each split a depth folder")


def depth_folders(colour_folder: Path) -> tuple[list[Path], bool]:
    """The folders that may hold these pictures' depth, and whether other splits may keep theirs there too.

    `images/train` has `depth/train`; `train` has `train/depth` or `depth/train`. Failing those, `depth` is shared.
    """
    own = []
    for above in (colour_folder, *colour_folder.parents[:2]):
        homes = (above.parent, above) if _holds_colour(above) else (above,)
        own += [home / name / colour_folder.relative_to(above) for home in homes for name in DEPTH_FOLDERS]
    if found := [folder for folder in own if folder.is_dir() and folder != colour_folder]:
        return found, False
    shared = [_split_home(colour_folder) / name for name in DEPTH_FOLDERS]
    return [folder for folder in shared if folder.is_dir()], True


def colour_pictures(folder: Path) -> dict[str, Path]:
    """By stem, without the depth files among them."""
    pictures = files_by_stem(folder, COLOUR_SUFFIXES)
    depth_stems = {name for stem in pictures for name in _depth_stems(stem)}
    return {stem: path for stem, path in sorted(pictures.items()) if stem not in depth_stems}


def has_depth(frames: Sequence[Frame]) -> bool:
    """Depth for a few frames among many is taken as none.

    Files count whatever their names are, so that misnamed depth is refused later, and not passed over.
    """
    if 2 * sum(frame.depth_path is not None for frame in frames) >= len(frames):
        return True
    folders = {frame.colour_path.parent for frame in frames}
    beside = {found for folder in folders for found in depth_folders(folder)[0]}
    return 2 * sum(len(files_in(folder)) for folder in beside) >= sum(map(len, map(colour_pictures, folders)))


def _depth_stems(stem: str) -> list[str]:
    """The names that tell depth from colour in one folder: `color7` has `depth7`, and `a` has `a_depth`."""
    swapped = re.sub("colou?r|rgb", "depth", stem)
    return [swapped] * (swapped != stem) + [f"{stem}_depth"]


def _holds_colour(folder: Path) -> bool:
    return folder.name.lower() in COLOUR_FOLDERS


def _split_home(colour_folder: Path) -> Path:
    """The root, for `SPLIT`, `SPLIT/images` and `images/SPLIT`. Above a lone `images` lies someone else's folder."""
    parent = colour_folder.parent
    in_split = _holds_colour(colour_folder) and parent.name.lower().startswith(("train", "val", "test"))
    return parent.parent if in_split or _holds_colour(parent) else parent


def _rival_folders(colour_folder: Path) -> list[Path]:
    """The other splits' pictures."""
    if _holds_colour(colour_folder):
        folders = [split / colour_folder.name for split in subfolders(colour_folder.parent.parent)]
    else:
        folders = subfolders(colour_folder.parent)
    return [folder for folder in folders if folder != colour_folder and folder.name not in DEPTH_FOLDERS]
