#!/bin/sh
# The images' one build step. It leaves a checkout that any user id can work in, so that files written to
# mounted folders belong to whoever ran the container.
set -eu
lib/caffe-build/system-packages.sh
ldconfig
PIP_NO_CACHE_DIR=1 make
apt-get clean
rm -rf /var/lib/apt/lists/* output
mkdir -p data output
chmod -R a+rwX .
