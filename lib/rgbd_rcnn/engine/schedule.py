"""How long training lasts, and the learning rate along the way."""

import math
from dataclasses import dataclass

WARM_UP = 0.04


@dataclass(frozen=True)
class Budget:
    """Either a number of iterations or a time."""

    iterations: int | None = None
    minutes: float | None = None

    def share_done(self, iteration: int, seconds: float) -> float:
        if self.minutes is not None:
            return seconds / (60 * self.minutes)
        return iteration / self.iterations if self.iterations else 1.0


def cosine_factor(share_done: float) -> float:
    """A linear warm-up, then half a cosine wave down to 0."""
    return min(share_done / WARM_UP + 0.01, 1) * (1 + math.cos(math.pi * share_done)) / 2
