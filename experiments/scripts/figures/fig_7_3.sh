#!/bin/sh
# Figure 7.3: conv1's filters by strategy.
# Usage: fig_7_3.sh DATA [--net NET] [train_net.py's flags]
exec "$(dirname "$0")/figure.py" 7.3 "$@"
