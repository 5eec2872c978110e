#!/bin/sh
# Deep Sliding Shapes: one distance in place of three, and no image.
# Usage: scalar_tsdf.sh TRAINING TESTING RUN [train_dss.py's flags]
exec "$(dirname "$0")/run.sh" train_dss.py "$@" --set RECOGNITION.SCALAR true RECOGNITION.IMAGE None
