"""How hot loops are compiled."""

import os

from numba import njit
from numba.extending import register_jitable

# By default an idle thread spins for milliseconds, which slows a step tenfold when another program wants a core.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")

kernel = njit(cache=True, nogil=True, error_model="numpy")
"""A loop on the CPU. It is compiled once per install, and lets other threads run."""

element = register_jitable(error_model="numpy")
"""Logic for one element, which CPU and CUDA kernels both call. It allocates nothing."""

parallel_kernel = njit(cache=True, parallel=True, error_model="numpy", fastmath={"contract"})
"""A loop whose `prange` uses every core. It keeps the GIL, because not all of Numba's pools can be entered twice."""
