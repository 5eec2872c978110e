#!/bin/sh
# Deep Sliding Shapes: a proposal net with one level.
# Usage: one_level.sh TRAINING TESTING RUN [train_dss.py's flags]
exec "$(dirname "$0")/run.sh" train_dss.py "$@" --set PROPOSAL.LEVELS 1
