"""The generated prototxts, ImageNet's weights and the surgery."""

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import load_file

from rgbd_rcnn.layers.pycaffe import caffe, caffe_pb2
from rgbd_rcnn.nets.caffemodel import load_weights, read_caffemodel
from rgbd_rcnn.nets.catalogue import ARCHITECTURES, model_files, training_net
from rgbd_rcnn.nets.fitting import detection_net
from rgbd_rcnn.nets.imagenet import HUB_NAMES, load_pretrained
from rgbd_rcnn.nets.loading import open_net
from rgbd_rcnn.nets.surgery import layers_with_fillers
from rgbd_rcnn.shipped import MODELS


def test_the_files_in_models_are_current():
    on_disk = {str(path.relative_to(MODELS)): path.read_text() for path in MODELS.rglob("*.prototxt")}
    assert on_disk == model_files(), "run `make models`"


@pytest.mark.parametrize(("name", "top", "size"), [("ZF", "conv5", (39, 64)), ("VGG16", "conv5_3", (38, 63))])
def test_stock_caffe_loads_the_training_nets_at_py_faster_rcnns_sizes(name, top, size):
    net = caffe.Net(str(MODELS / name / "faster_rcnn_end2end/train.prototxt"), caffe.TRAIN)
    assert tuple(net.blobs[top].shape)[2:] == size
    assert {"rpn_conv/3x3", "rpn_cls_score", "rpn_bbox_pred", "fc6", "fc7", "cls_score", "bbox_pred"} < set(net.params)


def windows(x, size, stride, pad, fill=0.0):
    padded = np.pad(x, ((0, 0), (pad, pad), (pad, pad)), constant_values=fill)
    return sliding_window_view(padded, (size, size), axis=(1, 2))[:, ::stride, ::stride]


def convolve(x, weights, stride=1):
    size = weights.shape[-1]
    return np.tensordot(weights, windows(x, size, stride, size // 2), axes=((1, 2, 3), (0, 3, 4)))


def resnet18_features(x, tensors):
    """The published model up to `layer3`, straight from its file, with batch normalisation unfolded."""

    def unit(x, convolution, norm, stride=1):
        mean, variance, gain, bias = (
            tensors[f"{norm}.{key}"][:, None, None] for key in ("running_mean", "running_var", "weight", "bias")
        )
        return (convolve(x, tensors[f"{convolution}.weight"], stride) - mean) / np.sqrt(variance + 1e-5) * gain + bias

    x = windows(unit(x, "conv1", "bn1", 2).clip(0), 3, 2, 1, -np.inf).max(axis=(3, 4))
    for layer, index in np.ndindex(3, 2):
        block, stride = f"layer{layer + 1}.{index}", 2 if layer and not index else 1
        inner = unit(unit(x, f"{block}.conv1", f"{block}.bn1", stride).clip(0), f"{block}.conv2", f"{block}.bn2")
        x = (inner + (unit(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if stride == 2 else x)).clip(0)
    return x


def vgg16_features(x, tensors):
    for index in range(29):
        if f"features.{index}.weight" in tensors:
            x = (
                convolve(x, tensors[f"features.{index}.weight"]) + tensors[f"features.{index}.bias"][:, None, None]
            ).clip(0)
        elif index in (4, 9, 16, 23):
            x = windows(x, 2, 2, 0).max(axis=(3, 4))
    return x


@pytest.mark.parametrize(
    ("name", "first", "end", "top", "reference"),
    [
        ("ResNet18", "conv1", "res4b_relu", "res4b", resnet18_features),
        ("VGG16", "conv1_1", "relu5_3", "conv5_3", vgg16_features),
    ],
)
def test_converted_trunks_give_the_published_models_features(name, first, end, top, reference):
    spec = detection_net(training_net(ARCHITECTURES[name]))
    net = open_net(spec)
    load_weights(net, load_pretrained(name, None, first), layers_with_fillers(spec))
    picture = np.random.default_rng(0).integers(0, 256, (3, 64, 80))
    net.blobs["data"].reshape(1, 3, 64, 80)
    net.blobs["data"].data[0] = picture / 127.5 - 1
    net.forward(end=end)
    standardised = (picture / 255 - np.reshape([0.485, 0.456, 0.406], (3, 1, 1))) / np.reshape(
        [0.229, 0.224, 0.225], (3, 1, 1)
    )
    expected = reference(standardised, load_file(hf_hub_download(HUB_NAMES[name], "model.safetensors")))
    assert expected.max() > 1
    np.testing.assert_allclose(net.blobs[top].data[0], expected, atol=1e-3)


def test_an_old_caffemodel_still_sees_mean_subtracted_bgr(tmp_path):
    rng = np.random.default_rng(0)
    filters, picture = rng.normal(size=(4, 3, 1, 1)), rng.integers(0, 256, 3)
    old = caffe_pb2.NetParameter()
    old.layers.add(name="conv1", blobs=[{"num": 4, "channels": 3, "height": 1, "width": 1, "data": filters.ravel()}])
    (tmp_path / "old.caffemodel").write_bytes(old.SerializeToString())
    weights = load_pretrained("ZF", str(tmp_path / "old.caffemodel"), "conv1").weights
    gain, shift = weights["input_scale"]
    expected = filters[..., 0, 0] @ (picture[::-1] - [102.9801, 115.9465, 122.7717])
    np.testing.assert_allclose(
        weights["conv1"][0][..., 0, 0] @ (gain * (picture / 127.5 - 1) + shift), expected, rtol=1e-5
    )


@pytest.fixture
def operate(command, tmp_path):
    def run(channels, strategy):
        path = tmp_path / f"{channels}_{strategy}.caffemodel"
        command("surgery", "--net", "ResNet18", "--channels", channels, "--init", strategy, "--out", path)
        return read_caffemodel(path).weights

    return run


@pytest.fixture(scope="module")
def imagenet():
    return load_pretrained("ResNet18", None, "conv1").weights


def assert_random(values, inputs):
    assert abs(values.mean()) < 0.1 * inputs**-0.5 and values.var() == pytest.approx(1 / inputs, rel=0.1)


def test_strategy_1_uses_the_mean_of_the_colour_weights(operate, imagenet):
    filters, bias = operate("normals+rgb+gray", 1)["conv1"]
    assert (filters[:, 3:6] == imagenet["conv1"][0]).all() and (bias == imagenet["conv1"][1]).all()
    for channel in (0, 1, 2, 6):
        np.testing.assert_allclose(filters[:, channel], imagenet["conv1"][0].mean(axis=1), atol=1e-7)


def test_strategy_2_draws_only_the_other_channels(operate, imagenet):
    filters, bias = operate("rgb+filled", 2)["conv1"]
    assert (filters[:, :3] == imagenet["conv1"][0]).all() and (bias == imagenet["conv1"][1]).all()
    assert_random(filters[:, 3], 4 * 49)


def test_strategy_3_draws_the_first_layer_and_4_draws_all(operate, imagenet):
    third, fourth = operate("rgb+raw", 3), operate("rgb+raw", 4)
    for weights in (third, fourth):
        assert_random(weights["conv1"][0], 4 * 49)
        assert not weights["conv1"][1].any()
    assert (third["res3a_branch2a"][0] == imagenet["res3a_branch2a"][0]).all()
    assert_random(fourth["res3a_branch2a"][0], 64 * 9)


def test_strategies_coincide_as_the_thesis_notes(operate):
    for first, second in ((operate("rgb", 1), operate("rgb", 2)), (operate("filled", 2), operate("filled", 3))):
        assert all((a == b).all() for a, b in zip(first["conv1"], second["conv1"], strict=True))


def test_surgery_writes_a_stock_caffemodel_and_overwrites_nothing(operate, refusal, tmp_path):
    operate("rgb+filled", 1)
    path = tmp_path / "rgb+filled_1.caffemodel"
    first = next(
        layer for layer in caffe_pb2.NetParameter.FromString(path.read_bytes()).layer if layer.type == "Convolution"
    )
    assert (first.name, list(first.blobs[0].shape.dim), len(first.blobs[0].data)) == (
        "conv1",
        [64, 4, 7, 7],
        64 * 4 * 49,
    )
    assert "already exists" in refusal("surgery", "--net", "ResNet18", "--channels", "rgb", "--init", 1, "--out", path)


def test_wrong_weights_are_refused(operate, refusal, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    operate("rgb", 1)
    (tmp_path / "page.caffemodel").write_text("<html>Not found</html>")
    zf = ("surgery", "--net", "ZF", "--channels", "rgb+filled", "--init", 1, "--out", "out.caffemodel")
    assert "ZF.v2.caffemodel" in refusal(*zf)
    assert "rgb_1.caffemodel: has no weights for the layer conv2" in refusal(*zf, "--weights", "rgb_1.caffemodel")
    assert "page.caffemodel is not a caffemodel" in refusal(*zf, "--weights", "page.caffemodel")
    assert "absent.caffemodel: No such file" in refusal(*zf, "--weights", "absent.caffemodel")
    assert "pickled" in refusal(*zf, "--weights", "model.pth")
    assert not (tmp_path / "out.caffemodel").exists()
