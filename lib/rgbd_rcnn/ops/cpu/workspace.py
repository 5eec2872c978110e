"""Arrays that keep their memory from step to step. Fresh memory costs a page fault for every thousand values."""

import math

import numpy as np


class Workspace:
    def __init__(self) -> None:
        self._memory: dict[str, np.ndarray] = {}

    def __call__(self, name: str, *shape: int, dtype: type = np.float32) -> np.ndarray:
        """An array with undefined contents, which is valid until the next one of this name is asked for."""
        size = math.prod(shape)
        if name not in self._memory or self._memory[name].size < size:
            self._memory[name] = np.empty(size, dtype)
        return self._memory[name][:size].reshape(shape)
