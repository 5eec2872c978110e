#!/bin/sh
# Figure 6.7: Where boxes lie, along each axis.
# Usage: fig_6_7.sh DATA [--net NET|RUN] [train_net.py's flags]
exec "$(dirname "$0")/figure.py" 6.7 "$@"
