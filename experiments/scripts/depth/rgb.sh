#!/bin/sh
# Colour alone.
# Usage: rgb.sh FOLDER SEED [train_net.py's flags]
exec "$(dirname "$0")/run.sh" rgb train "$@" --channels rgb
