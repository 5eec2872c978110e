#!/bin/sh
# Fetches T-LESS' Primesense pictures into data/tless/.
# Usage: fetch_tless.sh [--split train_primesense] [--from FILE|URL] [--sha256 HEX] [--output DIR]
exec "$(dirname "$0")/fetch.py" tless --output "$(dirname "$0")/.." "$@"
