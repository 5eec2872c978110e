"""The inputs of the benchmark, in files that both environments can read."""

import hashlib
import json
from pathlib import Path

import numpy as np

from rgbd_rcnn.datasets.dataset import Dataset
from rgbd_rcnn.files import write_atomically
from rgbd_rcnn.scenes import render_scenes

CLASSES, OBJECTS_PER_IMAGE, DETECTIONS_PER_OBJECT = 10, 5, 4


def rendered(folder: Path, split: str, frames: int, size: tuple[int, int] = (640, 480)) -> str:
    """The `DATA` of scenes that are rendered once."""
    if not (folder / split).exists():
        render_scenes(folder, frames=frames, split=split, size=size)
    return f"{folder}:{split}"


def write_listing(dataset: Dataset, folder: Path) -> Path:
    """The frames and boxes as JSON, in a file named after its content. Classes are numbered from 0."""
    classes, frames = dataset.classes, []
    for frame in dataset.frames:
        boxes, labels = frame.objects
        picture = {"path": str(frame.colour_path), "width": frame.width, "height": frame.height}
        frames.append(picture | {"boxes": boxes.tolist(), "classes": [classes.index(label) for label in labels]})
    text = json.dumps({"classes": classes, "frames": frames})
    path = folder / f"{dataset.name}-{hashlib.sha256(text.encode()).hexdigest()[:8]}.json"
    write_atomically(path, text)
    return path


def synthetic_records(image_count: int) -> tuple[dict[str, list[dict]], list[dict]]:
    """Seeded ground truth and results in COCO's format. Each object has one close detection and some stray ones."""
    rng = np.random.default_rng(0)
    objects, results = [], []
    for image_id in range(image_count):
        shape = DETECTIONS_PER_OBJECT, OBJECTS_PER_IMAGE
        boxes = rng.uniform((0, 0, 30, 30), (500, 340, 140, 140), (*shape, 4))
        classes, scores = rng.integers(1, CLASSES + 1, shape), rng.uniform(0, 0.7, shape)
        for box, label in zip(boxes[0].tolist(), classes[0].tolist(), strict=True):
            row = {"image_id": image_id, "category_id": label, "bbox": box}
            objects.append(row | {"id": len(objects) + 1, "area": box[2] * box[3], "iscrowd": 0})
        boxes[0] += rng.uniform(-8, 8, boxes[0].shape)
        scores[0] += 0.3
        found = zip(boxes.reshape(-1, 4).tolist(), classes.ravel().tolist(), scores.ravel().tolist(), strict=True)
        results += [
            {"image_id": image_id, "category_id": label, "bbox": box, "score": score} for box, label, score in found
        ]
    images = [{"id": image_id, "width": 640, "height": 480} for image_id in range(image_count)]
    categories = [{"id": label} for label in range(1, CLASSES + 1)]
    return {"info": {}, "images": images, "categories": categories, "annotations": objects}, results
