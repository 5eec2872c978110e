#!/bin/sh
# Table 7.1: colour and filled depth, with strategy 3.
# Usage: init3_rgb+filled.sh DATA [--net NET] [train_net.py's flags]
exec "$(dirname "$0")/row.py" init3_rgb+filled "$@"
