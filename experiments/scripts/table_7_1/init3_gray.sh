#!/bin/sh
# Table 7.1: grayscale, with strategy 3.
# Usage: init3_gray.sh DATA [--net NET] [train_net.py's flags]
exec "$(dirname "$0")/row.py" init3_gray "$@"
