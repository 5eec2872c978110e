"""Whatever happens to a data set's file, it is read or refused with an `InputError`."""

import json
import random
from functools import partial

import numpy as np
import pytest
from damage import damaged
from handmade import (
    CAMERA,
    write_bop,
    write_coco,
    write_files,
    write_linemod,
    write_preprocessed,
    write_voc,
    write_yolo,
)
from PIL import Image

from rgbd_rcnn import InputError
from rgbd_rcnn.datasets.dataset import open_dataset
from rgbd_rcnn.datasets.images import check_picture
from rgbd_rcnn.evaluation.results_file import read_results

ROUNDS = 20
VIEW = {"cam_K": CAMERA, "depth_scale": 1, "width": 64, "height": 48}


def write_every_picture_kind(root):
    write_voc(root, dict.fromkeys("abcd", ""))
    depth_m = np.full((48, 64), 0.8, np.float32)
    for stem, suffix in zip("bcd", (".bmp", ".tif", ".webp"), strict=True):
        exif = Image.Exif()
        exif[274] = 3
        Image.open(root / f"JPEGImages/{stem}.jpg").save(root / f"JPEGImages/{stem}{suffix}", exif=exif)
        (root / f"JPEGImages/{stem}.jpg").unlink()
        (root / f"depth/{stem}.png").unlink()
    np.save(root / "depth/b.npy", depth_m)
    Image.fromarray(depth_m).save(root / "depth/c.tif")
    Image.fromarray((1000 * depth_m).astype(np.uint16)).save(root / "depth/d.tif", compression="tiff_lzw")
    return root


def assert_read_or_refused(path, read):
    clean, rng, refusals = path.read_bytes(), random.Random(path.name), 0
    read()
    for _ in range(ROUNDS):
        path.write_bytes(damaged(clean, rng))
        try:
            read()
        except InputError:
            refusals += 1
    path.write_bytes(clean)
    assert refusals, path


def read_all(source, path):
    """Of the frames, those that `path` is a picture of, or else all."""
    frames = open_dataset(source).frames
    for frame in [frame for frame in frames if path in (frame.colour_path, frame.depth_path)] or frames:
        assert (frame.boxes[:, :2] >= 0).all() and (frame.boxes[:, :2] < frame.boxes[:, 2:]).all()
        assert (frame.boxes[:, 2:] <= (frame.width, frame.height)).all()
        check_picture(frame.colour_path)
        assert frame.read_colour().shape == (frame.height, frame.width, 3) and np.isfinite(frame.read_depth()).all()


@pytest.mark.filterwarnings("ignore:::PIL")
@pytest.mark.parametrize(
    ("write", "extra", "selection", "patterns"),
    [
        (write_voc, {"ImageSets/Main/val.txt": "a\n", "cam_K.txt": str(CAMERA)}, ":val", ["a.xml", "*.txt"]),
        (write_every_picture_kind, {}, "", ["JPEGImages/*", "depth/*"]),
        (write_coco, {"camera.json": json.dumps(VIEW)}, "", ["*.json"]),
        (write_yolo, {"camera.yml": json.dumps(VIEW)}, ":train", ["*.y*ml", "a.txt", "images/train/a.png"]),
        (write_yolo, {"data.yaml": "", "classes.txt": "pen\nmug\n"}, "", ["classes.txt"]),
        (write_bop, {"few.txt": "test/000002/000003\n2/0\n"}, ":few.txt", ["*.json", "*.txt"]),
        (write_preprocessed, {}, ":train", ["*.yml", "train.txt"]),
        (write_linemod, {}, "", ["*0.rot", "*0.tra", "*0.dpt", "*.ply"]),
    ],
)
def test_damaged_files(tmp_path, write, extra, selection, patterns):
    source = f"{write_files(write(tmp_path), extra)}{selection}"

    for pattern in patterns:
        paths = sorted(tmp_path.rglob(pattern))
        assert paths
        for path in paths:
            assert_read_or_refused(path, partial(read_all, source, path))


@pytest.mark.parametrize(("write", "image"), [(write_bop, 3), (write_coco, 40), (write_voc, "a")])
def test_damaged_results(tmp_path, write, image):
    dataset, path = open_dataset(write(tmp_path)), tmp_path / "found.json"
    path.write_text(
        json.dumps([{"scene_id": 2, "image_id": image, "category_id": 7, "score": 1, "bbox": [1, 1, 2, 2]}])
    )
    assert_read_or_refused(path, lambda: read_results(path, dataset))
