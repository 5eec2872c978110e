#!/bin/sh
# Deep Sliding Shapes: no pruning by size.
# Usage: no_pruning.sh TRAINING TESTING RUN [train_dss.py's flags]
exec "$(dirname "$0")/run.sh" train_dss.py "$@" --set RECOGNITION.PRUNING false
