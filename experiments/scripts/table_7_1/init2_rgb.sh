#!/bin/sh
# Table 7.1: colour, with strategy 2.
# Usage: init2_rgb.sh DATA [--net NET] [train_net.py's flags]
exec "$(dirname "$0")/row.py" init2_rgb "$@"
