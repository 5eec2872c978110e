#!/bin/sh
# Deep Sliding Shapes: the whole method.
# Usage: full.sh TRAINING TESTING RUN [train_dss.py's flags]
exec "$(dirname "$0")/run.sh" train_dss.py "$@"
