#!/bin/sh
# Deep Sliding Shapes: colour in the voxels, and no image.
# Usage: voxel_colour.sh TRAINING TESTING RUN [train_dss.py's flags]
exec "$(dirname "$0")/run.sh" train_dss.py "$@" --set RECOGNITION.COLOUR true RECOGNITION.IMAGE None
