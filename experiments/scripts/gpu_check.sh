#!/bin/sh
# Checks the CUDA build on card 0, and times it. Nothing is downloaded. A stage that fails does not stop the later ones.
# Usage: gpu_check.sh PYTHON [PEER_PYTHON], where PYTHON has rgbd-rcnn and pytest, and PEER_PYTHON torchvision.
set -eu
python=$1
root=$(dirname "$0")/../..
tests=$root/tests/cuda
export RGBD_RCNN_GPU_CHECK=1

"$python" -m rgbd_rcnn doctor --gpu 0
failed=""
# Without TF32, the card can be held to the CPU's results closely.
NVIDIA_TF32_OVERRIDE=0 "$python" -m pytest -q -rP "$tests/test_kernels.py" "$tests/test_on_card.py" -k "not learning" ||
    failed="$failed comparing"
"$python" -m pytest -q -rP "$tests/test_on_card.py" -k learning || failed="$failed learning"
"$python" "$root/experiments/benchmarks/gpu_speed.py" --peer-python "${2:-$python}" || failed="$failed timing"
[ -z "$failed" ] || { echo "The GPU check failed in:$failed." >&2 && exit 1; }
echo "The GPU check passed."
