// SPDX-License-Identifier: GPL-2.0
#include "source/saved/format.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>

#define UUID_LENGTH strlen("GPU-00000000-0000-0000-0000-000000000000")
#define HEX_DIGITS "0123456789abcdefABCDEF"

struct saved_gpu *saved_output_gpu(struct saved_output *output)
{
	return output->gpu < 0 ? NULL : &output->sample.gpus[output->gpu];
}

struct saved_gpu *saved_output_add_gpu(struct saved_output *output, s64 index)
{
	struct saved_gpu *gpu = saved_gpu_add(&output->sample, index);

	output->gpu = gpu ? (int)(gpu - output->sample.gpus) : -1;
	if (!gpu)
		nvl_error_set(&output->problem, "is past the limit of %d GPUs a host",
			      NVL_MAX_DEVICES);
	return gpu;
}

void saved_gpu_unclear(struct saved_gpu *gpu, const char *fmt, ...)
{
	va_list args;

	if (gpu->dev.reason[0])
		return;
	va_start(args, fmt);
	nvl_text_vformat(gpu->dev.reason, sizeof(gpu->dev.reason), fmt, args);
	va_end(args);
}

void saved_gpu_set_uuid(struct saved_gpu *gpu, const char *text, size_t len)
{
	const char *digits = skip_prefix(text, "GPU-");

	if (len == UUID_LENGTH && digits && digits + strspn(digits, HEX_DIGITS "-") >= text + len)
		nvl_text_copy(gpu->dev.uuid, len + 1, text);
}

bool saved_read_number(const char **at, s64 *value)
{
	size_t digits = strspn(*at, "0123456789");

	if (!digits || digits > 18)
		return false;
	*value = strtoll(*at, NULL, 10);
	*at += digits;
	return true;
}

const char *saved_read_pci(const char *at, char pci[NVL_TEXT_SIZE])
{
	size_t digits = strspn(at, HEX_DIGITS);
	const char *rest = at + digits;

	if (digits < 4 || digits > 8 || rest[0] != ':' || strspn(rest + 1, HEX_DIGITS) != 2 ||
	    rest[3] != ':' || strspn(rest + 4, HEX_DIGITS) != 2 || rest[6] != '.' ||
	    !isdigit((u8)rest[7]))
		return NULL;
	nvl_text_format(pci, NVL_TEXT_SIZE, "%04lx:%02lx:%02lx.%c", strtoul(at, NULL, 16),
			strtoul(rest + 1, NULL, 16), strtoul(rest + 4, NULL, 16), rest[7]);
	return rest + 8;
}
