#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Write the files that derive from uapi/nvlfabric.yaml under the folder OUT.
set -eu

if [ $# -ne 2 ]; then
	echo "usage: $0 KERNEL_SOURCE OUT" >&2
	exit 2
fi
kernel=$(realpath "$1")
mkdir -p "$2/uapi" "$2/kmod/netlink"
out=$(realpath "$2")
here=$(dirname "$(realpath "$0")")

# The generator wants a kernel tree around the spec: schemas one folder up, and a
# MAINTAINERS file, without which it never ends.
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
mkdir "$tree/uapi"
cp "$here/nvlfabric.yaml" "$tree/uapi/"
cp "$kernel"/Documentation/netlink/*.yaml "$tree/"
touch "$tree/MAINTAINERS"

ynl_gen() {
	timeout 120 /usr/bin/python3 -B "$kernel/tools/net/ynl/ynl-gen-c.py" \
		--spec "$tree/uapi/nvlfabric.yaml" "$@"
}

ynl_gen --mode uapi --header -o "$out/uapi/nvlfabric.h"
ynl_gen --mode kernel --header -o "$out/kmod/netlink/ops.h"
ynl_gen --mode kernel --source -o "$out/kmod/netlink/ops.c"
/usr/bin/python3 "$here/gen_names.py" "$here/nvlfabric.yaml" >"$tree/names.h"
cp "$tree/names.h" "$out/uapi/nvlfabric_names.h"
