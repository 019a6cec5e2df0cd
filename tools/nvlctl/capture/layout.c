// SPDX-License-Identifier: GPL-2.0
#include "layout.h"

#include "source/nvml/abi.h"

/* clang-format off */
#define MEMBER(type, member, kind)						\
	{ #member, NVML_MEMBER_##kind, offsetof(struct type, member),		\
	  sizeof(((struct type *)0)->member) }

const struct nvml_member nvml_layout_u32[] = {
	{ "value", NVML_MEMBER_NUMBER, 0, sizeof(unsigned int) },
	{}
};

const struct nvml_member nvml_layout_u64[] = {
	{ "value", NVML_MEMBER_NUMBER, 0, sizeof(unsigned long long) },
	{}
};

const struct nvml_member nvml_layout_pci[] = {
	MEMBER(nvml_pci_info, bus_id, TEXT),
	MEMBER(nvml_pci_info, bus_id_legacy, TEXT),
	MEMBER(nvml_pci_info, domain, NUMBER),
	MEMBER(nvml_pci_info, bus, NUMBER),
	MEMBER(nvml_pci_info, device, NUMBER),
	MEMBER(nvml_pci_info, pci_device_id, NUMBER),
	MEMBER(nvml_pci_info, pci_sub_system_id, NUMBER),
	{}
};

const struct nvml_member nvml_layout_fabric[] = {
	MEMBER(nvml_fabric, cluster_uuid, BYTES),
	MEMBER(nvml_fabric, status, NUMBER),
	MEMBER(nvml_fabric, clique_id, NUMBER),
	MEMBER(nvml_fabric, state, NUMBER),
	MEMBER(nvml_fabric, health_mask, NUMBER),
	MEMBER(nvml_fabric, health_summary, NUMBER),
	{}
};

const struct nvml_member nvml_layout_fabric_v2[] = {
	MEMBER(nvml_fabric, cluster_uuid, BYTES),
	MEMBER(nvml_fabric, status, NUMBER),
	MEMBER(nvml_fabric, clique_id, NUMBER),
	MEMBER(nvml_fabric, state, NUMBER),
	MEMBER(nvml_fabric, health_mask, NUMBER),
	{}
};

const struct nvml_member nvml_layout_fabric_v1[] = {
	MEMBER(nvml_fabric_v1, cluster_uuid, BYTES),
	MEMBER(nvml_fabric_v1, status, NUMBER),
	MEMBER(nvml_fabric_v1, clique_id, NUMBER),
	MEMBER(nvml_fabric_v1, state, NUMBER),
	{}
};

const struct nvml_member nvml_layout_platform[] = {
	MEMBER(nvml_platform, ib_guid, BYTES),
	MEMBER(nvml_platform, chassis_serial_number, BYTES),
	MEMBER(nvml_platform, slot_number, NUMBER),
	MEMBER(nvml_platform, tray_index, NUMBER),
	MEMBER(nvml_platform, host_id, NUMBER),
	MEMBER(nvml_platform, peer_type, NUMBER),
	MEMBER(nvml_platform, module_id, NUMBER),
	{}
};

const struct nvml_member nvml_layout_temperature[] = {
	MEMBER(nvml_temperature, temperature, NUMBER),
	{}
};

const struct nvml_member nvml_layout_memory[] = {
	MEMBER(nvml_memory, total, NUMBER),
	MEMBER(nvml_memory, reserved, NUMBER),
	MEMBER(nvml_memory, free, NUMBER),
	MEMBER(nvml_memory, used, NUMBER),
	{}
};

const struct nvml_member nvml_layout_utilization[] = {
	MEMBER(nvml_utilization, gpu, NUMBER),
	MEMBER(nvml_utilization, memory, NUMBER),
	{}
};

const struct nvml_member nvml_layout_process[] = {
	MEMBER(nvml_process, pid, NUMBER),
	MEMBER(nvml_process, used_gpu_memory, NUMBER),
	MEMBER(nvml_process, gpu_instance_id, NUMBER),
	MEMBER(nvml_process, compute_instance_id, NUMBER),
	{}
};

const struct nvml_member nvml_layout_gpm_support[] = {
	MEMBER(nvml_gpm_support, is_supported_device, NUMBER),
	{}
};

const struct nvml_member nvml_layout_link_info[] = {
	MEMBER(nvml_link_info, is_nvle_enabled, NUMBER),
	{}
};

const struct nvml_member nvml_layout_firmware_version[] = {
	MEMBER(nvml_firmware_version, ucode_type, NUMBER),
	MEMBER(nvml_firmware_version, major, NUMBER),
	MEMBER(nvml_firmware_version, minor, NUMBER),
	MEMBER(nvml_firmware_version, sub_minor, NUMBER),
	{}
};
/* clang-format on */
