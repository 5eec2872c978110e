#!/bin/sh
# Makes the scenes that the other scripts here train and test on. Finished splits are kept.
# Usage: scenes.sh MESHES FOLDER
set -eu
[ $# -eq 2 ] || { echo "error: give a folder of meshes, and a folder for the scenes" >&2 && exit 2; }
tools=$(dirname "$0")/../../../tools meshes=$1 scenes=$2/scenes

add() {
    split=$1 tool=$2
    shift 2
    [ -d "$scenes/$split" ] || "$tools/$tool" --size 480x360 --output "$scenes" --split "$split" "$@"
}
add test render_scenes.py --models "$meshes" --style plain --objects 10 16 --frames 200 --seed 1
add val render_scenes.py --models "$meshes" --style plain --objects 10 16 --frames 100 --seed 2
add train render_scenes.py --models "$meshes" --frames 1000
add lone render_scenes.py --models "$meshes" --style lone --frames 1200
add composited composite_scenes.py --imdb "$scenes:lone" --frames 1000
