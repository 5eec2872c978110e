"""A narrow ZF in py-faster-rcnn's dialect, with random weights, and what it computes in plain NumPy."""

import numpy as np
import twins
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import softmax

from rgbd_rcnn.layers.pycaffe import caffe_pb2
from rgbd_rcnn.ops import anchors
from rgbd_rcnn.ops.proposals import ProposalRules

WIDTH, HIDDEN, SCALES, PER_CELL = 8, 16, (2, 4), 6
ANCHORS = r"'feat_stride': 16 \n'scales': !!python/tuple [2, 4]"
RATES = "param { lr_mult: 1.0 } param { lr_mult: 2.0 }"
CONFIG = """
EXP_DIR: faster_rcnn_end2end
TRAIN:
  HAS_RPN: True
  IMS_PER_BATCH: 1
  BBOX_NORMALIZE_TARGETS_PRECOMPUTED: True
  PROPOSAL_METHOD: gt
  BG_THRESH_LO: 0.0
  SCALES: !!python/tuple [144]
TEST:
  HAS_RPN: True
  SCALES: !!python/tuple [144]
"""
SOLVER = """
train_net: "models/pascal_voc/ZF/faster_rcnn_end2end/train.prototxt"
base_lr: 0.001 lr_policy: "step" gamma: 0.1 stepsize: 50000 momentum: 0.9 weight_decay: 0.0005
iter_size: 2 display: 20 average_loss: 100 snapshot: 0 snapshot_prefix: "zf_faster_rcnn"
"""


def layer(name, kind, bottoms, tops=None, rest=""):
    links = [f'bottom: "{blob}"' for blob in bottoms.split()] + [f"top: '{blob}'" for blob in (tops or name).split()]
    return f'layer {{ name: "{name}" type: "{kind}" {" ".join(links)} {rest} }}\n'


def python(name, module, kind, bottoms, tops, options):
    rest = f"python_param {{ module: '{module}' layer: '{kind}' param_str: \"{options}\" }}"
    return layer(name, "Python", bottoms, tops, rest)


def filler(std):
    return f'weight_filler {{ type: "gaussian" std: {std} }} bias_filler {{ type: "constant" value: 0 }}' if std else ""


def convolution(name, bottom, outputs, kernel, stride=1, std=None, top=None):
    window = f"kernel_size: {kernel} stride: {stride} pad: {kernel // 2}"
    rest = f"{RATES} convolution_param {{ num_output: {outputs} {window} {filler(std)} }}"
    return layer(name, "Convolution", bottom, top, rest)


def product(name, bottom, outputs, std=None):
    rest = f"{RATES} inner_product_param {{ num_output: {outputs} {filler(std)} }}"
    return layer(name, "InnerProduct", bottom, name, rest)


def reshape(bottom, channels):
    rest = f"reshape_param {{ shape {{ dim: 0 dim: {channels} dim: -1 dim: 0 }} }}"
    return layer(f"{bottom}_reshape", "Reshape", bottom, rest=rest)


def trunk_and_rpn(rpn_name, proposal_tops):
    text, top = "", "data"
    for stage, kernel in ((1, 7), (2, 5)):
        norm = "lrn_param { local_size: 3 alpha: 0.00005 beta: 0.75 norm_region: WITHIN_CHANNEL engine: CAFFE }"
        text += convolution(f"conv{stage}", top, WIDTH, kernel, 2)
        text += layer(f"relu{stage}", "ReLU", f"conv{stage}", f"conv{stage}")
        text += layer(f"norm{stage}", "LRN", f"conv{stage}", rest=norm)
        top = f"pool{stage}"
        text += layer(
            top, "Pooling", f"norm{stage}", rest="pooling_param { kernel_size: 3 stride: 2 pad: 1 pool: MAX }"
        )
    return (
        text
        + convolution("conv5", top, WIDTH, 3)
        + layer("relu5", "ReLU", "conv5", "conv5")
        + convolution(rpn_name, "conv5", WIDTH, 3, std=0.01, top="rpn/output")
        + layer("rpn_relu/3x3", "ReLU", "rpn/output", "rpn/output")
        + convolution("rpn_cls_score", "rpn/output", 2 * PER_CELL, 1, std=0.01)
        + convolution("rpn_bbox_pred", "rpn/output", 4 * PER_CELL, 1, std=0.01)
        + reshape("rpn_cls_score", 2)
        + layer("rpn_cls_prob", "Softmax", "rpn_cls_score_reshape")
        + reshape("rpn_cls_prob", 2 * PER_CELL)
        + python(
            "proposal", "rpn.proposal_layer", "ProposalLayer", "rpn_cls_prob_reshape rpn_bbox_pred im_info",
            proposal_tops, ANCHORS,
        )
    )  # fmt: skip


def head():
    top, pooling = "roi_pool_conv5", "roi_pooling_param { pooled_w: 6 pooled_h: 6 spatial_scale: 0.0625 }"
    text = layer(top, "ROIPooling", "conv5 rois", rest=pooling)
    for stage in (6, 7):
        text += product(f"fc{stage}", top, HIDDEN)
        top = f"fc{stage}"
        text += layer(f"relu{stage}", "ReLU", top, top)
        text += layer(f"drop{stage}", "Dropout", top, top, "dropout_param { dropout_ratio: 0.5 scale_train: false }")
    return text + product("cls_score", top, 21, 0.01) + product("bbox_pred", top, 84, 0.001)


def inputs():
    return """name: "ZF"
input: "data" input_shape { dim: 1 dim: 3 dim: 224 dim: 224 }
input: "im_info" input_shape { dim: 1 dim: 3 }
"""


def detection_text(rpn_name="rpn_conv/3x3"):
    return inputs() + trunk_and_rpn(rpn_name, "rois") + head() + layer("cls_prob", "Softmax", "cls_score")


def proposal_text():
    return inputs() + trunk_and_rpn("rpn_conv1", "rois scores")


def training_text():
    targets, classes = "bbox_targets bbox_inside_weights bbox_outside_weights", "'num_classes': 21"
    rpn_targets = targets.replace("bbox", "rpn_bbox")
    rules = "propagate_down: 1 propagate_down: 0 loss_weight: 1 loss_param { ignore_label: -1 normalize: true }"
    return (
        python("input-data", "roi_data_layer.layer", "RoIDataLayer", "", "data im_info gt_boxes", classes)
        + trunk_and_rpn("rpn_conv/3x3", "rpn_rois")
        + python(
            "rpn-data", "rpn.anchor_target_layer", "AnchorTargetLayer", "rpn_cls_score gt_boxes im_info data",
            f"rpn_labels {rpn_targets}", ANCHORS,
        )
        + layer("rpn_loss_cls", "SoftmaxWithLoss", "rpn_cls_score_reshape rpn_labels", "rpn_cls_loss", rules)
        + layer(
            "rpn_loss_bbox", "SmoothL1Loss", f"rpn_bbox_pred {rpn_targets}",
            rest="loss_weight: 1 smooth_l1_loss_param { sigma: 3.0 }",
        )
        + python(
            "roi-data", "rpn.proposal_target_layer", "ProposalTargetLayer", "rpn_rois gt_boxes",
            f"rois labels {targets}", classes,
        )
        + head()
        + layer("loss_cls", "SoftmaxWithLoss", "cls_score labels", "cls_loss", rules)
        + layer("loss_bbox", "SmoothL1Loss", f"bbox_pred {targets}", "bbox_loss", "loss_weight: 1")
    )  # fmt: skip


def random_weights(classes, rpn_name="rpn_conv/3x3"):
    """`classes` includes the background."""
    rng = np.random.default_rng(0)
    shapes_and_gains = {
        "conv1": ((WIDTH, 3, 7, 7), 1),
        "conv2": ((WIDTH, WIDTH, 5, 5), 1),
        "conv5": ((WIDTH, WIDTH, 3, 3), 0.05),
        rpn_name: ((WIDTH, WIDTH, 3, 3), 1),
        "rpn_cls_score": ((2 * PER_CELL, WIDTH, 1, 1), 1),
        "rpn_bbox_pred": ((4 * PER_CELL, WIDTH, 1, 1), 0.2),
        "fc6": ((HIDDEN, 36 * WIDTH), 2),
        "fc7": ((HIDDEN, HIDDEN), 2),
        "cls_score": ((classes, HIDDEN), 2),
        "bbox_pred": ((4 * classes, HIDDEN), 0.2),
    }
    return {
        name: [rng.normal(0, gain / np.sqrt(np.prod(shape[1:])), shape), rng.normal(0, 0.05, shape[0])]
        for name, (shape, gain) in shapes_and_gains.items()
    }


def write_weights(path, weights, v1=False):
    """V1 files also give every blob four axes."""
    net = caffe_pb2.NetParameter(name="ZF")
    for name, arrays in weights.items():
        blobs = (net.layers if v1 else net.layer).add(name=name).blobs
        for values in arrays:
            four = dict(zip(("num", "channels", "height", "width"), (1, 1, 1, *values.shape)[-4:], strict=True))
            blobs.add(data=values.ravel(), **four if v1 else {"shape": {"dim": values.shape}})
    path.write_bytes(net.SerializeToString())
    return path


def write_project(root):
    """Returns the folder of the nets and the solver. The config is `root / "end2end.yml"`."""
    folder = root / "models/pascal_voc/ZF/faster_rcnn_end2end"
    folder.mkdir(parents=True)
    for name, text in (("solver", SOLVER), ("train", training_text()), ("test", detection_text())):
        (folder / f"{name}.prototxt").write_text(text)
    (root / "end2end.yml").write_text(CONFIG)
    return folder


def windows(x, size, stride, far_pad=0):
    padded = np.pad(x, [(0, 0), *[(size // 2, size // 2 + far_pad)] * 2])
    return sliding_window_view(padded, (size, size), axis=(1, 2))[:, ::stride, ::stride]


def convolve(x, blobs, stride=1):
    return (
        np.tensordot(blobs[0], windows(x, blobs[0].shape[-1], stride), ((1, 2, 3), (0, 3, 4))) + blobs[1][:, None, None]
    )


def features_and_proposals(weights, rgb, means_bgr, count=300):
    """For a picture that needs no resizing."""
    x = (rgb[..., ::-1] - np.array(means_bgr)).transpose(2, 0, 1)
    for name in ("conv1", "conv2"):
        x = convolve(x, weights[name], 2).clip(0)
        x /= (1 + 0.00005 * windows(x**2, 3, 1).mean(axis=(3, 4))) ** 0.75
        x = windows(x, 3, 2, far_pad=1).max(axis=(3, 4))
    x = convolve(x, weights["conv5"]).clip(0)
    hidden = convolve(x, weights["rpn_conv/3x3"]).clip(0)
    scores = convolve(hidden, weights["rpn_cls_score"])
    maps = (
        softmax(scores.reshape(2, -1), 0).reshape(scores.shape)[None],
        convolve(hidden, weights["rpn_bbox_pred"])[None],
    )
    grid = anchors.grid_anchors(anchors.cell_anchors(SCALES), *x.shape[1:], 16)
    return x, twins.propose(grid, maps, (*rgb.shape[:2], 1), ProposalRules(post_nms_top_n=count))


def detect(weights, rgb, means_bgr):
    """Rows of box, score and class number, best first."""
    features, proposals = features_and_proposals(weights, rgb, means_bgr)
    regions = proposals[:, :4]
    x = twins.roi_pool(features[None], np.insert(regions, 0, 0, axis=1), 1 / 16, 6).reshape(len(regions), -1)
    for name in ("fc6", "fc7"):
        x = 0.5 * (x @ weights[name][0].T + weights[name][1]).clip(0)
    scores, deltas = (x @ weights[name][0].T + weights[name][1] for name in ("cls_score", "bbox_pred"))
    scores, found = softmax(scores, 1), []
    for number in range(1, scores.shape[1]):
        rows = [
            [*twins.decode(box, shifts[4 * number :][:4], *rgb.shape[1::-1]), score, number]
            for box, shifts, score in zip(regions, deltas, scores[:, number], strict=True)
            if score > 0.05
        ]
        rows = np.reshape(sorted(rows, key=lambda row: -row[4]), (-1, 6))
        found.extend(rows[twins.suppress(rows, 0.3, 1)])
    return np.array(sorted(found, key=lambda row: -row[4])[:100])
