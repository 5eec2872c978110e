#!/bin/sh
# Figure 6.3: Sensitivity to the background.
# Usage: fig_6_3.sh DATA [--net NET|RUN] [train_net.py's flags]
exec "$(dirname "$0")/figure.py" 6.3 "$@"
