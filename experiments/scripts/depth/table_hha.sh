#!/bin/sh
# HHA for table tops.
# Usage: table_hha.sh FOLDER SEED [train_net.py's flags]
exec "$(dirname "$0")/run.sh" table_hha train "$@" --channels rgb+table_hha
