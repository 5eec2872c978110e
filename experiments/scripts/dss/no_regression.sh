#!/bin/sh
# Deep Sliding Shapes: the proposals' own boxes.
# Usage: no_regression.sh TRAINING TESTING RUN [train_dss.py's flags]
exec "$(dirname "$0")/run.sh" train_dss.py "$@" --set RECOGNITION.REGRESSION false
