#!/bin/sh
# Figure 5.3: IoU of two equal squares, when one is shifted.
# Usage: fig_5_3.sh [--output DIR]
exec "$(dirname "$0")/figure.py" 5.3 "$@"
