"""The 3D proposal net: its training samples, and its proposals."""

from collections.abc import Sequence

import numpy as np

from rgbd_rcnn.datasets.frame import Frame
from rgbd_rcnn.datasets.solids import cloud_of
from rgbd_rcnn.depth.cloud import Cloud
from rgbd_rcnn.engine.samples import Sample, epoch_order
from rgbd_rcnn.engine.sliding.anchoring import survey
from rgbd_rcnn.engine.sliding.model import Model3D
from rgbd_rcnn.layers.device import Device
from rgbd_rcnn.layers.targets import IGNORE
from rgbd_rcnn.layers.volumes import OFFSETS, SCORES, at_anchors
from rgbd_rcnn.nets.caffemodel import WeightsFile
from rgbd_rcnn.nets.prototxt import Net
from rgbd_rcnn.nets.running import RunningNet
from rgbd_rcnn.nets.sliding_fitting import CELL_VOXELS, margin_cells
from rgbd_rcnn.ops import solids
from rgbd_rcnn.ops.nms import best_first
from rgbd_rcnn.ops.sampling import best_matches, draw_batch

_NO_ANCHOR = np.zeros((1, 4)), np.array([IGNORE]), np.zeros((1, OFFSETS)), np.zeros((1, OFFSETS))


class ProposalSamples:
    """Each has all of a frame's positive anchors, and at least as many negative ones."""

    def __init__(self, frames: Sequence[Frame], model: Model3D, net: Net) -> None:
        self.frames, self.model, self._margin = frames, model, margin_cells(net)
        self.most_floats = model.encoding(model.settings.proposal).channels * int(np.prod(CELL_VOXELS * model.cells))

    def __getitem__(self, number: int) -> Sample:
        seed, settings, count = self.model.settings.rng_seed, self.model.settings.proposal, len(self.frames)
        frame = self.frames[epoch_order(seed, number // count, count)[number % count]]
        scene = survey(cloud_of(frame), frame.read_colour() if settings.colour else None, self.model, self._margin)
        anchors, objects = np.concatenate(list(scene.solids.values())), frame.objects_3d
        matches, best, is_best = best_matches(solids.overlaps(anchors, objects))
        positive = is_best | (best > settings.positive_overlap)
        size, negative = max(settings.batch_size, 2 * positive.sum()), ~positive & (best < settings.negative_overlap)
        chosen = np.concatenate(draw_batch(positive, negative, size, size, np.random.default_rng([seed, number])))

        targets, is_object = np.zeros((len(chosen), OFFSETS)), positive[chosen]
        targets[is_object] = solids.encode(anchors[chosen[is_object]], objects[matches[chosen[is_object]]])[:, :OFFSETS]
        places = np.concatenate(list(scene.places.values()))[chosen]
        levels = np.repeat(list(scene.places), [len(kept) for kept in scene.places.values()])[chosen]
        blobs = [scene.volume]
        for own in (levels == 1, levels == 2):
            weights = np.repeat(is_object[own], OFFSETS)[None]
            blobs += (places[own], is_object[own], targets[own].reshape(1, -1), weights) if own.any() else _NO_ANCHOR
        return Sample(tuple(blobs), str(frame.colour_path))


class Proposer:
    def __init__(self, model: Model3D, net: Net, weights: WeightsFile, device: Device) -> None:
        self._model, self._margin = model, margin_cells(net)
        self._net = RunningNet(net, weights, device, [f"rpn_head{level}" for level in model.anchors])

    def __call__(self, cloud: Cloud, rgb: np.ndarray) -> np.ndarray:
        """(N, 7) solids, the most likely first."""
        scene, settings = survey(cloud, rgb, self._model, self._margin), self._model.settings.proposal
        heads = self._net({f"rpn_head{level}": scene.occupied(level) for level in scene.places}, data=scene.volume)
        outputs = np.concatenate([at_anchors(heads[f"rpn_head{level}"], kept) for level, kept in scene.places.items()])
        best = best_first(outputs[:, 1] - outputs[:, 0])[: settings.pre_nms_top_n]
        found = solids.decode(np.concatenate(list(scene.solids.values()))[best], outputs[best, SCORES:])
        return found[solids.suppress(found, settings.nms, settings.top_n)]
