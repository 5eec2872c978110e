#!/bin/sh
# Figure 6.1: Sensitivity to scale.
# Usage: fig_6_1.sh DATA [--net NET|RUN] [train_net.py's flags]
exec "$(dirname "$0")/figure.py" 6.1 "$@"
