#!/bin/sh
# The default recipe, with depth never dropped.
# Usage: no_dropout.sh FOLDER SEED [train_net.py's flags]
exec "$(dirname "$0")/run.sh" no_dropout train "$@" --set TRAIN.DEPTH_DROPOUT 0
