#!/bin/sh
# Table 7.1: surface normals, with strategy 3.
# Usage: init3_normals.sh DATA [--net NET] [train_net.py's flags]
exec "$(dirname "$0")/row.py" init3_normals "$@"
