"""The settings of Deep Sliding Shapes. The defaults are the paper's, and lengths are metres."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from rgbd_rcnn.settings import Config, Count, Fraction, Group, Listed, Positive, Side

Grid = Annotated[int, Field(ge=8, le=64)]
Many = Annotated[int, Field(gt=0, le=100_000)]


def _ordered(volume: tuple[float, ...]) -> tuple[float, ...]:
    if any(low >= high for low, high in zip(volume[::2], volume[1::2], strict=True)):
        raise ValueError("give the least and the most of x, then of y, then of z")
    return volume


Volume = Annotated[tuple[float, ...], Field(min_length=6, max_length=6), Listed, AfterValidator(_ordered)]
Anchor = tuple[Literal[1, 2], Positive, Positive, Positive]
"""Its level, and its edges along x, y and z."""


class _Stage(Group):
    projective: bool = False
    scalar: bool = False


class Proposing(_Stage):
    colour: bool = True
    levels: Literal[1, 2] = 2
    point_density: Annotated[float, Field(ge=0)] = 0.078125
    counted_share: Annotated[float, Field(gt=0, le=1)] = 0.5
    batch_size: Many = 256
    positive_overlap: Fraction = 0.35
    negative_overlap: Fraction = 0.15
    pre_nms_top_n: Count = 30000
    nms: Fraction = 0.35
    top_n: Many = 2000


class Recognising(_Stage):
    colour: bool = False
    grid: Grid = 30
    padding: Fraction = 0.125
    image: Literal["VGG16", "ResNet18"] | None = "VGG16"
    image_side: Side = 600
    hha: bool = False
    batch_size: Annotated[int, Field(gt=0, le=1024)] = 48
    frames_per_batch: Count = 12
    fg_fraction: Fraction = 0.25
    positive_overlap: Fraction = 0.25
    augment: bool = False
    regression: bool = True
    yaw: bool = False
    svm: bool = True
    pruning: bool = True
    nms: Fraction = 0.1
    score_thresh: Fraction = 0
    max_detections: Count = 6000


class Settings3D(Config):
    exp_dir: str = "dss"
    geometry: Literal["paper", "auto"] = "paper"
    volume: Volume | None = None
    voxel_size: Positive | None = None
    anchors: Annotated[tuple[Anchor, ...], Field(min_length=1, max_length=100)] | None = None
    schedule: Literal["solver", "cosine"] = "solver"
    snapshot_iters: Count = 1000
    proposal: Proposing = Proposing()
    recognition: Recognising = Recognising()
