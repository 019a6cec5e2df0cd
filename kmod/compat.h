/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Included ahead of every file. The module keeps to interfaces that have not changed since Linux
 * 5.10, because distributions backport and version numbers say little. What is left to do here is
 * to turn down a kernel that cannot work, in plain words.
 */
#ifndef NVL_COMPAT_H
#define NVL_COMPAT_H

#if !defined(CONFIG_64BIT) || !defined(CONFIG_NET) || !defined(CONFIG_PCI) || \
	!defined(CONFIG_PERF_EVENTS) || !defined(CONFIG_SYSFS)
#error "nvlfabric needs a 64-bit kernel with CONFIG_NET, PCI, PERF_EVENTS and SYSFS"
#endif

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#endif /* NVL_COMPAT_H */
