#!/bin/sh
# The thesis' filled depth.
# Usage: filled.sh FOLDER SEED [train_net.py's flags]
exec "$(dirname "$0")/run.sh" filled train "$@" --channels rgb+filled
