#!/bin/sh
# Figure 6.2: Sensitivity to anticlockwise rotation.
# Usage: fig_6_2.sh DATA [--net NET|RUN] [train_net.py's flags]
exec "$(dirname "$0")/figure.py" 6.2 "$@"
