#!/bin/sh
# Fetches LINEMOD's real pictures into data/lm/.
# Usage: fetch_linemod.sh [--from FILE|URL] [--sha256 HEX] [--output DIR]
exec "$(dirname "$0")/fetch.py" linemod --output "$(dirname "$0")/.." "$@"
