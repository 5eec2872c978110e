#!/bin/sh
# Figure 4.1: Filling holes, which are dark blue.
# Usage: fig_4_1.sh DATA [--output DIR]
exec "$(dirname "$0")/figure.py" 4.1 "$@"
