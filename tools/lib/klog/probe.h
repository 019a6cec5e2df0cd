/* SPDX-License-Identifier: GPL-2.0 */
/* What /proc and /sys say about this host. @root is where its file system is mounted, or "". */
#ifndef NVL_KLOG_PROBE_H
#define NVL_KLOG_PROBE_H

#include "base/util.h"

/* In the vital product data of an adapter that leads to the switches' management ports. */
#define NVL_SWITCH_ADAPTER_MARK "SMDL=SW_MNG"

/* A live process of @program, or 0. */
s64 nvl_probe_find_process(const char *root, const char *program);
bool nvl_probe_is_process(const char *root, s64 pid, const char *program);
/* False in a PID namespace and under hidepid, where a missing process proves nothing. */
bool nvl_probe_sees_all_processes(const char *root);
s64 nvl_probe_uptime_ms(const char *root); /* or a negative value */

bool nvl_probe_has_pci_device(const char *root, const char *pci);
/* Whether the driver has bound an NVSwitch, as it does up to HGX H200. */
bool nvl_probe_has_switches(const char *root);
/* Whether an adapter manages NVSwitches, as from HGX B200 on. Slow, and only root can tell. */
bool nvl_probe_has_switch_adapter(const char *root);

#endif
