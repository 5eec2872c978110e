#!/bin/sh
# Deep Sliding Shapes: depth alone.
# Usage: no_image.sh TRAINING TESTING RUN [train_dss.py's flags]
exec "$(dirname "$0")/run.sh" train_dss.py "$@" --set RECOGNITION.IMAGE None
