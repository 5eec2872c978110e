#!/bin/sh
# Deep Sliding Shapes: the baseline, which lifts the 2D detector's boxes.
# Usage: 2d_to_3d.sh TRAINING TESTING RUN [train_net.py's flags]
exec "$(dirname "$0")/run.sh" train_net.py "$@"
