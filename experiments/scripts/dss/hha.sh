#!/bin/sh
# Deep Sliding Shapes: image features of HHA too.
# Usage: hha.sh TRAINING TESTING RUN [train_dss.py's flags]
exec "$(dirname "$0")/run.sh" train_dss.py "$@" --set RECOGNITION.HHA true
