#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Install those of the named Debian or Ubuntu packages that are missing.
set -eu

if ! command -v dpkg-query >/dev/null; then
	echo "This is not Debian or Ubuntu. Install your system's equivalents of: $*" >&2
	exit 0
fi

missing=
for package in $(printf '%s\n' "$@" | sort -u); do
	# libcurl's flavours conflict with each other, and any will do.
	case $package in
	libcurl4-*-dev) pattern='libcurl4-*-dev' ;;
	*) pattern=$package ;;
	esac
	dpkg-query -W -f '${db:Status-Status}\n' "$pattern" 2>/dev/null | grep -qx installed ||
		missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing missing packages:$missing"
as_root=
if [ "$(id -u)" != 0 ]; then
	as_root=sudo
	if ! command -v sudo >/dev/null; then
		echo "That needs root, and there is no sudo. As root, run: apt-get install$missing" >&2
		exit 1
	fi
fi
# One unreachable third-party repository fails the update but need not stop the install.
$as_root apt-get -qq update || true
# shellcheck disable=SC2086 # one word for each package
$as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 install \
	--no-install-recommends --no-remove $missing >/dev/null
