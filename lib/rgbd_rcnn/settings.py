"""All settings, as one frozen object. Keys and defaults are those of py-faster-rcnn's end-to-end config."""

import difflib
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictInt,
    ValidationError,
    model_validator,
)

from rgbd_rcnn.errors import InputError, blaming
from rgbd_rcnn.files import read_text

log = logging.getLogger(__name__)

LEAST_FAR_MM = 20
LONGEST_SHORT_SIDE = 960
PIXEL_MEANS_BGR = (102.9801, 115.9465, 122.7717)

# py-faster-rcnn's keys for its own paths, its speed, and proposals from files.
_WITHOUT_EFFECT = (
    "ROOT_DIR", "DATA_DIR", "MODELS_DIR", "MATLAB", "GPU_ID", "USE_GPU_NMS", "EPS", "DEDUP_BOXES",
    "TRAIN.ASPECT_GROUPING", "TRAIN.USE_PREFETCH", "TRAIN.SNAPSHOT_INFIX", "TEST.PROPOSAL_METHOD",
)  # fmt: skip


class _Loader(yaml.SafeLoader):
    """Of Python's tags it knows `!!python/tuple` alone, and makes a list of it."""


_Loader.add_constructor("tag:yaml.org,2002:python/tuple", _Loader.yaml_constructors[_Loader.DEFAULT_SEQUENCE_TAG])


def parse_yaml(text: str) -> Any:
    return yaml.load(text, _Loader)


def _as_sequence(value: object) -> object:
    """Accepts `600`, and Python's `(600,)` as py-faster-rcnn's users type it, beside `[600]`."""
    if isinstance(value, str) and value != "auto":
        return value.strip("()[] ").replace(",", " ").split()
    return [value] if isinstance(value, int | float) else value


def _unnested(value: object) -> object:
    """py-faster-rcnn's `PIXEL_MEANS` is 1×1×3."""
    for _ in range(2):
        value = value[0] if isinstance(value, list) and len(value) == 1 else value
    return value


def _as_classes(value: object) -> object:
    """From a list, from names joined by commas, or from a file with one a line. A leading background is dropped."""
    if isinstance(value, str):
        is_file = value.lower().endswith((".txt", ".names"))
        names = read_text(Path(value).expanduser()).splitlines() if is_file else value.split(",")
        value = [int(name) if name.isdecimal() else name for name in map(str.strip, names) if name]
    if not isinstance(value, list):
        return _as_sequence(value)
    if len(set(map(str, value))) < len(value):
        raise ValueError("a class is named twice")
    return value[1:] if value[:1] == ["__background__"] else value


def _ascending(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError("the smaller value comes first")
    return pair


Fraction = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(gt=0)]
Side = Annotated[int, Field(ge=32, le=8192)]
Listed = BeforeValidator(_as_sequence)
Sides = Annotated[tuple[Side, ...], Field(min_length=1), Listed]
Positives = Annotated[tuple[Positive, ...], Field(min_length=1), Listed]
Range = Annotated[tuple[Positive, Positive], Listed, AfterValidator(_ascending)]
Four = Annotated[tuple[float, float, float, float], Listed]
Ones = Annotated[tuple[Annotated[float, Field(ge=1, le=1)], ...], Listed]
Level = Annotated[float, Field(ge=0, le=255)]
Unsaved = Field(exclude=True)
"""Marks a key of py-faster-rcnn's that is accepted at its default only."""


class Group(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", alias_generator=str.upper, allow_inf_nan=False)


class Config(Group):
    """The keys and the reading that the 2D and the 3D detector share."""

    rng_seed: Annotated[int, Field(ge=0, lt=2**32)] = 3
    classes: Annotated[tuple[StrictInt | str, ...] | None, BeforeValidator(_as_classes)] = None
    depth_scale: Positive | None = None

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True)

    def changed(self, changes: object, source: object = "settings") -> Self:
        """A copy with `changes`, nested as in a config file. `source` is named if they are wrong."""
        if not isinstance(changes, Mapping):
            raise InputError(f"{source}: expected keys and values, such as 'RNG_SEED: 3'")
        merged = self.as_json()
        for key, value in _effective(changes, source).items():
            both_groups = isinstance(merged.get(key), dict) and isinstance(value or {}, Mapping)
            merged[key] = {**merged[key], **(value or {})} if both_groups else value
        try:
            return self.model_validate(merged)
        except ValidationError as error:
            raise InputError(f"{source}: {_explain(error.errors()[0], self.as_json())}") from error

    def overridden(self, config: Path | None, pairs: Sequence[str] = ()) -> Self:
        """Applies a config file, and then the words of `--set KEY VALUE ...`."""
        with blaming(f"{config} is not valid YAML", yaml.YAMLError, ValueError, RecursionError):
            written = parse_yaml(read_text(config)) if config else None
        settings = self.changed(written, config) if written else self
        if len(pairs) % 2:
            raise InputError(f"--set: {pairs[-1]} has no value; give KEY VALUE pairs")
        for key, text in zip(pairs[::2], pairs[1::2], strict=True):
            with blaming(f"--set {key}", yaml.YAMLError):
                change = None if text == "None" else parse_yaml(text)
            for part in reversed(key.split(".")):
                change = {part: change}
            settings = settings.changed(change, "--set")
        return settings


class _Phase(Group):
    scales: Sides | Literal["auto"] = (600,)
    max_size: Side = 1000
    has_rpn: Literal[True] = True
    rpn_nms_thresh: Fraction = 0.7
    rpn_pre_nms_top_n: int
    rpn_post_nms_top_n: int
    rpn_min_size: Annotated[float, Field(ge=0)] = 16


class Training(_Phase):
    ims_per_batch: Literal[1] = 1
    proposal_method: Literal["gt"] = "gt"
    use_flipped: bool = True
    snapshot_iters: Count = 10000

    batch_size: Count = 128
    fg_fraction: Fraction = 0.25
    fg_thresh: Fraction = 0.5
    bg_thresh_hi: Fraction = 0.5
    bg_thresh_lo: Fraction = 0.0
    bbox_normalize_targets_precomputed: Literal[True] = True
    bbox_normalize_means: Four = (0, 0, 0, 0)
    bbox_normalize_stds: Annotated[tuple[Positive, Positive, Positive, Positive], Listed] = (0.1, 0.1, 0.2, 0.2)

    rpn_positive_overlap: Fraction = 0.7
    rpn_negative_overlap: Fraction = 0.3
    rpn_clobber_positives: bool = False
    rpn_fg_fraction: Fraction = 0.5
    rpn_batchsize: Count = 256
    rpn_pre_nms_top_n: int = 12000
    rpn_post_nms_top_n: int = 2000

    bbox_reg: Annotated[Literal[True], Unsaved] = True
    bbox_thresh: Annotated[float, Field(ge=0.5, le=0.5), Unsaved] = 0.5
    bbox_normalize_targets: Annotated[Literal[True], Unsaved] = True
    bbox_inside_weights: Annotated[Ones, Unsaved] = (1, 1, 1, 1)
    rpn_bbox_inside_weights: Annotated[Ones, Unsaved] = (1, 1, 1, 1)
    rpn_positive_weight: Annotated[float, Field(lt=0), Unsaved] = -1

    schedule: Literal["solver", "cosine"] = "solver"
    rpn_allowed_border: Annotated[float, Field(ge=0)] = 0
    jittered_boxes: Annotated[int, Field(ge=0, le=1000)] = 0
    shared_boxes: bool = False
    crop_size: Side | None = None
    zoom: Range = (1, 1)
    shift: Annotated[float, Field(ge=0, le=0.5)] = 0
    colour_jitter: Fraction = 0
    object_size: Annotated[float, Field(ge=8, le=1024)] = 48
    min_size: Annotated[int, Field(ge=32, le=LONGEST_SHORT_SIDE)] = 160
    partial_labels: bool = False


class Testing(_Phase):
    rpn_pre_nms_top_n: int = 6000
    rpn_post_nms_top_n: int = 300
    nms: Fraction = 0.3
    svm: Annotated[Literal[False], Unsaved] = False
    bbox_reg: Annotated[Literal[True], Unsaved] = True
    nms_across_classes: bool = False
    score_thresh: Fraction = 0.05
    max_detections: Count = 100
    use_sizes: bool = False
    runtime: Literal["auto", "caffe", "openvino", "onnxruntime"] = "auto"
    precision: Literal["float32", "bfloat16", "int8"] = "float32"


class Settings(Config):
    exp_dir: str = "faster_rcnn_end2end"
    pixel_means: Annotated[tuple[Level, Level, Level], Listed, BeforeValidator(_unnested)] = PIXEL_MEANS_BGR
    depth_range: Range | Literal["auto", "thesis"] = "auto"
    anchor_scales: Positives | Literal["auto"] | None = None
    anchor_ratios: Positives | None = None
    input_size: Side | None = None
    stock_layers: bool = False
    train: Training = Training()
    test: Testing = Testing()

    @model_validator(mode="after")
    def _depth_range_is_usable(self) -> Self:
        if isinstance(self.depth_range, tuple):
            near, far = self.depth_range
            if near == far:
                raise ValueError("DEPTH_RANGE needs two different distances")
            if far < LEAST_FAR_MM:
                raise ValueError(f"DEPTH_RANGE is in millimetres, so it cannot end at {far:g}")
        return self


def _effective(changes: Mapping[Any, Any], source: object, group: str = "") -> dict[Any, Any]:
    kept = {}
    for key, value in changes.items():
        if f"{group}{key}" in _WITHOUT_EFFECT:
            log.info("%s: %s%s has no effect here.", source, group, key)
        else:
            kept[key] = _effective(value, source, f"{key}.") if isinstance(value, Mapping) and not group else value
    return kept


def _explain(problem: Mapping[str, Any], values: Mapping[str, Any]) -> str:
    if problem["type"] != "extra_forbidden":
        key = ".".join(part for part in problem["loc"] if isinstance(part, str) and part.isupper())
        return (
            f"{key} cannot be {problem['input']!r}: {problem['msg']}"
            if key
            else problem["msg"].removeprefix("Value error, ")
        )
    key = ".".join(map(str, problem["loc"]))
    known = [*values, *(f"{group}.{name}" for group, keys in values.items() if isinstance(keys, dict) for name in keys)]
    hints = [f"; did you mean {near}?" for near in difflib.get_close_matches(key.upper(), known, 1, 0.75)]
    return f"unknown key {key}{''.join(hints)}"
