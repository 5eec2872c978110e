#!/bin/sh
# Installs the system packages that the build needs and that are missing, or prints the command that does.
set -eu

packages="ca-certificates dpkg-dev g++ git make patch protobuf-compiler libprotobuf-dev libgflags-dev
libgoogle-glog-dev libboost-filesystem-dev libboost-python-dev libboost-system-dev libboost-thread-dev
python3-dev python3-venv"

if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu. The build needs your system's equivalents of: $packages" >&2
    exit 0
fi

missing=""
for package in $packages; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

install="apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends$missing"
if [ "$(id -u)" = 0 ]; then
    sh -c "$install"
elif sudo -n true 2>/dev/null; then
    sudo sh -c "$install"
else
    printf 'System packages are missing. Run this, then make again:\n\n    sudo sh -c "%s"\n\n' "$install" >&2
    exit 1
fi
