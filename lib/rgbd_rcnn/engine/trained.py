"""Opening what training stored: a run folder, a caffemodel from one, or a caffemodel from py-faster-rcnn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rgbd_rcnn import shipped
from rgbd_rcnn.engine.model import Model
from rgbd_rcnn.engine.old_models import old_model, released_model
from rgbd_rcnn.engine.run import Run
from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.nets.caffemodel import WeightsFile, checked_weights, read_caffemodel
from rgbd_rcnn.nets.families import family_of, is_one_stage
from rgbd_rcnn.nets.fitting import Shape, fit_proposal_net
from rgbd_rcnn.nets.loading import open_net, rehearse
from rgbd_rcnn.nets.old_weights import named_for, with_rgb_input
from rgbd_rcnn.nets.prototxt import Net, first_convolution, is_ours, read_net
from rgbd_rcnn.settings import Settings

if TYPE_CHECKING:
    import onnx


@dataclass(frozen=True)
class Trained:
    """`net` detects, and is fitted to `model`."""

    model: Model
    net: Net
    weights: WeightsFile
    run: Run | None = None

    @classmethod
    def open(
        cls,
        path: Path,
        prototxt: Path | None = None,
        config: Path | None = None,
        overrides: Sequence[str] = (),
        proposals_only: bool = False,
    ) -> Trained:
        """With `proposals_only`, the net ends at its proposal layer, and the weights need have no classifier."""
        if released := released_model(path):
            path, prototxt = released[0], prototxt or released[1]
        weights = read_caffemodel(Run(path).finished_weights() if path.is_dir() else path)
        if weights.notes and "classes" not in weights.notes:
            raise InputError(f"{weights.source}: is not a detector that train_net.py made; it names no classes")
        run = Run(path) if path.is_dir() else Run.holding(path) if weights.notes else None
        stored_model = Model.from_json(weights.notes, weights.source) if weights.notes else None
        if prototxt:
            net_path = shipped.locate(prototxt)
        elif run:
            net_path = run.detection_net
        else:
            raise InputError(f"{path}: is not in a run folder, so name its test.prototxt with --def")

        with blaming(net_path, LookupError, TypeError):
            net = read_net(net_path)
            if any(is_ours(layer, "RoIDataLayer") for layer in net.layer):
                net = family_of(net).detection_net(net)
            if proposals_only and is_one_stage(net):
                raise LookupError("has one stage, so it makes no proposals")
            if stored_model:
                model = stored_model.for_testing(config, overrides)
            else:
                settings = Settings().overridden(config and shipped.locate(config), overrides)
                model = old_model(weights, net, settings, with_classes=not proposals_only)
                weights = with_rgb_input(weights, first_convolution(net).name, settings.pixel_means)
            side = model.settings.input_size or min(int(model.settings.test.scales[0]), model.settings.test.max_size)
            fit = fit_proposal_net if proposals_only else family_of(net).fit_detection_net
            net = fit(net, Shape(len(model.classes) + 1, model.channel_count, side, side), model.settings)
        if prototxt or not run or run.was_edited(net_path):
            rehearse(net, net_path)
            # They were measured in another net.
            model = replace(model, ranges=None)
        return cls(model, net, named_for(net, weights), run)

    @property
    def first_filters(self) -> np.ndarray:
        return np.array(self.weights.weights[first_convolution(self.net).name][0])

    def as_onnx(self) -> onnx.ModelProto:
        """Raises `UnsupportedLayerError` if only Caffe can run this net."""
        from rgbd_rcnn.nets.exporting import as_onnx  # ONNX is an extra.

        weights = checked_weights(open_net(self.net), self.weights)
        return as_onnx(self.net, weights, self.model.channel_count, self.model.detection_rules)
