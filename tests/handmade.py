"""One tiny data set, written in each layout. Its object covers columns 10 to 29 and rows 5 to 19, at 800 mm."""

import json

import numpy as np
import yaml
from PIL import Image

CAMERA = [500, 0, 32, 0, 500, 24, 0, 0, 1]
EDGES = [10, 5, 30, 20]


def write_pictures(colour_path, depth_path, seed, depth=800):
    for path in (colour_path, depth_path):
        path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (48, 64, 3), np.uint8)).save(colour_path)
    values = np.full((48, 64), depth, np.uint16)
    values[0, seed] = 0
    Image.fromarray(values).save(depth_path)


def voc_object(name="mug", box=(11, 6, 30, 20), difficult=0):
    corners = "".join(
        f"<{key}>{value}</{key}>" for key, value in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    )
    return f"<object><name>{name}</name><difficult>{difficult}</difficult><bndbox>{corners}</bndbox></object>"


def write_voc(root, frames=None):
    """`frames` maps each stem to its objects' XML."""
    (root / "Annotations").mkdir(parents=True)
    for seed, (stem, objects) in enumerate((frames or dict.fromkeys("abcd", voc_object())).items()):
        write_pictures(root / f"JPEGImages/{stem}.jpg", root / f"depth/{stem}.png", seed)
        (root / f"Annotations/{stem}.xml").write_text(f"<annotation>{objects}</annotation>", encoding="utf-8")
    return root


def write_sixd(root, view=None, split="test_primesense", scene=2, label=5):
    """By default like T-LESS: tenths of a millimetre, and no word of that."""
    folder = root / split / f"{scene:02d}"
    for image in (0, 3):
        write_pictures(folder / f"rgb/{image:04d}.png", folder / f"depth/{image:04d}.png", image, 8000)
    (folder / "gt.yml").write_text(
        yaml.dump({image: [{"obj_id": label, "obj_bb": [10, 5, 19, 14]}] for image in (0, 3)})
    )
    (folder / "info.yml").write_text(
        yaml.dump({image: view or {"cam_K": CAMERA, "elev": 75, "mode": 0} for image in (0, 3)})
    )
    return root


def write_bop(root, infos=({"bbox_obj": [10, 5, 19, 14], "visib_fract": 1},), split="test"):
    folder = root / split / "000002"
    for image in (0, 3):
        write_pictures(folder / f"rgb/{image:06d}.png", folder / f"depth/{image:06d}.png", image, 1600)
    tables = {"gt": [{"obj_id": 5}] * len(infos), "gt_info": infos, "camera": {"cam_K": CAMERA, "depth_scale": 0.5}}
    for name, entry in tables.items():
        (folder / f"scene_{name}.json").write_text(json.dumps({"0": entry, "3": entry}))
    return root
