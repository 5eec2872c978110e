#!/bin/sh
# Deep Sliding Shapes: a projective TSDF.
# Usage: projective_tsdf.sh TRAINING TESTING RUN [train_dss.py's flags]
exec "$(dirname "$0")/run.sh" train_dss.py "$@" --set RECOGNITION.PROJECTIVE true
