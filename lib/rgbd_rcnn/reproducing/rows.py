"""The rows of the thesis' Table 7.1."""

from pathlib import Path
from typing import NamedTuple

USUAL_HOME = Path("output/reproduction")
NETS = ("ZF", "VGG16", "ResNet18")
THESIS_NET = "ZF"
THESIS_ITERATIONS = 100_000


class Row(NamedTuple):
    """`thesis_scores` is the published mAP on each of the thesis' data sets."""

    strategy: int
    channels: str
    thesis_scores: dict[str, float]

    @property
    def name(self) -> str:
        return f"init{self.strategy}_{self.channels}"


ROWS = {
    row.name: row
    for row in (
        Row(1, "filled", {"T-LESS": 0.905, "LINEMOD": 0.738}),
        Row(1, "rgb+filled", {"T-LESS": 0.938, "LINEMOD": 0.856}),
        Row(2, "rgb", {"T-LESS": 0.929, "LINEMOD": 0.831}),
        Row(3, "gray", {"T-LESS": 0.931, "LINEMOD": 0.654}),
        Row(3, "rgb", {"T-LESS": 0.930, "LINEMOD": 0.785}),
        Row(3, "raw", {"T-LESS": 0.886, "LINEMOD": 0.625}),
        Row(3, "filled", {"T-LESS": 0.892, "LINEMOD": 0.696}),
        Row(3, "normals", {"T-LESS": 0.892, "LINEMOD": 0.718}),
        Row(3, "rgb+raw", {"T-LESS": 0.933, "LINEMOD": 0.821}),
        Row(3, "rgb+filled", {"T-LESS": 0.938, "LINEMOD": 0.824}),
        Row(3, "rgb+normals", {"T-LESS": 0.933, "LINEMOD": 0.811}),
    )
}
MAIN_PAIR = ("init1_rgb+filled", "init2_rgb")
# Figures 7.1 to 7.3 need two more.
ALL_ROWS = ROWS | {row.name: row for row in (Row(2, "rgb+filled", {"T-LESS": 0.926}), Row(4, "rgb+filled", {}))}
