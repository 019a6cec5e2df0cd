// SPDX-License-Identifier: GPL-2.0
/*
 * nvidia-smi nvlink and c2c. Every option prints "GPU n: model (UUID: ...)" and under it lines of
 * "Link n: ...", so each GPU's block is read as one output, and its lines show what was asked.
 */
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "model/driver.h"
#include "source/saved/format.h"

#define KIB 1024
#define COUNTER(name) NVLFABRIC_A_COUNTER_##name
#define CLEAN_BER "15e-255"

struct block {
	bool started;
	bool surely_smi; /* other programs print "GPU 0: ..." too */
	bool has_speed;
	bool in_firmware; /* below the heading "Firmware Version:" */
	s64 link; /* of the last line; some layouts give it once, above its counters */
};

/* clang-format off */
static const struct counter_name {
	const char *name;
	unsigned int id; /* 0 for a sum of others */
} counter_names[] = {
	{ "Replay Errors",			COUNTER(REPLAY_ERRORS) },
	{ "Recovery Errors",			COUNTER(LINK_RECOVERIES) },
	{ "CRC Errors",				COUNTER(CRC_ERRORS) },
	{ "CRC FLIT Errors",			COUNTER(CRC_ERRORS) },
	{ "CRC Data Errors",			COUNTER(CRC_DATA_ERRORS) },
	{ "ECC Errors",				COUNTER(ECC_ERRORS) },
	/* From NVLink 5. */
	{ "Tx packets",				COUNTER(TX_PACKETS) },
	{ "Rx packets",				COUNTER(RX_PACKETS) },
	{ "Tx bytes",				COUNTER(TX_BYTES) },
	{ "Rx bytes",				COUNTER(RX_BYTES) },
	{ "Malformed packet Errors",		COUNTER(MALFORMED_PACKETS) },
	{ "Buffer overrun Errors",		COUNTER(BUFFER_OVERRUNS) },
	{ "Rx Errors",				COUNTER(RX_ERRORS) },
	{ "Rx remote Errors",			COUNTER(RX_REMOTE_ERRORS) },
	{ "Rx General Errors",			COUNTER(RX_GENERAL_ERRORS) },
	{ "Local link integrity Errors",	COUNTER(LINK_INTEGRITY_ERRORS) },
	{ "Tx discards",			COUNTER(TX_DISCARDS) },
	{ "Link recovery successful events",	COUNTER(LINK_RECOVERIES) },
	{ "Link recovery failed events",	COUNTER(LINK_RECOVERY_FAILURES) },
	{ "Total link recovery events" },
	{ "Effective Errors",			COUNTER(EFFECTIVE_ERRORS) },
	{ "Symbol Errors",			COUNTER(SYMBOL_ERRORS) },
	{ "Raw Errors Lane 0",			COUNTER(RAW_ERRORS_LANE0) },
	{ "Raw Errors Lane 1",			COUNTER(RAW_ERRORS_LANE1) },
	{ "PLR Xmit Retry Blocks",		COUNTER(PLR_RETRY_BLOCKS) },
};
/* clang-format on */

/* "GPU 3: " */
static const char *read_heading(const char *line, s64 *index)
{
	const char *at = skip_prefix(line, "GPU ");

	return at && saved_read_number(&at, index) ? skip_prefix(at, ": ") : NULL;
}

static bool links_starts(const char *line)
{
	s64 index;

	return read_heading(line, &index);
}

static void start_block(struct saved_output *output, s64 index, const char *model)
{
	struct saved_gpu *gpu = saved_output_add_gpu(output, index);
	const char *uuid = strstr(model, "(UUID: ");
	struct block *block = output->state;

	*block = (struct block){ true, uuid || skip_prefix(model, "NVIDIA "), .link = NVL_UNKNOWN };
	block->surely_smi |= output->unfinished && skip_prefix("NVIDIA ", model);
	if (!gpu || (output->unfinished && !uuid))
		return;
	nvl_text_setf(gpu->dev.model, "%.*s", uuid ? (int)(uuid - model) : NVL_TEXT_SIZE, model);
	nvl_text_trim(gpu->dev.model);
	if (uuid) {
		uuid += strlen("(UUID: ");
		saved_gpu_set_uuid(gpu, uuid, strcspn(uuid, ")"));
	}
}

/* An integer and, if @unit is given, that unit after it. */
static bool read_count(const char *text, const char *unit, u64 *count)
{
	char *end;

	errno = 0;
	*count = strtoull(text, &end, 10);
	return !errno && strspn(text, "0123456789") && !strcmp(end + strspn(end, " \t"), unit);
}

/* "15e-255", which stands for none; another ratio; or NVML's packed word, which some drivers print. */
static double read_ber(const char *text, bool unfinished)
{
	double ratio;
	u64 packed;

	if (!strcmp(text, CLEAN_BER))
		return 0;
	if (unfinished && skip_prefix(CLEAN_BER, text))
		return NAN;
	if (read_count(text, "", &packed))
		return unfinished ? NAN : nvl_ber_unpack(packed);
	return nvl_parse_double(text, &ratio) && ratio >= 0 && ratio <= 1 ? ratio : NAN;
}

static double *ber_of(struct nvl_port *port, const char *name)
{
	if (!strcasecmp(name, "Effective BER"))
		return &port->effective_ber;
	if (!strcasecmp(name, "Symbol BER"))
		return &port->symbol_ber;
	return strcasecmp(name, "Raw BER Total") && strcasecmp(name, "Raw BER") ? NULL :
										  &port->raw_ber;
}

/* "Data Tx" or "Raw Rx" */
static bool read_throughput(struct saved_gpu *gpu, struct nvl_port *port, const char *name,
			    const char *value)
{
	const char *payload = skip_prefix(name, "Data ");
	const char *direction = payload ?: skip_prefix(name, "Raw ");
	u64 count;

	if (!direction || !nvl_text_is(direction, "Tx", "Rx"))
		return false;
	gpu->parts |= payload ? PART_PAYLOAD : PART_WIRE;
	if (saved_read_error(gpu, NVL_READING_TRAFFIC, name, value) ||
	    !read_count(value, "KiB", &count) || count > UINT64_MAX / KIB)
		return true;
	nvl_counter_set(nvl_counters_edit(&port->counters),
			*direction == 'T' ? COUNTER(TX_BYTES) : COUNTER(RX_BYTES), count * KIB);
	port->traffic_basis = payload ? NVL_TRAFFIC_BASIS_PAYLOAD : NVL_TRAFFIC_BASIS_WIRE;
	return true;
}

/* False if we do not know the name. */
static bool find_counter(const char *name, unsigned int *id)
{
	const char *at = skip_prefix(name, "FEC Errors - ");
	s64 bin;

	if (at && saved_read_number(&at, &bin) && bin <= COUNTER(FEC_BIN15) - COUNTER(FEC_BIN0)) {
		*id = COUNTER(FEC_BIN0) + bin;
		return true;
	}
	array_for_each(row, counter_names, ARRAY_SIZE(counter_names)) {
		if (!strcasecmp(row->name, name)) {
			*id = row->id;
			return true;
		}
	}
	return false;
}

static void read_counter(struct saved_output *output, struct nvl_port *port, const char *name,
			 const char *value)
{
	struct saved_gpu *gpu = saved_output_gpu(output);
	double *ber = ber_of(port, name);
	unsigned int id = 0;
	u64 count = 0;
	bool counted = read_count(value, "", &count);
	bool known = ber || find_counter(name, &id);

	if (read_throughput(gpu, port, name, value))
		return;
	if (known)
		gpu->parts |= PART_ERRORS;
	if (known && saved_read_error(gpu, ber ? NVL_READING_BER : NVL_READING_ERROR_COUNTERS,
				      nvl_textf("Link %lld: %s", port->index, name).text, value))
		return;
	if (ber)
		*ber = read_ber(value, output->unfinished);
	else if (id && counted)
		nvl_counter_set(nvl_counters_edit(&port->counters), id, count);
	if (counted && (id == COUNTER(TX_BYTES) || id == COUNTER(RX_BYTES)))
		port->traffic_basis = NVL_TRAFFIC_BASIS_WIRE;

	if (known ? (ber ? isnan(*ber) : !counted) && strcmp(value, "N/A") && !output->unfinished :
		    count && strcasestr(name, "error"))
		saved_gpu_unclear(gpu, "Link %lld: %s: %s", port->index, name, value);
}

/* "00000000:C5:00.0: Link 46". A switch that is not on the host's bus has F for every digit. */
static void read_remote(struct saved_gpu *gpu, struct nvl_port *port, const char *text)
{
	const char *at = saved_read_pci(text, port->peer.name);

	gpu->parts |= PART_REMOTES;
	if (skip_prefix(port->peer.name, "ffffffff")) {
		port->peer = (struct nvl_peer){ NVL_DEVICE_TYPE_SWITCH, "", NVL_UNKNOWN, true };
		return;
	}
	at = at ? skip_prefix(at, ": Link ") : NULL;
	if (at)
		saved_read_number(&at, &port->peer.port);
}

/* "26.562 GB/s" or "<inactive>" */
static void read_state(struct saved_output *output, struct nvl_port *port, char *text)
{
	char *unit = strstr(text, "GB/s");
	struct block *block = output->state;
	double speed;

	if (strcasestr(text, "inactive"))
		port->state = NVL_PORT_STATE_DOWN;
	else if (strcasestr(text, "disabled"))
		port->state = NVL_PORT_STATE_DISABLED;
	else if (strcasestr(text, "sleep"))
		port->state = NVL_PORT_STATE_SLEEP;
	if (!unit) {
		saved_read_trouble(saved_output_gpu(output), text);
		if (!port->state && !output->unfinished)
			saved_gpu_unclear(saved_output_gpu(output), "Link %lld: %s", port->index,
					  text);
		return;
	}
	*unit = '\0';
	if (!nvl_parse_double(nvl_text_trim(text), &speed) || speed < 0 || speed > 1e6)
		return;
	block->has_speed = true;
	port->state = port->state ?: NVL_PORT_STATE_UP;
	if (nvl_port_working(port))
		port->line_rate_bytes_per_sec = round(speed * 1000) * 1e6;
}

static void read_link(struct saved_output *output, enum nvl_port_kind kind, char *text)
{
	struct saved_gpu *gpu = saved_output_gpu(output);
	struct block *block = output->state;
	struct nvl_port *port = saved_gpu_port(gpu, kind, block->link);
	const char *remote = skip_prefix(text, "Remote Device ");
	char *colon = strrchr(text, ':');

	block->surely_smi = true;
	if (!port) {
		nvl_error_set(&output->problem, "is past the limit of %d ports a GPU",
			      NVL_MAX_PORTS);
	} else if (remote) {
		read_remote(gpu, port, remote);
	} else if (colon) {
		*colon = '\0';
		read_counter(output, port, nvl_text_trim(text), nvl_text_trim(colon + 1));
	} else if (*text) {
		read_state(output, port, text);
	}
}

/* What stands in place of a GPU's links. Drivers spell it NVLink, Nvlink, inActive or inactive. */
static bool read_notice(struct saved_output *output, const char *line)
{
	struct saved_gpu *gpu = saved_output_gpu(output);

	if (strcasestr(line, "all links are inactive"))
		gpu->all_inactive = true;
	else if (strcasestr(line, "not supported for Devices in MIG mode"))
		gpu->dev.state = NVL_DEVICE_STATE_MIG;
	else if (strcasestr(line, "does not have or support NVLink"))
		gpu->no_nvlink = true;
	else if (skip_prefix(line, "NVML:") && !strcasestr(line, "not supported"))
		saved_gpu_unclear(gpu, "%s", line);
	else
		return false;
	((struct block *)output->state)->surely_smi = true;
	return true;
}

/* The lines of --info: "NVLE: disabled", "Firmware Version:", and then "NETIR UPHY: 7:0:0". */
static bool read_info(struct saved_output *output, char *line)
{
	struct saved_gpu *gpu = saved_output_gpu(output);
	struct block *block = output->state;
	size_t name_len = strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ ");
	const char *version = skip_prefix(line + name_len, ": ");

	if (skip_prefix(line, "NVLE: ") || skip_prefix(line, "Firmware Version:")) {
		block->in_firmware = !strcmp(line, "Firmware Version:");
		gpu->parts |= PART_INFO;
		return true;
	}
	if (!block->in_firmware || !name_len || !version || version[strspn(version, "0123456789:")])
		return false;
	line[name_len] = '\0';
	nvl_firmware_add(&gpu->dev, line, version);
	return true;
}

/* "...", "[...]" or the one character, where someone has cut lines out. */
static bool is_ellipsis(const char *line)
{
	return (strstr(line, "..") || strstr(line, "…")) && !line[strspn(line, ".…[]()<> ")];
}

static bool names_counter(const char *line)
{
	char name[NVL_TEXT_SIZE];
	unsigned int id;

	nvl_text_setf(name, "%.*s", (int)strcspn(line, ":"), line);
	return strchr(line, ':') && (find_counter(name, &id) || strstr(name, " BER"));
}

static bool links_read(struct saved_output *output, char *line)
{
	const char *c2c = skip_prefix(line, "C2C Link ");
	const char *at = c2c ?: skip_prefix(line, "Link ");
	struct block *block = output->state;
	const char *model;
	s64 index;

	model = read_heading(line, &index);
	if (model && !block->started) {
		start_block(output, index, model);
		return true;
	}
	if (model || !saved_output_gpu(output))
		return false;

	saved_output_gpu(output)->before_ellipsis |= is_ellipsis(line);
	if (at && saved_read_number(&at, &index) && *at == ':') {
		block->link = index;
		read_link(output, c2c ? NVL_PORT_KIND_C2C : NVL_PORT_KIND_NVLINK,
			  nvl_text_trim(line + (at + 1 - line)));
		return true;
	}
	if (block->link == NVL_UNKNOWN || !names_counter(line))
		return read_notice(output, line) || read_info(output, line);
	read_link(output, NVL_PORT_KIND_NVLINK, line);
	return true;
}

static void links_end(struct saved_output *output)
{
	struct saved_gpu *gpu = saved_output_gpu(output);
	const struct block *block = output->state;
	bool only_states;

	if (!gpu)
		return;
	if (!block->surely_smi) {
		saved_sample_clear(&output->sample);
		return;
	}
	only_states = !gpu->parts || block->has_speed;
	if (gpu->all_inactive || gpu->no_nvlink)
		gpu->parts |= PART_STATES;
	nvl_for_each_port(port, &gpu->dev)
		if (port->state && only_states)
			gpu->parts |= port->kind == NVL_PORT_KIND_C2C ? PART_C2C : PART_STATES;
}

const struct saved_format saved_links_format = { links_starts, sizeof(struct block), links_read,
						 links_end };
