#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Unpack a distribution's kernel under DIR, as vmlinuz, build (its headers) and arch. Installing
# it would change the boot loader. A kernel of a named Debian suite comes with that suite's
# compiler, in DIR/root, since its build tools may not run on this machine's libraries.
#
# Usage: fetch-kernel.sh DIR                        this distribution's default kernel
#        fetch-kernel.sh DIR SUITE ARCH FLAVOUR     linux-image-FLAVOUR of a Debian suite
# shellcheck disable=SC2086 # one word for each package
set -eu
# shellcheck source=tests/vm/apt.sh
. "$(dirname "$0")/apt.sh"

host_arch=$(dpkg --print-architecture)
dir=$(realpath -m "$1")
suite=${2:-own}
arch=${3:-$host_arch}
flavour=${4:-$arch}
if [ "$suite" = own ] && grep -Eq '^ID(_LIKE)?=.*ubuntu' /etc/os-release; then
	flavour=generic
fi
root=$dir/root

echo "Fetching linux-image-$flavour ($suite) into $dir" >&2
rm -rf "$dir"
new_root "$root"
apt_open "$suite" "$arch"
kept_modules=$apt_state/modules
sed -n 's|^[a-z].*|*/&.ko*|p' "$(dirname "$0")/rdma.modules" >"$kept_modules"
packages=$(apt_closure "linux-image-$flavour" "linux-headers-$flavour")
packages=$(echo "$packages" | grep -E '^linux-(image|binary|base|headers|kbuild|hwe)-')
apt_unpack "$root" $packages
kept_modules=
headers=$(dirname "$root"/usr/src/linux-headers-*/Module.symvers)

if [ "$suite" = own ]; then
	# Debian's headers name their shared part by its installed path.
	sed -i --follow-symlinks "s| /usr/src/| $root/usr/src/|" "$headers/Makefile"
else
	tools="make coreutils dash bash sed grep findutils diffutils mawk libc6-dev"
	if [ "$arch" = "$host_arch" ]; then
		tools="$tools linux-headers-$flavour gcc"
	else
		tools="$tools $(echo "$packages" | grep ^linux-kbuild) gcc-aarch64-linux-gnu"
		apt_open "$suite" "$host_arch"
	fi
	tools=$(apt_closure $tools)
	tools=$(echo "$tools" | grep -Ev '^linux-(image|binary|headers|modules)-')
	apt_unpack "$root" $tools
	ln -sf mawk "$root/usr/bin/awk"
	touch "$dir/own-compiler"
fi

echo "$arch" >"$dir/arch"
ln -s "${headers#"$dir"/}" "$dir/build"
cp "$(find "$root" -type f -name 'vmlinuz*' | sort | head -n 1)" "$dir/vmlinuz"
