#!/bin/sh
# Trains a run, or continues it, and tests its 3D boxes. The scripts beside this one call it.
# Usage: run.sh TRAINER TRAINING TESTING RUN [the trainer's flags]
set -eu
[ $# -ge 4 ] || { echo "error: give the training data, the test data and a run folder, and then any flags" >&2 && exit 2; }
tools=$(dirname "$0")/../../../tools trainer=$1 training=$2 testing=$3 run=$4
shift 4
device="" last=""
for word; do
    case "$last $word" in
    *" --cpu" | *" --gpu="*) device=$word ;;
    "--gpu "*) device=--gpu=$word ;;
    esac
    last=$word
done
if [ "$trainer" = train_dss.py ]; then
    set -- --solver models/DSS --cfg experiments/cfgs/dss_paper.yml "$@"
fi
"$tools/$trainer" --imdb "$training" --output "$run" --resume "$@"
"$tools/test_dss.py" --net "$run" --imdb "$testing" ${device:+"$device"}
