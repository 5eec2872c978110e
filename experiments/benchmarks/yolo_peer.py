"""Ultralytics' YOLO11n, for `worker.py`. It reads colour only, and Ultralytics trains on a CPU in float32 only."""

import json
import math
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pytorch_common import use_all_cores
from ultralytics import YOLO, settings
from ultralytics.utils import USER_CONFIG_DIR
from worker import Job, Work

STRIDE, BATCH = 32, 4
CALIBRATED_FRAMES = 300


def train(job: Job) -> None:
    """Ultralytics' own recipe, with an update after every small batch, which suits a short training."""
    _stay_offline()
    model = YOLO(job["weights"] or "yolo11n.yaml")
    # The trainer would leave one core idle.
    model.add_callback("on_train_start", lambda _: use_all_cores())
    with tempfile.TemporaryDirectory() as scratch:
        model.train(
            data=_write_dataset(json.loads(Path(job["listing"]).read_text()), Path(scratch)),
            time=job["minutes"] / 60,
            seed=job["seed"],
            pretrained=bool(job["weights"]),
            imgsz=job["long_side"],
            batch=BATCH,
            nbs=BATCH,
            device="cpu",
            amp=False,
            deterministic=False,
            val=False,
            plots=False,
            project=scratch,
        )
        shutil.copy(model.trainer.last, Path(job["model"], "model.pt"))


@contextmanager
def detect(job: Job) -> Iterator[Work]:
    """Exported to OpenVINO at the shape of the first frame. Without `int8`, OpenVINO chooses the precision."""
    _stay_offline()
    frames, classes = json.loads(Path(job["listing"]).read_text())["frames"], job["classes"]
    sides = frames[0]["height"], frames[0]["width"]
    shape = [STRIDE * math.ceil(side * job["long_side"] / max(sides) / STRIDE) for side in sides]
    model = YOLO(_exported(job, shape), task="detect")

    def find(bgr: np.ndarray) -> dict[str, object]:
        found = model.predict(bgr, imgsz=shape, conf=0.01, max_det=100, device="cpu", verbose=False)[0].boxes
        labels = [classes[number] for number in found.cls.int().tolist()]
        return {"boxes": found.xyxy, "scores": found.conf, "labels": labels}

    find(cv2.imread(frames[0]["path"]))
    hint = model.predictor.model.ov_compiled_model.get_property("INFERENCE_PRECISION_HINT").get_type_name()
    precision = "int8" if job.get("int8") else {"f32": "float32", "f16": "float16", "bf16": "bfloat16"}[hint]
    yield Work(f"OpenVINO, {precision}", find, ((cv2.imread(frame["path"]),) for frame in frames))


def _exported(job: Job, shape: list[int]) -> str:
    """8 bits are calibrated by Ultralytics itself, on the training frames."""
    model = YOLO(Path(job["model"], "model.pt"))
    if not job.get("int8"):
        return model.export(format="openvino", imgsz=shape)
    with tempfile.TemporaryDirectory() as scratch:
        data = _write_dataset(json.loads(Path(job["train_listing"]).read_text()), Path(scratch), CALIBRATED_FRAMES)
        return model.export(format="openvino", imgsz=shape, quantize=8, data=data)


def _stay_offline() -> None:
    """Even when it is told that it is offline, Ultralytics fetches a font for its plots unless it finds the file."""
    settings.update(sync=False)
    (USER_CONFIG_DIR / "Arial.ttf").touch()


def _write_dataset(listing: dict[str, Any], root: Path, validated: int = 1) -> Path:
    """The pictures are copied, because Ultralytics rewrites JPEGs that it finds fault with.

    It always validates after training. Nothing is chosen by that, so one frame is enough there.
    """
    for split, frames in (("train", listing["frames"]), ("val", listing["frames"][:validated])):
        for kind in ("images", "labels"):
            (root / kind / split).mkdir(parents=True)
        for number, frame in enumerate(frames):
            shutil.copyfile(frame["path"], root / "images" / split / f"{number}{Path(frame['path']).suffix}")
            edges = np.reshape(frame["boxes"], (-1, 2, 2)) / (frame["width"], frame["height"])
            rows = np.column_stack([frame["classes"], edges.mean(axis=1), edges[:, 1] - edges[:, 0]])
            np.savetxt(root / "labels" / split / f"{number}.txt", rows, "%g")
    folders = {"path": str(root), "train": "images/train", "val": "images/val"}
    (root / "data.yaml").write_text(json.dumps(folders | {"nc": len(listing["classes"])}))
    return root / "data.yaml"
