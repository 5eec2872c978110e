#!/bin/sh
# Checks the CUDA build on card 0, and times it. Nothing is downloaded.
# Usage: gpu_check.sh PYTHON [PEER_PYTHON], where PYTHON has rgbd-rcnn and pytest, and PEER_PYTHON torchvision.
set -eu
python=$1
root=$(dirname "$0")/../..

"$python" -m rgbd_rcnn doctor --gpu 0
# Without TF32, the card can be held to the CPU's results closely.
NVIDIA_TF32_OVERRIDE=0 "$python" -m pytest -q -rP "$root/tests/cuda/test_kernels.py" "$root/tests/cuda/test_on_card.py"
"$python" "$root/experiments/benchmarks/gpu_speed.py" --peer-python "${2:-$python}"
echo "The GPU check passed."
