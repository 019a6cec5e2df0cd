#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Install this release of Debian with systemd and PACKAGEs, as DIR/root.img and DIR/initrd, for a
# kernel that fetch-kernel.sh laid out. It is done outside emulation, which is many times quicker.
# Usage: make-root.sh DIR KERNEL_DIR PACKAGE...
# shellcheck disable=SC2016 # the hooks are given their own $1
set -eu
here=$(realpath "$(dirname "$0")")
# shellcheck source=tests/vm/apt.sh
. "$here/../vm/apt.sh"

dir=$(realpath -m "$1")
release=$(basename "$(readlink "$2/build")")
release=${release#linux-headers-}
shift 2

# shellcheck source=/dev/null
. /etc/os-release
if [ "$ID" != debian ]; then
	echo "The guest is Debian, and must match the packages built here; this is $NAME." >&2
	exit 1
fi

echo "Installing Debian $VERSION_CODENAME with Linux $release into $dir" >&2
rm -rf "$dir.partial"
mkdir -p "$dir.partial"
cd "$dir.partial"

# Every install of a module runs depmod, which reads all the others.
set -- --include="$* systemd-sysv udev dbus linux-image-$release linux-headers-$release"
for folder in sound net drivers/gpu drivers/iio drivers/infiniband drivers/media drivers/net \
	drivers/scsi drivers/staging drivers/usb; do
	set -- "$@" --dpkgopt="path-exclude=/lib/modules/*/kernel/$folder/*"
done

debian_sources "$VERSION_CODENAME" | mmdebstrap --quiet --variant=required "$@" \
	--dpkgopt=force-unsafe-io \
	--essential-hook='mkdir -p "$1/etc/initramfs-tools/conf.d"' \
	--essential-hook='echo MODULES=list >"$1/etc/initramfs-tools/conf.d/small"' \
	--customize-hook='printf "%s\n" virtio_pci virtio_blk ext4 >>"$1/etc/initramfs-tools/modules"' \
	--customize-hook='chroot "$1" update-initramfs -u' \
	--customize-hook="download /boot/initrd.img-$release initrd" \
	--customize-hook="upload '$here/harness.service' /etc/systemd/system/harness.service" \
	--customize-hook='chroot "$1" systemctl --quiet enable harness' \
	--customize-hook='echo guest >"$1/etc/hostname"' \
	"$VERSION_CODENAME" root.tar -

PATH=$PATH:/usr/sbin:/sbin fakeroot sh -ec 'mkdir root; tar -xf root.tar --numeric-owner -C root
	mke2fs -q -t ext4 -d root root.img 3G >/dev/null'
rm -rf root root.tar
mv -T "$dir.partial" "$dir"
