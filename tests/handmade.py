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


def write_files(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def coco_labels(file_names=("a.png", "b.png"), **changes):
    """`changes` apply to each annotation."""
    box = {"category_id": 7, "bbox": [10, 5, 20, 15], "iscrowd": 0, "segmentation": [[1, 2, 3, 4, 5, 6]]} | changes
    return {
        "images": [{"id": 40 + n, "file_name": name, "width": 64, "height": 48} for n, name in enumerate(file_names)],
        "annotations": [{"id": n, "image_id": 40 + n} | box for n in range(len(file_names))],
        "categories": [{"id": 3, "name": "pen"}, {"id": 7, "name": "mug"}],
    }


def write_coco(root, labels="annotations/instances_train.json", colour="train", depth="depth/train", prefix=""):
    for seed, stem in enumerate("ab"):
        write_pictures(root / colour / f"{stem}.png", root / depth / f"{stem}.png", seed)
    return write_files(root, {labels: json.dumps(coco_labels([f"{prefix}a.png", f"{prefix}b.png"]), indent=1)})


YOLO_LINE = "1 0.312500 0.260417 0.312500 0.312500\n"


def write_yolo(root, colour="images/train", labels="labels/train", depth="depth/train", names=None):
    for seed, stem in enumerate("ab"):
        write_pictures(root / colour / f"{stem}.png", root / depth / f"{stem}.png", seed)
        write_files(root / labels, {f"{stem}.txt": YOLO_LINE})
    return write_files(root, names or {"data.yaml": f"train: {colour}\nnc: 2\nnames:\n  0: pen\n  1: mug\n"})


def write_preprocessed(root, scene=5):
    write_sixd(root, {"cam_K": CAMERA, "depth_scale": 0.1}, "data", scene, scene)
    return write_files(root, {f"data/{scene:02d}/train.txt": "0000\n", f"data/{scene:02d}/test.txt": "0003\n"})


def ply(corners):
    header = ["ply", "format ascii 1.0", "element vertex 3", *(f"property float {axis}" for axis in "xyz")]
    header += ["element face 1", "property list uchar int vertex_indices", "end_header"]
    return "\n".join([*header, *(" ".join(map(str, corner)) for corner in corners), "3 0 1 2\n"])


def write_linemod(root, name="can"):
    """A quarter turn about z, and 50 cm away, where a millimetre is a pixel."""
    files = {"cam_K.txt": " ".join(map(str, CAMERA)), f"{name}/mesh.ply": ply([(0, 0, 0), (14, 0, 0), (0, -19, 0)])}
    for image in (0, 3):
        data, depth = f"{name}/data", root / "scratch.png"
        write_pictures(root / f"{data}/color{image}.jpg", depth, image)
        files[f"{data}/depth{image}.dpt"] = np.array([48, 64], "<i4").tobytes() + Image.open(depth).tobytes()
        files[f"{data}/rot{image}.rot"] = "3 3\n0 -1 0\n1 0 0\n0 0 1\n"
        files[f"{data}/tra{image}.tra"] = "1 3\n-2.2\n-1.9\n50\n"
        depth.unlink()
    return write_files(root, files)
