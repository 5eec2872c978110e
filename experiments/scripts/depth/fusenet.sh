#!/bin/sh
# Two branches, as in FuseNet.
# Usage: fusenet.sh FOLDER SEED [train_net.py's flags]
exec "$(dirname "$0")/run.sh" fusenet train "$@" --recipe default --solver models/FuseNet/solver.prototxt
