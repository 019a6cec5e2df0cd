// SPDX-License-Identifier: GPL-2.0
/*
 * A GPU's firmware versions. New firmware takes a reset, and a reset takes closing NVML, so each is
 * read once in a session. No rule needs them, so no failure to read one may fail the sample.
 */
#include "model/driver.h"
#include "source/nvml/gpu.h"

/* As nvml_ask(), but a timeout is no fault of the GPU. The next call shows one that is lost. */
#define ask_optional(gpu, name, ...)                                                     \
	(nvml_gpu_enter(gpu) ? nvml_call((gpu)->lib, name, (gpu)->handle, __VA_ARGS__) : \
			       (gpu)->fault)

/* As "nvidia-smi nvlink --info" names them. */
static const char *const ucode_names[] = {
	[NV_NVLINK_FIRMWARE_UCODE_TYPE_MSE] = "MSE",
	[NV_NVLINK_FIRMWARE_UCODE_TYPE_NETIR] = "NETIR",
	[NV_NVLINK_FIRMWARE_UCODE_TYPE_NETIR_UPHY] = "NETIR UPHY",
	[NV_NVLINK_FIRMWARE_UCODE_TYPE_NETIR_CLN] = "NETIR CLN",
	[NV_NVLINK_FIRMWARE_UCODE_TYPE_NETIR_DLN] = "NETIR DLN",
};

static unsigned int read_vbios(struct nvml_gpu *gpu)
{
	char version[NV_DEVICE_VBIOS_VERSION_BUFFER_SIZE + 1] = "";
	unsigned int ret = ask_optional(gpu, vbios, version, sizeof(version) - 1);

	if (!ret)
		nvl_text_set(gpu->dev->vbios_version, version);
	return nvml_unless_empty(ret, *version);
}

static void add_ucode(struct nvl_device *dev, const struct nvml_firmware_version *ucode)
{
	unsigned int type = ucode->ucode_type;
	const char *name = type < ARRAY_SIZE(ucode_names) ? ucode_names[type] : NULL;

	nvl_firmware_add(dev, name ?: nvl_textf("ucode%u", type).text,
			 nvl_textf("%u:%u:%u", ucode->major, ucode->minor, ucode->sub_minor).text);
}

static unsigned int read_nvlink_firmware(struct nvml_gpu *gpu)
{
	struct nvml_link_info info = { .version = NV_LINK_INFO_V2 };
	const struct nvml_firmware_info *list = &info.firmware_info;
	unsigned int ret = ask_optional(gpu, link_info, &info);

	if (ret)
		return ret;
	/* An empty list is how a GPU says that it has no such firmware. */
	if (!list->num_valid_entries && !nvml_has_nvlink5(gpu))
		return NV_ERROR_NOT_SUPPORTED;
	if (!list->num_valid_entries || list->num_valid_entries > NV_NVLINK_FIRMWARE_VERSION_LENGTH)
		return NV_ERROR_NO_DATA;
	array_for_each(ucode, list->firmware_version, list->num_valid_entries)
		add_ucode(gpu->dev, ucode);
	return NV_SUCCESS;
}

/* A call that timed out is not repeated: each time it would hold up the GPU's samples. */
static bool is_due(const char *version, unsigned int last_ret)
{
	return !*version && !nvml_absent(last_ret) && last_ret != NV_ERROR_TIMEOUT;
}

void nvml_read_firmware(struct nvml_gpu *gpu)
{
	if (is_due(gpu->dev->vbios_version, gpu->vbios_ret))
		gpu->vbios_ret = read_vbios(gpu);
	if (is_due(gpu->dev->nvlink_firmware_version, gpu->link_info_ret))
		gpu->link_info_ret = read_nvlink_firmware(gpu);
	nvml_record(gpu, vbios, gpu->vbios_ret, NVML_OPTIONAL(IDENTITY));
	nvml_record(gpu, link_info, gpu->link_info_ret, NVML_OPTIONAL(IDENTITY));
}
