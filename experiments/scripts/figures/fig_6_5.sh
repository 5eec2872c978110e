#!/bin/sh
# Figure 6.5: Objectness against IoU.
# Usage: fig_6_5.sh DATA [--net NET|RUN] [train_net.py's flags]
exec "$(dirname "$0")/figure.py" 6.5 "$@"
