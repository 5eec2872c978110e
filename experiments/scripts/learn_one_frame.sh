#!/bin/sh
# Shows that a net learns one rendered frame with the thesis' solver and config, at a small scale.
# Usage: learn_one_frame.sh ZF|VGG16 FOLDER [train_net.py's flags]
set -eu
net=$1 folder=$2
shift 2
root=$(dirname "$0")/../..

"$root/tools/render_scenes.py" --output "$folder/frame" --frames 1 --size 256x192
"$root/tools/train_net.py" --imdb "$folder/frame" --output "$folder/run" \
    --solver "$root/models/$net/faster_rcnn_end2end/solver.prototxt" --cfg "$root/experiments/cfgs/thesis.yml" \
    --set TRAIN.SCALES 192 TEST.SCALES 192 ANCHOR_SCALES '[2, 3, 5]' TRAIN.BATCH_SIZE 32 TRAIN.USE_FLIPPED false "$@"
"$root/tools/test_net.py" --net "$folder/run" --imdb "$folder/frame"
