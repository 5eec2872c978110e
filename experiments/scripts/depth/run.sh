#!/bin/sh
# Trains a run on the scenes of scenes.sh, or continues it, and scores it. The scripts beside this one call it.
# Usage: run.sh NAME SPLIT FOLDER SEED [train_net.py's flags]
set -eu
[ $# -ge 4 ] || { echo "error: give the folder of scenes.sh and a seed, and then any flags" >&2 && exit 2; }
tools=$(dirname "$0")/../../../tools split=$2 scenes=$3/scenes run=$3/$1_$4 seed=$4
shift 4
"$tools/train_net.py" --imdb "$scenes:$split" --output "$run" --seed "$seed" --resume "$@"

score() {
    printed=$("$tools/test_net.py" --net "$run" --imdb "$scenes:$1" --output "$run/$1_$2" --set TEST.USE_SIZES "$2")
    echo "$1, sizes $2: $(echo "$printed" | grep '^mAP')"
}
score val false
score val true
score test true
