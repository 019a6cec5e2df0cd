/* SPDX-License-Identifier: GPL-2.0 */
/* The members of NVML's answers under the names they have in a capture file. */
#ifndef NVLCTL_CAPTURE_LAYOUT_H
#define NVLCTL_CAPTURE_LAYOUT_H

#include <stddef.h>

#include "source/nvml/library.h"

enum nvml_member_kind {
	NVML_MEMBER_NUMBER, /* unsigned, of 1, 4 or 8 bytes */
	NVML_MEMBER_TEXT,
	NVML_MEMBER_BYTES, /* an array of numbers */
};

struct nvml_member {
	const char *name; /* NULL ends a layout */
	enum nvml_member_kind kind;
	size_t offset;
	size_t size;
};

extern const struct nvml_member nvml_layout_u32[];
extern const struct nvml_member nvml_layout_u64[];
extern const struct nvml_member nvml_layout_pci[];
extern const struct nvml_member nvml_layout_fabric[];
extern const struct nvml_member nvml_layout_fabric_v2[];
extern const struct nvml_member nvml_layout_fabric_v1[];
extern const struct nvml_member nvml_layout_platform[];
extern const struct nvml_member nvml_layout_temperature[];
extern const struct nvml_member nvml_layout_memory[];
extern const struct nvml_member nvml_layout_utilization[];
extern const struct nvml_member nvml_layout_process[];
extern const struct nvml_member nvml_layout_gpm_support[];
extern const struct nvml_member nvml_layout_link_info[];
extern const struct nvml_member nvml_layout_firmware_version[];

#endif
