"""What `fitting` does, for a net that ends in one of `layers.one_stage`."""

import copy

from rgbd_rcnn.nets import fitting
from rgbd_rcnn.nets.fitting import Shape
from rgbd_rcnn.nets.prototxt import LayerSpec, Net, is_ours, options_of, producer, python_layer, set_options, upstream
from rgbd_rcnn.ops import dense, yolo
from rgbd_rcnn.settings import Settings

BOXES_LAYERS = {"DenseLossLayer": "DenseBoxesLayer", "YoloLossLayer": "YoloBoxesLayer"}


def last_layer(net: Net) -> LayerSpec | None:
    """The loss layer or the boxes layer, if this is a one-stage net."""
    kinds = [*BOXES_LAYERS, *BOXES_LAYERS.values()]
    return next((layer for layer in net.layer if any(is_ours(layer, kind) for kind in kinds)), None)


def input_size(net: Net) -> int | None:
    """The side of the square that a net with fully connected layers is bound to."""
    return options_of(layer).get("input_size") if (layer := last_layer(net)) else None


def output_layers(net: Net) -> dict[str, LayerSpec]:
    return {"predictions": producer(net, _last(net).bottom[0])}


def fit_training_net(net: Net, shape: Shape, settings: Settings) -> Net:
    net = _fitted(net, shape, settings)
    fitting.fit_data_layer(net, shape)
    return net


def fit_detection_net(net: Net, shape: Shape, settings: Settings) -> Net:
    net = _fitted(net, shape, settings)
    fitting.fit_inputs(net, shape)
    return net


def spare_unlabelled_classes(net: Net) -> None:
    python_layer(net, "DenseLossLayer").bottom.append("labelled_classes")
    python_layer(net, "RoIDataLayer").top.append("labelled_classes")


def detection_net(training: Net) -> Net:
    """`data` in; `boxes` and `cls_prob` out."""
    loss, data = _last(training), python_layer(training, "RoIDataLayer")
    if data.top[0] != "data":
        raise LookupError("the data layer's first top must be named 'data'")
    net = fitting.empty_detection_net(training.name)
    net.layer.extend(layer for layer in upstream(training, [output_layers(training)["predictions"]]) if layer != data)
    boxes = net.layer.add(name="boxes", type="Python", bottom=loss.bottom[:1], top=["boxes", "cls_prob"])
    boxes.python_param.CopyFrom(loss.python_param)
    boxes.python_param.layer = BOXES_LAYERS[loss.python_param.layer]
    return net


def _last(net: Net) -> LayerSpec:
    layer = last_layer(net)
    assert layer is not None
    return layer


def _fitted(net: Net, shape: Shape, settings: Settings) -> Net:
    net = copy.deepcopy(net)
    options, predictions, classes = options_of(_last(net)), output_layers(net)["predictions"], shape.classes - 1
    if "grid" in options:
        set_options(_last(net), input_size=settings.input_size)
        per_cell = yolo.BOX_VALUES * options["boxes_per_cell"] + classes
        predictions.inner_product_param.num_output = options["grid"] ** 2 * per_cell
    else:
        predictions.convolution_param.num_output = dense.CLASSES.start + classes
    fitting.add_input_scale(net)
    return net
