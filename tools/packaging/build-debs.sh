#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Build the Debian packages in OUT, from a copy of the tracked files, and check them with lintian.
# Usage: [SYSROOT=DIR] build-debs.sh OUT VERSION ARCH...
set -eu

out=$1 version=$2
shift 2
# The caller's make variables (O, SANITIZE) are not meant for a package.
unset MAKEFLAGS MAKELEVEL MFLAGS O SANITIZE DESTDIR PREFIX

if [ ! -e .git ]; then
	echo "The packages are built from the files that git tracks, and this is no checkout." >&2
	exit 1
fi
maintainer="${DEBFULLNAME:-$(git log -1 --format=%cn)} <${DEBEMAIL:-$(git log -1 --format=%ce)}>"

mkdir -p "$out"
rm -rf "$out/source" "$out"/nvlfabric*.deb
mkdir "$out/source"
git ls-files -z | tar -c --null -T - --ignore-failed-read | tar -x -C "$out/source"
cp -R tools/packaging/debian "$out/source/debian"
cat >"$out/source/debian/changelog" <<END
nvlfabric ($version) unstable; urgency=medium

  * Built from commit $(git describe --always --dirty).

 -- $maintainer  $(git log -1 --format=%cD)
END

cd "$out"
{
	echo "Maintainer: $maintainer"
	cat source/debian/control.in
} >source/debian/control

parts=any,all
for arch; do
	cross=
	# The libraries are in SYSROOT, where dpkg does not look for build dependencies.
	[ "$arch" = "$(dpkg --print-architecture)" ] || cross="--host-arch=$arch --no-check-builddeps"
	echo "Building for $arch"
	# shellcheck disable=SC2086 # one word for each option
	if ! (cd source && dpkg-buildpackage --build=$parts --no-sign $cross) >"$arch.log" 2>&1; then
		tail -n 40 "$arch.log" >&2
		echo "The whole log is $out/$arch.log." >&2
		exit 1
	fi
	parts=any
done
rm -rf source ./*.buildinfo ./*.changes

lintian --allow-root --display-info --fail-on error,warning ./*.deb
printf "$out/%s\n" *.deb
