"""Examining an installation. Whatever may be broken is imported only where its failure can be reported."""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from rgbd_rcnn.errors import InputError

_REINSTALL = "run `make clean && make` in a checkout, or `pip install --force-reinstall` on the wheel"
_CUDA_PACKAGES = ("nvidia-cuda-runtime", "nvidia-cublas", "nvidia-curand", "nvidia-cudnn-cu13", "numba-cuda")
_PACKAGE_OF_LIBRARY = {
    "libscipy_openblas": "scipy-openblas32",
    "libcudart": "'nvidia-cuda-runtime==13.*'",
    "libcublas": "'nvidia-cublas==13.*'",
    "libcurand": "nvidia-curand",
    "libcudnn": "nvidia-cudnn-cu13",
}


@dataclass(frozen=True)
class Finding:
    """Something is broken if it has a `remedy`."""

    topic: str
    text: str
    remedy: str | None = None


def examine(gpu: int | None, cpu: bool) -> Iterator[Finding]:
    yield Finding("Package", f"rgbd-rcnn {version('rgbd-rcnn')}, on Python {platform.python_version()}")
    caffe = _caffe()
    yield caffe
    if caffe.remedy:
        return
    yield _blas()
    cuda = _cuda()
    yield cuda
    yield _cache()
    card, number = _card(gpu, cpu or bool(cuda.remedy))
    yield card
    yield _tiny_step(number)


def _caffe() -> Finding:
    try:
        from rgbd_rcnn.layers.device import cuda_architectures
        from rgbd_rcnn.layers.pycaffe import caffe
    except ImportError as error:
        packages = [package for library, package in _PACKAGE_OF_LIBRARY.items() if library in str(error)]
        return Finding(
            "Caffe",
            f"cannot be imported: {error}",
            f"pip install --force-reinstall {packages[0]}" if packages else _REINSTALL,
        )
    folder = Path(caffe.__file__).parent
    try:
        flavour = "CUDA" if cuda_architectures() else "CPU"
    except OSError:
        return Finding(
            "Caffe", f"{folder} is not the one that rgbd-rcnn built", "take it off PYTHONPATH, or uninstall it"
        )
    return Finding("Caffe", f"BVLC {caffe.__version__}, {flavour} build, in {folder}")


def _blas() -> Finding:
    from threadpoolctl import threadpool_info

    for library in threadpool_info():
        if "scipy_openblas32" in library["filepath"]:
            forced = " (set by OPENBLAS_CORETYPE)" if "OPENBLAS_CORETYPE" in os.environ else ""
            kernels = f"{library['architecture']} kernels{forced}"
            return Finding("BLAS", f"OpenBLAS {library['version']}, {kernels}, {library['num_threads']} threads")
    return Finding("BLAS", "Caffe did not load the OpenBLAS of the scipy-openblas32 package", _REINSTALL)


def _cuda() -> Finding:
    from rgbd_rcnn.layers.device import cuda_architectures

    if not (architectures := cuda_architectures()):
        return Finding("CUDA", "not built in")
    try:
        packages = ", ".join(f"{name} {version(name)}" for name in _CUDA_PACKAGES)
    except PackageNotFoundError as error:
        return Finding("CUDA", f"the package {error.name} is missing", f"pip install {error.name}")
    return Finding("CUDA", f"compiled for {', '.join(f'sm_{target}' for target in architectures)}; {packages}")


def _card(gpu: int | None, cpu: bool) -> tuple[Finding, int | None]:
    """A machine without a card is sound. One whose card cannot be used is not, unless the CPU was asked for."""
    from rgbd_rcnn.layers.device import cuda_architectures, open_gpu

    if cpu:
        return Finding("GPU", "not examined"), None
    try:
        return Finding("GPU", open_gpu(gpu or 0).name), gpu or 0
    except InputError as error:
        if gpu is not None or (cuda_architectures() and shutil.which("nvidia-smi")):
            return Finding("GPU", f"card {gpu or 0} cannot be used", str(error)), None
        return Finding("GPU", f"none in use: {error}"), None


def _cache() -> Finding:
    from rgbd_rcnn.datasets.prepared import cache_folder

    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return Finding("Cache", f"{folder}: {error.strerror}", "set RGBD_RCNN_CACHE to a folder that you can write")
    return Finding("Cache", f"{folder}, {shutil.disk_usage(folder).free / 1e9:.0f} GB free")


def _tiny_step(gpu: int | None) -> Finding:
    """Runs in other processes, because Caffe may abort."""
    where, flags = ("the CPU", ["--cpu"]) if gpu is None else (f"GPU {gpu}", ["--gpu", str(gpu)])
    commands = (
        ["render-scenes", "--output", "scenes", "--frames", "1", "--size", "160x120"],
        ["train", "--imdb", "scenes", "--init", "4", "--iters", "1", "--output", "run", *flags],
    )
    with tempfile.TemporaryDirectory() as scratch:
        for command in commands:
            environment = os.environ | {"RGBD_RCNN_CACHE": scratch}
            words = [sys.executable, "-P", "-m", "rgbd_rcnn", *command]
            done = subprocess.run(words, cwd=scratch, env=environment, capture_output=True, text=True)
            if done.returncode:
                lines = [line for line in done.stderr.splitlines() if not line.startswith(("***", " "))]
                cause = lines[-1] if lines else f"exit status {done.returncode}"
                remedy = _REINSTALL if gpu is None else f"see that `nvidia-smi` shows free memory; else {_REINSTALL}"
                return Finding("Training", f"`{command[0]}` failed on {where}: {cause}", remedy)
    return Finding("Training", f"took one step on {where}")
