#!/bin/sh
# Trained on lone objects on black.
# Usage: lone.sh FOLDER SEED [train_net.py's flags]
exec "$(dirname "$0")/run.sh" lone lone "$@"
