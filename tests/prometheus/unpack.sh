#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# unpack.sh FOLDER PROGRAM...
# Put programs from the distribution's packages of the same names in FOLDER, unless they are
# installed. Installing the packages would start services that listen on every address.
set -eu

folder=$1
shift

have() {
	command -v "$1" >/dev/null || [ -x "$folder/$1" ]
}

for program; do
	have "$program" && continue
	mkdir -p "$folder"
	work=$(mktemp -d "$folder/unpack.XXXXXX")
	echo "Unpacking the package $program into $folder"
	if (cd "$work" && apt-get -qq download "$program" 2>log); then
		dpkg-deb -x "$work"/*.deb "$work"
		# Debian's Alertmanager does not start without its templates.
		if [ -d "$work/usr/share/prometheus/alertmanager" ]; then
			mkdir -p "$folder/share/prometheus"
			cp -r "$work/usr/share/prometheus/alertmanager" "$folder/share/prometheus"
		fi
		mv "$work"/usr/bin/* "$folder"
	else
		cat "$work/log" >&2
		echo "No $program: run apt-get update, or put it on PATH." >&2
	fi
	rm -r "$work"
done
