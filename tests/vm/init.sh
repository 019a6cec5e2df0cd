#!/bin/busybox sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# The first process of a guest. It runs /main and powers off.

/bin/busybox --install -s /bin
export PATH=/usr/bin:/bin HOME=/ LANG=C.UTF-8
export NVLFABRIC_KO=/nvlfabric.ko NVLFABRIC_FAKE_KO=/nvlfabric_fake.ko NVLFABRIC_ABI=/abi
# Fresh pages and stack walks are dear in emulation.
export ASAN_OPTIONS=quarantine_size_mb=2:malloc_context_size=4

mkdir -p /proc /sys /dev /tmp /run /etc
chmod 755 /
chmod 1777 /tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t debugfs debugfs /sys/kernel/debug
mount -t tracefs tracefs /sys/kernel/tracing
printf '%s\n' root:x:0:0::/:/bin/sh user:x:1000:1000::/tmp:/bin/sh \
	nobody:x:65534:65534::/:/bin/false >/etc/passwd
printf '%s\n' root:x:0: user:x:1000: nogroup:x:65534: >/etc/group
echo "127.0.0.1 localhost" >/etc/hosts
hostname guest
ip link set lo up

sh /main
poweroff -f
