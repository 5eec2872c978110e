"""The package's own nets and configs. In a checkout they are links to `models/` and `experiments/cfgs/`."""

from pathlib import Path

from rgbd_rcnn.errors import InputError

_PACKAGE = Path(__file__).parent
MODELS = (_PACKAGE / "models").resolve()
CONFIGS = (_PACKAGE / "cfgs").resolve()
DEFAULT_SOLVER = MODELS / "ResNet18/recipe/solver.prototxt"
DEFAULT_CONFIG = CONFIGS / "default.yml"
RECIPES = {"default": (DEFAULT_SOLVER, DEFAULT_CONFIG), "fast": (MODELS / "Fast/solver.prototxt", CONFIGS / "fast.yml")}
DEFAULT_SOLVERS_3D = MODELS / "DSSLight"
DEFAULT_CONFIG_3D = CONFIGS / "dss.yml"


def locate(path: Path) -> Path:
    """`path` if it exists. Otherwise the package's own file, so that a checkout's commands work in any folder."""
    for prefix, folder in (("models", MODELS), ("experiments/cfgs", CONFIGS)):
        if not path.exists() and path.is_relative_to(prefix) and (own := folder / path.relative_to(prefix)).exists():
            return own
    if not path.exists():
        raise InputError(f"{path}: no such file")
    return path
