"""The convolutional trunks and the fully connected heads of ZF, VGG16 and ResNet-18.

A layer that has no filler must get its weights from ImageNet's, or from the surgery.
"""

from collections.abc import Collection
from typing import Any

from rgbd_rcnn.layers.pycaffe import caffe
from rgbd_rcnn.nets.prototxt import DEPTH_BRANCH, INPUT_SCALE, LAYER_MODULE, SLICE, LayerSpec, as_param_str

L, P = caffe.layers, caffe.params
Top = Any
Spec = Any

CLASSES = 21
RESNET_STAGES = (1, 2, 3, 4)
TRAINED = [{"lr_mult": 1}, {"lr_mult": 2}]
FROZEN = [{"lr_mult": 0, "decay_mult": 0}] * 2


def gaussian(std: float) -> dict[str, Any]:
    return {"weight_filler": {"type": "gaussian", "std": std}, "param": TRAINED}


def xavier() -> dict[str, Any]:
    return {"weight_filler": {"type": "xavier"}, "param": TRAINED}


def scale_rates(layer: LayerSpec, factor: float) -> None:
    for param in layer.param:
        param.lr_mult *= factor


def convolution(bottom: Top, outputs: int, kernel: int, stride: int = 1, **options: Any) -> Top:
    options.setdefault("param", TRAINED)
    return L.Convolution(bottom, num_output=outputs, kernel_size=kernel, stride=stride, pad=kernel // 2, **options)


def python(kind: str, bottoms: list[Top], options: dict[str, Any], **layer: Any) -> Top:
    return L.Python(*bottoms, module=LAYER_MODULE, layer=kind, param_str=as_param_str(options), **layer)


def rectified(net: Spec, name: str, layer: Top, relu_name: str) -> Top:
    net[name] = layer
    net[relu_name] = L.ReLU(layer, in_place=True)
    return net[relu_name]


def new_net() -> tuple[Spec, Top]:
    """A training net's data layer and input scale, and the latter's top."""
    net = caffe.NetSpec()
    tops = python("RoIDataLayer", [], {"num_classes": CLASSES}, name="input-data", ntop=3)
    net.data, net.im_info, net.gt_boxes = tops
    net[INPUT_SCALE] = L.Scale(net.data, bias_term=True, param=FROZEN)
    return net, net[INPUT_SCALE]


def zf_trunk(net: Spec, top: Top) -> Top:
    """Zeiler and Fergus, "Visualizing and Understanding Convolutional Networks"."""
    for stage, (outputs, kernel) in enumerate([(96, 7), (256, 5)], 1):
        top = rectified(net, f"conv{stage}", convolution(top, outputs, kernel, 2), f"relu{stage}")
        top = net[f"norm{stage}"] = L.LRN(
            top, local_size=3, alpha=0.00005, beta=0.75, norm_region=P.LRN.WITHIN_CHANNEL, engine=P.LRN.CAFFE
        )
        top = net[f"pool{stage}"] = L.Pooling(top, pool=P.Pooling.MAX, kernel_size=3, stride=2, pad=1)
    for stage, outputs in enumerate([384, 384, 256], 3):
        top = rectified(net, f"conv{stage}", convolution(top, outputs, 3), f"relu{stage}")
    return top


def vgg16_trunk(net: Spec, top: Top) -> Top:
    """Simonyan and Zisserman, "Very Deep Convolutional Networks for Large-Scale Image Recognition"."""
    for stage, (outputs, depth) in enumerate([(64, 2), (128, 2), (256, 3), (512, 3), (512, 3)], 1):
        for step in range(1, depth + 1):
            layer = convolution(top, outputs, 3, param=FROZEN if stage <= 2 else TRAINED)
            top = rectified(net, f"conv{stage}_{step}", layer, f"relu{stage}_{step}")
        if stage < 5:
            top = net[f"pool{stage}"] = L.Pooling(top, pool=P.Pooling.MAX, kernel_size=2, stride=2)
    return top


def resnet18_stages(net: Spec, top: Top, skipped: Collection[str] = ()) -> Top:
    """He et al., "Deep Residual Learning for Image Recognition", to stride 16, with batch normalisation folded in."""
    for stage in RESNET_STAGES:
        top = _resnet18_stage(net, top, stage, skipped)
    return top


def resnet18_trunk(net: Spec, top: Top, skipped: Collection[str] = ()) -> Top:
    """`skipped` names residual blocks that are left out."""
    coarse = resnet18_stages(net, top, skipped)
    return _merged(net, net.res3b_relu, coarse)


def fused_trunk(net: Spec, top: Top) -> Top:
    """Hazirbas et al., "FuseNet": depth has a ResNet-18 of its own, which is added to colour's after each stage."""
    colour, depth = net.colour, net.depth = L.Slice(top, name=SLICE, slice_point=3, ntop=2)
    for stage in RESNET_STAGES:
        colour = _resnet18_stage(net, colour, stage)
        depth = _resnet18_stage(net, depth, stage, prefix=DEPTH_BRANCH)
        # At full strength, the sum would be far from what the next pretrained stage expects.
        colour = net[f"fused{stage}"] = L.Eltwise(colour, depth, coeff=[1, 0.25])
    return _merged(net, net.fused3, colour)


def _resnet18_stage(net: Spec, top: Top, stage: int, skipped: Collection[str] = (), prefix: str = "") -> Top:
    if stage == 1:
        top = rectified(net, f"{prefix}conv1", convolution(top, 64, 7, 2, param=FROZEN), f"{prefix}conv1_relu")
        window = {"kernel_size": 3, "stride": 2, "pad": 1, "round_mode": P.Pooling.FLOOR}
        top = net[f"{prefix}pool1"] = L.Pooling(top, pool=P.Pooling.MAX, **window)
        return top
    for name, stride in ((f"res{stage}a", 1 if stage == 2 else 2), (f"res{stage}b", 1)):
        if name not in skipped:
            top = _residual_block(net, prefix + name, top, 16 << stage, stride)
    return top


def _merged(net: Spec, fine: Top, top: Top) -> Top:
    """The map at stride 16 is brought back to stride 8, where small objects are easier to place."""
    net.lateral = convolution(fine, 128, 1, **xavier())
    enlarge = {"num_output": 128, "kernel_size": 2, "stride": 2, "weight_filler": {"type": "gaussian", "std": 0.06}}
    net.top_down = L.Deconvolution(top, convolution_param=enlarge, param=TRAINED)
    net.top_down_crop = L.Crop(net.top_down, net.lateral, axis=1, propagate_down=[True, False])
    net.features = L.Eltwise(net.lateral, net.top_down_crop)
    return net.features


def _residual_block(net: Spec, name: str, bottom: Top, outputs: int, stride: int) -> Top:
    param = FROZEN if "res2" in name else TRAINED
    top = rectified(
        net, f"{name}_branch2a", convolution(bottom, outputs, 3, stride, param=param), f"{name}_branch2a_relu"
    )
    top = net[f"{name}_branch2b"] = convolution(top, outputs, 3, param=param)
    if stride > 1:
        bottom = net[f"{name}_branch1"] = convolution(bottom, outputs, 1, stride, param=param)
    return rectified(net, name, L.Eltwise(bottom, top), f"{name}_relu")


def vgg16_head(net: Spec, top: Top, halved: bool = False) -> Top:
    for stage in (6, 7):
        top = rectified(net, f"fc{stage}", L.InnerProduct(top, num_output=4096, param=TRAINED), f"relu{stage}")
        top = net[f"drop{stage}"] = L.Dropout(top, dropout_ratio=0.5, in_place=True)
        if halved:
            # Not in place: Power's backward pass overwrites the gradient before it reads it.
            top = net[f"drop{stage}_scale"] = L.Power(top, scale=0.5)
    return top


def zf_head(net: Spec, top: Top) -> Top:
    """ZF was trained with a dropout that does not rescale. Stock Caffe's dropout, halved, is the same."""
    return vgg16_head(net, top, halved=True)


def light_head(net: Spec, top: Top) -> Top:
    for stage in (6, 7):
        top = rectified(net, f"fc{stage}", L.InnerProduct(top, num_output=384, **xavier()), f"relu{stage}")
    return top
