"""Finding 3D boxes in single frames."""

import numpy as np
from scipy.special import expit, log_softmax

from rgbd_rcnn.datasets.camera import as_camera
from rgbd_rcnn.datasets.frame import Label
from rgbd_rcnn.depth.cloud import Cloud, tilt_for
from rgbd_rcnn.depth.fill import with_zero_holes
from rgbd_rcnn.depth.planes import estimate_tilt
from rgbd_rcnn.engine.arrays import checked_colour, checked_depth
from rgbd_rcnn.engine.sliding import svm
from rgbd_rcnn.engine.sliding.image_features import ImageFeatures
from rgbd_rcnn.engine.sliding.model import proportions
from rgbd_rcnn.engine.sliding.proposing import Proposer
from rgbd_rcnn.engine.sliding.recognising import Recogniser
from rgbd_rcnn.engine.sliding.stored import Stored
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.evaluation.detections import Detections
from rgbd_rcnn.layers.device import Device
from rgbd_rcnn.ops import solids
from rgbd_rcnn.ops.nms import best_first

MOST_PER_CLASS = 300
PRUNING_PENALTY = 2


class Detector3D:
    """A model from `train_dss.py`. `Detector.load` makes one. Threads may share it."""

    channels = ("rgb", "raw")

    def __init__(self, stored: Stored, device: Device) -> None:
        self.model, self.run, self.runtime = stored.model, stored.run, f"Caffe on {device.name}"
        with blaming(stored.run.folder, LookupError):
            self._propose = Proposer(self.model, stored.nets["proposal"], stored.weights, device)
            self._describe = ImageFeatures(self.model, stored.nets.get("image"), stored.weights, device)
            self._recognise = Recogniser(self.model, stored.nets["recognition"], stored.weights, device)
            has_svm = self.model.settings.recognition.svm
            self._svm = [values.copy() for values in stored.weights.weights[svm.LAYER]] if has_svm else None

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.model.classes

    def detect(
        self,
        rgb: np.ndarray,
        depth_mm: np.ndarray | None = None,
        camera: np.ndarray | None = None,
        up: np.ndarray | None = None,
    ) -> Detections:
        """Finds upright 3D boxes, best score first. The arguments are those of `Detector.detect`, and all are needed.

        `up` points against gravity, in the camera's frame (x right, y down, z forward). By default it is estimated.
        """
        rgb = checked_colour(rgb)
        return self.detect_in(self.cloud(rgb, depth_mm, camera, up), rgb)[0]

    def cloud(
        self, rgb: np.ndarray, depth_mm: np.ndarray | None, camera: np.ndarray | None, up: np.ndarray | None = None
    ) -> Cloud:
        if depth_mm is None or camera is None:
            raise InputError(f"a 3D model needs {'depth' if depth_mm is None else 'the intrinsics of the camera'}")
        depth_mm, camera = with_zero_holes(checked_depth(depth_mm, rgb.shape[:2])), as_camera(camera, "camera")
        if not depth_mm.any():
            raise InputError("the depth has no valid pixel")
        self.model.check_reach([depth_mm], "depth_mm")
        if up is None:
            return Cloud(depth_mm, camera, estimate_tilt(depth_mm, camera, in_room=self.model.in_room))
        if np.shape(up) != (3,) or np.asarray(up).dtype.kind not in "uif" or not 0 < np.linalg.norm(up) < np.inf:
            raise InputError("up must be a direction: three numbers that are not all 0")
        return Cloud(depth_mm, camera, tilt_for(np.asarray(up, float)))

    def detect_in(self, cloud: Cloud, rgb: np.ndarray) -> tuple[Detections, np.ndarray]:
        """The detections, and the proposals that they came from."""
        if not len(proposals := self._propose(cloud, rgb)):
            return Detections(np.zeros((0, 7)), tilt=cloud.tilt), proposals
        joint, logits, *deltas = self._recognise(cloud, rgb, proposals, self._describe(cloud, rgb, proposals))
        if self._svm:
            margins = svm.svm_inputs(joint, proposals, self.model) @ self._svm[0].T + self._svm[1]
        else:
            logs = np.minimum(log_softmax(logits.astype(np.float64), axis=1)[:, 1:], -1e-15)
            margins = logs - np.log(-np.expm1(logs))
        shifts = deltas[0].reshape(*logits.shape, -1)[:, 1:] if deltas else np.zeros((*margins.shape, 6))
        return self._selected(proposals, margins, shifts, cloud.tilt), proposals

    def _selected(self, proposals: np.ndarray, margins: np.ndarray, deltas: np.ndarray, tilt: np.ndarray) -> Detections:
        """A margin is an SVM's, or a probability's logit. A score is the sigmoid of it, after any pruning."""
        settings, boxes, scores, labels = self.model.settings.recognition, [], [], []
        for number, label in enumerate(self.classes):
            rows = np.flatnonzero(expit(margins[:, number]) >= settings.score_thresh)
            found, own = solids.decode(proposals[rows], deltas[rows, number]), margins[rows, number]
            if settings.pruning:
                (least, most), shapes = self.model.size_limits[number], proportions(found)
                own = own - PRUNING_PENALTY * ((shapes < least) | (shapes > most)).any(axis=1)
            best = best_first(own)[:MOST_PER_CLASS]
            kept = best[solids.suppress(found[best], settings.nms, MOST_PER_CLASS)]
            boxes.append(found[kept])
            scores.append(expit(own[kept].astype(np.float64)))
            labels += [label] * len(kept)
        every = Detections(np.concatenate(boxes), np.concatenate(scores), labels, tilt).above(settings.score_thresh)
        return every.take(best_first(every.scores)[: settings.max_detections])
