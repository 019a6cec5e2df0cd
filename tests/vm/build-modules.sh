#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Build nvlfabric.ko and nvlfabric_fake.ko in OUT, for a kernel that fetch-kernel.sh laid out.
# Usage: build-modules.sh KERNEL_DIR OUT [KBUILD_VARIABLE=VALUE]...
set -eu

kernel=$(realpath "$1")
mkdir -p "$2/src"
out=$(realpath "$2")
shift 2
variables="$* KCFLAGS=-Werror CONFIG_DEBUG_INFO_BTF_MODULES="
if [ "$(cat "$kernel/arch")" != "$(dpkg --print-architecture)" ]; then
	variables="$variables ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-"
fi

# Kbuild writes beside the sources, so each kernel gets a copy of them.
cd "$(dirname "$0")/../.."
find kmod uapi tests/fakes/kmod \( -name '*.[ch]' -o -name Kbuild \) ! -name '*.mod.c' \
	-exec cp -pu --parents -t "$out/src" {} +

# The caller's make variables (O, CC, CFLAGS) are meant for the programs.
set -- env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin
headers=$kernel/build
source=$out/src
if [ -e "$kernel/own-compiler" ]; then
	headers=/usr/src/$(basename "$(readlink "$kernel/build")")
	source=/src
	set -- "$@" bwrap --bind "$kernel/root" / --proc /proc --dev /dev --tmpfs /tmp \
		--bind "$out/src" /src
fi

for folder in kmod tests/fakes/kmod; do
	# shellcheck disable=SC2086 # one word for each variable
	"$@" make -s -j"$(nproc)" -C "$headers" M="$source/$folder" $variables modules
	cp "$out/src/$folder"/*.ko "$out"
done
