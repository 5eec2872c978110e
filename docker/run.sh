#!/bin/sh
# Runs a command in an image as the calling user, with the checkout's data/ and output/ mounted.
# Usage: [REBUILD=1] docker/run.sh cuda|cpu [COMMAND...]. The image is built if it is missing, or on request.
set -eu
cd "$(dirname "$0")/.."
case "${1:-}" in
cuda) file=docker/Dockerfile cards=--gpus=all ;;
cpu) file=docker/Dockerfile.cpu cards="" ;;
*) echo "usage: $0 cuda|cpu [COMMAND...]" >&2 && exit 2 ;;
esac
image=rgbd-rcnn:$1
shift
terminal=""
[ ! -t 0 ] || terminal=--tty

if [ -n "${REBUILD:-}" ] || [ -z "$(docker images --quiet "$image")" ]; then
    docker build --file "$file" --tag "$image" .
fi
# Docker would make a missing folder as root.
mkdir -p data output
exec docker run --rm --interactive --shm-size=1g ${terminal:+"$terminal"} ${cards:+"$cards"} --user "$(id -u):$(id -g)" \
    --volume "$PWD/data:/rgbd-rcnn/data" --volume "$PWD/output:/rgbd-rcnn/output" "$image" "$@"
