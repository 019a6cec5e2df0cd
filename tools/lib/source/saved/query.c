// SPDX-License-Identifier: GPL-2.0
/* nvidia-smi -q as text: headings, and under them lines of "name : value". */
#include <ctype.h>

#include "source/saved/format.h"

struct query {
	char heading[48];
	bool has_title;
	bool has_fabric; /* the GPU being described has had its section */
};

static bool is_title(const char *line)
{
	return *line == '=' && skip_prefix(line + strspn(line, "="), "NVSMI LOG");
}

/* "GPU 00000009:01:00.0" */
static bool read_gpu_heading(const char *line, char pci[NVL_TEXT_SIZE])
{
	const char *at = skip_prefix(line, "GPU ");

	at = at ? saved_read_pci(at, pci) : NULL;
	return at && !*at;
}

static bool is_fabric(const char *line)
{
	return *line == 'F' && !strcmp(line, "Fabric");
}

static bool is_remapping(const char *line)
{
	return *line == 'R' && !strcmp(line, "Remapped Rows");
}

static bool is_reasons(const char *line)
{
	return *line == 'C' && nvl_text_is(line, "Clocks Event Reasons", "Clocks Throttle Reasons");
}

static bool is_recovery(const char *line)
{
	return skip_prefix(line, "GPU Recovery Action ") && strchr(line, ':');
}

static bool is_timestamp(const char *line)
{
	const char *at = skip_prefix(line, "Timestamp ");

	return at && at[strspn(at, " \t")] == ':';
}

/* People often paste only what grep found, and a chat may eat the title. */
static bool query_starts(const char *line)
{
	char pci[NVL_TEXT_SIZE];

	return is_title(line) || read_gpu_heading(line, pci) || is_fabric(line) ||
	       is_remapping(line) || is_reasons(line) || is_recovery(line) || is_timestamp(line) ||
	       skip_prefix(line, "Attached GPUs ");
}

static struct saved_gpu *next_gpu(struct saved_output *output)
{
	struct saved_gpu *gpu = saved_output_add_gpu(output, -1);
	struct query *query = output->state;

	query->has_fabric = false;
	if (gpu)
		gpu->parts = PART_QUERY;
	return gpu;
}

static bool is_described(const struct saved_sample *sample, const char *pci)
{
	return find_gpu(gpu, sample, gpu->parts && (!pci || !strcmp(gpu->dev.pci, pci)));
}

static bool read_gpu(struct saved_output *output, const char *pci)
{
	struct saved_gpu *gpu;

	if (is_described(&output->sample, pci))
		return false;
	gpu = next_gpu(output);
	if (gpu)
		nvl_text_set(gpu->dev.pci, pci);
	return true;
}

static void read_value(struct saved_output *output, char *line, char *colon)
{
	struct saved_gpu *gpu = saved_output_gpu(output);
	struct query *query = output->state;
	bool recovery = is_recovery(line), state;

	*colon = '\0';
	line = nvl_text_trim(line);
	state = is_fabric(query->heading) && !strcmp(line, "State");
	/* In what grep found, only a repeat shows that the next GPU has begun. */
	if ((state && (!gpu || query->has_fabric)) ||
	    (recovery && (!gpu || (!gpu->dev.pci[0] && gpu->dev.recovery_action[0]))))
		next_gpu(output);
	query->has_fabric |= state;
	saved_query_store(output, false, query->heading, line, colon + 1);
}

static bool query_read(struct saved_output *output, char *line)
{
	struct query *query = output->state;
	char *colon = strchr(line, ':'), pci[NVL_TEXT_SIZE];
	const struct saved_gpu *gpu;

	if (is_title(line) || is_timestamp(line)) {
		if (is_described(&output->sample, NULL) || (is_title(line) && query->has_title))
			return false;
		query->has_title = true;
	}
	if (read_gpu_heading(line, pci)) {
		query->heading[0] = '\0';
		return read_gpu(output, pci);
	}
	/* A line of a log, with its time. */
	if (!isalpha((u8)*line) || (colon && isdigit((u8)colon[1])))
		return is_title(line);
	gpu = saved_output_gpu(output);
	if ((is_remapping(line) && !gpu) ||
	    (is_reasons(line) && (!gpu || (!gpu->dev.pci[0] && gpu->reasons_read))))
		next_gpu(output);
	if (colon)
		read_value(output, line, colon);
	else
		nvl_text_set(query->heading, line);
	return true;
}

const struct saved_format saved_query_format = { query_starts, sizeof(struct query), query_read,
						 saved_query_end };
