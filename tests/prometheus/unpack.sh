#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Put the distribution's prometheus and promtool in the named folder, unless they are installed.
# Installing the package would start a service that listens on every address.
set -eu

folder=$1

have() {
	command -v "$1" >/dev/null || [ -x "$folder/$1" ]
}

# Older releases have promtool in the package prometheus; newer ones, in its own.
for program in prometheus promtool; do
	have "$program" && continue
	mkdir -p "$folder"
	work=$(mktemp -d "$folder/unpack.XXXXXX")
	echo "Unpacking the package $program into $folder"
	if (cd "$work" && apt-get -qq download "$program" 2>log); then
		dpkg-deb --fsys-tarfile "$work"/*.deb | tar -x -C "$work" ./usr/bin
		mv "$work"/usr/bin/* "$folder"
	else
		cat "$work/log" >&2
		echo "No $program: run apt-get update, or put it on PATH." >&2
	fi
	rm -r "$work"
done
