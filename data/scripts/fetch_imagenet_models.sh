#!/bin/sh
# Fetches a net's ImageNet weights. ZF's need --from; see data/README.md.
# Usage: fetch_imagenet_models.sh [--net NET] [--from FILE|URL] [--sha256 HEX] [--output DIR]
exec "$(dirname "$0")/fetch.py" imagenet --output "$(dirname "$0")/.." "$@"
