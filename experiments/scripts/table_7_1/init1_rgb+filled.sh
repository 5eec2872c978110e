#!/bin/sh
# Table 7.1: colour and filled depth, with strategy 1.
# Usage: init1_rgb+filled.sh DATA [--net NET] [train_net.py's flags]
exec "$(dirname "$0")/row.py" init1_rgb+filled "$@"
