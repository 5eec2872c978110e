#!/bin/sh
# Figure 6.6: Where boxes lie.
# Usage: fig_6_6.sh DATA [--net NET|RUN] [train_net.py's flags]
exec "$(dirname "$0")/figure.py" 6.6 "$@"
