#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Unpack packages as DIR, to build the programs against and run them on. SUITE is as for apt_open.
# Usage: fetch-sysroot.sh DIR SUITE ARCH PACKAGE...
set -eu
# shellcheck source=tests/vm/apt.sh
. "$(dirname "$0")/apt.sh"

dir=$(realpath -m "$1") suite=$2 arch=$3
shift 3

echo "Fetching $arch libraries into $dir" >&2
new_root "$dir.partial"
apt_open "$suite" "$arch"
packages=$(apt_closure "$@")
# shellcheck disable=SC2086 # one word for each package
apt_unpack "$dir.partial" $packages
find "$dir.partial" -type l -lname '/*' | while read -r link; do
	ln -sfnr "$dir.partial$(readlink "$link")" "$link"
done
rm -rf "$dir"
mv -T "$dir.partial" "$dir"
