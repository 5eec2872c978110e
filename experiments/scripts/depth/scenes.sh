#!/bin/sh
# Makes the scenes that the other scripts here train and test on.
# Usage: scenes.sh MESHES FOLDER
set -eu
[ $# -eq 2 ] || { echo "error: give a folder of meshes, and a new folder for the scenes" >&2 && exit 2; }
tools=$(dirname "$0")/../../../tools meshes=$1 scenes=$2/scenes

render() { "$tools/render_scenes.py" --models "$meshes" --size 480x360 --output "$scenes" "$@"; }
render --style plain --objects 10 16 --split test --frames 200 --seed 1
render --style plain --objects 10 16 --split val --frames 100 --seed 2
render --split train --frames 1000
render --style lone --split lone --frames 1200
"$tools/composite_scenes.py" --imdb "$scenes:lone" --size 480x360 --output "$scenes" --split composited --frames 1000
