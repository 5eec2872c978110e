#!/bin/sh
# Figure 4.2: The encodings of an RGB-D frame.
# Usage: fig_4_2.sh DATA [--output DIR]
exec "$(dirname "$0")/figure.py" 4.2 "$@"
