// SPDX-License-Identifier: GPL-2.0
/* What nvidia-smi prints in place of a value, of a GPU, or of its whole output. */
#include <strings.h>

#include "model/driver.h"
#include "source/saved/format.h"

#define NO_HANDLE "Unable to determine the device handle for "
#define NO_PERMISSION "Insufficient Permissions"

/* Some drivers put such a word in brackets. */
static bool says(const char *text, const char *word)
{
	const char *inner = text + (*text == '[');

	return !strncasecmp(inner, word, strlen(word)) &&
	       !strcmp(inner + strlen(word), inner == text ? "" : "]");
}

bool saved_read_trouble(struct saved_gpu *gpu, const char *text)
{
	struct nvl_device *dev = &gpu->dev;

	if (says(text, "GPU is lost")) {
		dev->state = NVL_DEVICE_STATE_LOST;
		nvl_text_set(dev->reason, "nvidia-smi says that the GPU is lost");
		return true;
	}
	if (!says(text, "GPU requires reset"))
		return false;
	if (nvl_text_is(dev->recovery_action, "", "none"))
		nvl_text_set(dev->recovery_action, nvl_recovery_name(NVL_RECOVERY_RESET).text);
	return true;
}

bool saved_read_error(struct saved_gpu *gpu, enum nvl_reading reading, const char *name,
		      const char *text)
{
	/* No check needs these, but a GPU that cannot answer for them is seldom well. */
	bool unneeded = reading == NVL_READING_IDENTITY || reading == NVL_READING_SENSORS;
	bool activity = reading == NVL_READING_ACTIVITY;

	if (says(text, NO_PERMISSION))
		nvl_gap_add(&gpu->dev, reading, NVL_GAP_REFUSED, unneeded || activity,
			    "%s: %s; run nvidia-smi as root", name, text);
	else if (saved_read_trouble(gpu, text) || says(text, "Unknown Error") ||
		 says(text, "ERR!") || says(text, "Timeout"))
		nvl_gap_add(&gpu->dev, reading, NVL_GAP_FAILED, activity, "%s: %s", name, text);
	else
		return false;
	return true;
}

static bool cannot_run(const char *line)
{
	return skip_prefix(line, "NVIDIA-SMI has failed") ||
	       skip_prefix(line, "Failed to initialize NVML") ||
	       skip_prefix(line, "No devices were found");
}

/* "... for GPU0000:C3:00.0: GPU is lost" or "... for GPU1: 0000:04:00.0: Unknown Error" */
bool saved_read_lost_gpu(struct saved_output *output, const char *line)
{
	const char *at = skip_prefix(line, NO_HANDLE), *rest;
	char pci[NVL_TEXT_SIZE] = "";
	int described = output->gpu;
	struct saved_gpu *gpu;
	s64 index = -1;

	if (!at || strncasecmp(at, "GPU", strlen("GPU")))
		return false;
	at += strlen("GPU");
	at += strspn(at, " ");
	rest = saved_read_pci(at, pci);
	/* A masked address may begin with digits too, but with four or more. */
	if (!rest && strspn(at, "0123456789") < 4 && saved_read_number(&at, &index))
		rest = saved_read_pci(at + strspn(at, ": "), pci) ?: at;
	if (!rest || strstr(rest, NO_PERMISSION)) {
		nvl_error_set(&output->problem, "lacks a GPU that nvidia-smi could not open (%s)",
			      line);
		return true;
	}

	gpu = saved_output_add_gpu(output, index);
	output->gpu = described;
	if (!gpu)
		return true;
	gpu->dev.state = NVL_DEVICE_STATE_LOST;
	nvl_text_set(gpu->dev.pci, pci);
	nvl_text_setf(gpu->dev.reason, "nvidia-smi cannot open it%s", rest);
	return true;
}

static bool failure_starts(const char *line)
{
	return cannot_run(line) || skip_prefix(line, NO_HANDLE "GPU") ||
	       skip_prefix(line, NO_HANDLE "gpu");
}

static bool failure_read(struct saved_output *output, char *line)
{
	if (!cannot_run(line))
		return saved_read_lost_gpu(output, line);
	output->sample.failure = output->sample.failure ?: xstrdup(nvl_textf("%s", line).text);
	return true;
}

const struct saved_format saved_failure_format = { failure_starts, 0, failure_read };
