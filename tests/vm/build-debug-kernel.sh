#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Builds the arm64 debug kernel of debug.config and lays it out as fetch-kernel.sh does.
# Usage: build-debug-kernel.sh SOURCE_TREE DIR
set -eu

source=$(realpath "$1")
mkdir -p "$2/build"
dir=$(realpath "$2")
fragment=$(dirname "$(realpath "$0")")/debug.config

kmake() {
	# The caller's make variables (O, CC, CFLAGS) are meant for the programs.
	env -i PATH="$PATH" make -s -C "$source" O="$dir/build" ARCH=arm64 \
		CROSS_COMPILE=aarch64-linux-gnu- "$@"
}

kmake tinyconfig >/dev/null
(cd "$dir/build" && "$source/scripts/kconfig/merge_config.sh" -m .config "$fragment" >/dev/null)
kmake olddefconfig >/dev/null
if grep '^CONFIG_' "$fragment" | grep -vxFf "$dir/build/.config" >&2; then
	echo "$0: the options above did not take effect; add what they depend on to $fragment" >&2
	exit 1
fi

echo "Building the debug kernel in $dir: about half an hour of one core, once." >&2
kmake -j"$(nproc)" Image modules
echo arm64 >"$dir/arch"
cp "$dir/build/arch/arm64/boot/Image" "$dir/vmlinuz"
