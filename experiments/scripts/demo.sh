#!/bin/sh
# Renders scenes, trains on some, and tests on the others. Each call writes a new folder under output/demo/.
set -eu
tools=$(dirname "$0")/../../tools
mkdir -p output/demo
folder=$(mktemp -d "output/demo/$(date +%Y-%m-%d_%H-%M)_XXX")
chmod 755 "$folder"

"$tools/render_scenes.py" --output "$folder/scenes" --split train --frames 400 --size 320x240
"$tools/render_scenes.py" --output "$folder/scenes" --split test --frames 60 --size 320x240
"$tools/train_net.py" --imdb "$folder/scenes:train" --minutes 3.5 --output "$folder/run"
"$tools/test_net.py" --net "$folder/run" --imdb "$folder/scenes:test"
