#!/bin/sh
# Figure 6.4: Proposals.
# Usage: fig_6_4.sh DATA [--net NET|RUN] [train_net.py's flags]
exec "$(dirname "$0")/figure.py" 6.4 "$@"
