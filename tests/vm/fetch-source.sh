#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Unpack the source of Linux 6.12, or the named parts of it, as DIR. It is the same version on
# every machine, so that checkpatch and the netlink generator give the same answers.
# Usage: fetch-source.sh DIR [PATH]...
set -eu
# shellcheck source=tests/vm/apt.sh
. "$(dirname "$0")/apt.sh"

name=linux-source-6.12
dir=$1
shift

echo "Fetching $name into $dir" >&2
apt_open bookworm "$(dpkg --print-architecture)"
apt_unpack "$apt_state/package" $name
mkdir -p "$(dirname "$dir")"
partial=$(mktemp -d "$dir.XXXXXX")
for path; do
	echo "$name/$path"
done >"$apt_state/paths"
[ $# -gt 0 ] || echo $name >"$apt_state/paths"
xz -T0 -dc "$apt_state/package/usr/src/$name.tar.xz" |
	tar -x -C "$partial" --no-same-owner --strip-components=1 -T "$apt_state/paths"
chmod 755 "$partial"
mv -T "$partial" "$dir"
