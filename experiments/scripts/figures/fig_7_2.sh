#!/bin/sh
# Figure 7.2: Training loss by strategy.
# Usage: fig_7_2.sh DATA [--net NET] [train_net.py's flags]
exec "$(dirname "$0")/figure.py" 7.2 "$@"
