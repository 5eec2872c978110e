#!/bin/sh
# Figure 7.1: Precision and recall by strategy.
# Usage: fig_7_1.sh DATA [--net NET] [train_net.py's flags]
exec "$(dirname "$0")/figure.py" 7.1 "$@"
