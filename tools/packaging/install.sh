#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Everything but the module, for "make install" and "make uninstall", which share one list.
# Usage: PREFIX=... DESTDIR=... install.sh install PROGRAM_DIR | uninstall
set -eu

action=$1
programs=${2:-}
here=tools/packaging

# Not every shell expands the ~ in "make PREFIX=~/.local".
case $PREFIX in
\~ | \~/*) PREFIX=$HOME${PREFIX#\~} ;;
esac
prefix=$(realpath -ms -- "${PREFIX:-/}")
prefix=${prefix%/}
root=${DESTDIR:-}$prefix

# put MODE FILE PATH_UNDER_PREFIX
put() {
	if [ "$action" = install ]; then
		install -D -m "$1" -- "$2" "$root/$3"
	else
		rm -f -- "$root/$3"
	fi
}

# put_all MODE FOLDER_UNDER_PREFIX FILE...
put_all() {
	mode=$1 folder=$2
	shift 2
	for file; do
		put "$mode" "$file" "$folder/${file##*/}"
	done
}

unit() {
	nvld=$(printf '%s\n' "$prefix/bin/nvld" | sed -e 's/%/%%/g' -e '/ /s/.*/"&"/' -e 's/[\\&|]/\\&/g')
	sed "s|@NVLD@|$nvld|" $here/systemd/nvld.service.in
}

for program in nvlctl nvld nvltop; do
	put 755 "$programs/$program" "bin/$program"
	put 644 $here/bash/nvlfabric.bash "share/bash-completion/completions/$program"
done
for section in 1 5 7 8; do
	put_all 644 "share/man/man$section" Documentation/man/*."$section"
done
put_all 644 share/doc/nvlfabric Documentation/*.md Documentation/*.png
put_all 644 share/doc/nvlfabric/ABI/testing Documentation/ABI/testing/*

put 644 $here/systemd/nvlfabric.sysusers lib/sysusers.d/nvlfabric.conf
put_all 644 lib/udev/rules.d $here/udev/*.rules
put_all 644 share/nvlfabric uapi/nvlfabric.yaml uapi/nvlfabric.h
put_all 644 share/nvlfabric/prometheus $here/prometheus/*.yml
put_all 644 share/nvlfabric/grafana $here/grafana/*.json
put_all 755 share/nvlfabric/slurm $here/slurm/check.sh $here/slurm/epilog.sh
put_all 644 share/nvlfabric/slurm $here/slurm/common.sh

filled=$(mktemp)
trap 'rm -f "$filled"' EXIT
unit >"$filled"
put 644 "$filled" lib/systemd/system/nvld.service

if [ "$action" = install ]; then
	echo "Installed nvltop, nvlctl and nvld in $root/bin."
	exit
fi
# Other folders, such as bin, are not ours even when they are empty.
for folder in "$root/share/nvlfabric" "$root/share/doc/nvlfabric"; do
	[ ! -d "$folder" ] || find "$folder" -depth -type d -empty -delete
done
