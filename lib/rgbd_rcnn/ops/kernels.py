"""How hot loops are compiled."""

from numba import njit
from numba.extending import register_jitable

kernel = njit(cache=True, nogil=True, error_model="numpy")
"""A loop on the CPU. It is compiled once per install, and lets other threads run."""

element = register_jitable(inline="always", error_model="numpy")
"""Logic for one element, which CPU and CUDA kernels both call. It allocates nothing."""
