"""Arrays that keep their memory from step to step. Fresh memory costs a page fault for every thousand values."""

import math

import numpy as np


class Workspace:
    def __init__(self) -> None:
        self._memory: dict[tuple[str, type], np.ndarray] = {}

    def __call__(self, name: str, *shape: int, dtype: type = np.float32) -> np.ndarray:
        """An array with undefined contents, which is valid until the next one of this name is asked for."""
        key, size = (name, dtype), math.prod(shape)
        if key not in self._memory or self._memory[key].size < size:
            self._memory[key] = np.empty(size, dtype)
        return self._memory[key][:size].reshape(shape)

    def clear(self) -> None:
        self._memory.clear()
