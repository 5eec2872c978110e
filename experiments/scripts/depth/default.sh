#!/bin/sh
# The default recipe: relief, with depth dropped at random.
# Usage: default.sh FOLDER SEED [train_net.py's flags]
exec "$(dirname "$0")/run.sh" default train "$@"
