#!/bin/sh
# Deep Sliding Shapes: a proposal net without colour.
# Usage: no_proposal_colour.sh TRAINING TESTING RUN [train_dss.py's flags]
exec "$(dirname "$0")/run.sh" train_dss.py "$@" --set PROPOSAL.COLOUR false
