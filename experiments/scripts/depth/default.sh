#!/bin/sh
# The default recipe: filled depth and relief.
# Usage: default.sh FOLDER SEED [train_net.py's flags]
exec "$(dirname "$0")/run.sh" default train "$@"
