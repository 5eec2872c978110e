"""What can be shown of the CUDA build on any machine."""

import os
import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
from numba import cuda, float32, float64, int32, int64, types, uint8, uint64

from rgbd_rcnn.layers.gpu import runs_on
from rgbd_rcnn.ops import cuda as package

VECTOR, TABLE, BLOB = float32[::1], float32[:, ::1], float32[:, :, :, ::1]
SOURCES, CLASHES, TERMS = int32[:, :, :, ::1], uint64[:, ::1], types.UniTuple(VECTOR, 4)
VOLUME, TAPS, WINDOW = float32[:, :, :, :, ::1], uint8[:, :, :, :, ::1], types.UniTuple(int64, 3)
SIGNATURES = {
    "launching.clear_kernel": (BLOB,),
    "max_pool_3d.backward_kernel": (VOLUME, WINDOW, TAPS, VOLUME),
    "max_pool_3d.forward_kernel": (VOLUME, WINDOW, VOLUME, TAPS),
    "nms.clash_kernel": (TABLE, int64, float32, CLASHES),
    "nms.walk_kernel": (TABLE, int64, CLASHES, uint64[::1], TABLE),
    "proposals.decode_kernel": (TABLE, types.UniTuple(BLOB, 2), types.UniTuple(float32, 3), TABLE),
    "proposals.sort_kernel": (TABLE, TABLE),
    "roi_align.backward_kernel": (BLOB, TABLE, float32, BLOB),
    "roi_align.forward_kernel": (BLOB, TABLE, float32, BLOB),
    "roi_pool.backward_kernel": (BLOB, TABLE, SOURCES, BLOB),
    "roi_pool.forward_kernel": (BLOB, TABLE, float32, BLOB, SOURCES),
    "smooth_l1.backward_kernel": (TERMS, float64, float64, VECTOR),
    "smooth_l1.forward_kernel": (TERMS, float64, VECTOR),
}
KERNELS = {
    f"{module.name}.{name}": value
    for module in pkgutil.iter_modules(package.__path__)
    for name, value in vars(import_module(f"{package.__name__}.{module.name}")).items()
    if name.endswith("_kernel")
}


@pytest.mark.parametrize("name", KERNELS)
def test_each_kernel_compiles_for_sm_90(name, monkeypatch):
    # Numba asks the current card which architecture to compile a kernel's helpers for.
    monkeypatch.setattr(cuda.dispatcher, "get_current_device", lambda: SimpleNamespace(compute_capability=(9, 0)))
    ptx, _ = cuda.compile_ptx(KERNELS[name].py_func, SIGNATURES[name], device=False, abi="numba", cc=(9, 0))
    assert ".target sm_90" in ptx and ".entry" in ptx


def test_each_kernel_matches_its_twin_in_the_simulator():
    command = [sys.executable, "-m", "pytest", "-q", Path(__file__).with_name("test_kernels.py")]
    done = subprocess.run(command, env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}, capture_output=True, text=True)
    assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout


def test_the_cuda_build_falls_back_to_the_cpu_unless_a_card_was_asked_for(scenes, tmp_path):
    def train(*flags):
        command = [sys.executable, "-m", "rgbd_rcnn", "train", "--imdb", scenes, "--init", "4", "--iters", "1", *flags]
        return subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}, capture_output=True, text=True
        )

    fallen_back, refused = train(), train("--gpu", "0")
    assert fallen_back.returncode == 0 and "on the CPU" in fallen_back.stderr, fallen_back.stderr
    assert refused.returncode == 1 and refused.stderr.startswith("error: GPU 0 cannot be used: found no NVIDIA card")


@pytest.mark.parametrize(("card", "expected"), [(75, False), (80, True), (86, True), (90, True), (120, True)])
def test_which_cards_a_build_runs_on(card, expected):
    assert runs_on(card, [80, 90]) == expected
