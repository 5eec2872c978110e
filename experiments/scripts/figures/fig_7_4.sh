#!/bin/sh
# Figure 7.4: Precision and recall by channels.
# Usage: fig_7_4.sh DATA [--net NET] [train_net.py's flags]
exec "$(dirname "$0")/figure.py" 7.4 "$@"
