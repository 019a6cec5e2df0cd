#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Unpack this distribution's arm64 packages as DIR, to build the programs against and run them on.
# Usage: fetch-sysroot.sh DIR PACKAGE...
set -eu
# shellcheck source=tests/vm/apt.sh
. "$(dirname "$0")/apt.sh"

dir=$(realpath -m "$1")
shift

echo "Fetching arm64 libraries into $dir" >&2
new_root "$dir.partial"
apt_open own arm64
packages=$(apt_closure "$@")
# shellcheck disable=SC2086 # one word for each package
apt_unpack "$dir.partial" $packages
find "$dir.partial" -type l -lname '/*' | while read -r link; do
	ln -sfnr "$dir.partial$(readlink "$link")" "$link"
done
mv -T "$dir.partial" "$dir"
