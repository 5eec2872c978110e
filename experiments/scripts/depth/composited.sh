#!/bin/sh
# Trained on scenes that are composited from the lone objects.
# Usage: composited.sh FOLDER SEED [train_net.py's flags]
exec "$(dirname "$0")/run.sh" composited composited "$@"
