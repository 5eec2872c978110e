#!/bin/sh
# Figure 7.5: Confusion, with false positives in the first row.
# Usage: fig_7_5.sh DATA [--net NET] [train_net.py's flags]
exec "$(dirname "$0")/figure.py" 7.5 "$@"
