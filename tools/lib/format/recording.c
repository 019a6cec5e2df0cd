// SPDX-License-Identifier: GPL-2.0
#include "format/recording.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "format/delta.h"
#include "format/json.h"
#include "model/rates.h"

#define FORMAT_NAME "nvlfabric-recording"
#define KEY_INTERVAL_MS 30000
#define KEY_INTERVAL_FRAMES 100
/* A match in a list of random digits costs more than the digits do, so only long ones are taken. */
#define SHORTEST_MATCH 7

struct nvl_encoder {
	ZSTD_CCtx *zstd;
	struct nvl_snapshot *last;
	struct json_object *document; /* of the last line; NULL when a key is due */
	s64 time_ms;
	s64 key_time_ms;
	unsigned int frames_since_key;
	void *frame;
};

struct nvl_decoder {
	ZSTD_DCtx *zstd;
	char *line;
	size_t line_size;
	struct json_object *document;
	struct nvl_snapshot *snap; /* of the document, or NULL if nobody asked */
};

/* Counters that move on every link in every sample. Written each time, they would triple a file. */
static bool held_until_key(const char *key)
{
	const struct nvl_counter_info *info = nvl_counter_by_name(key);

	return info && info->class != NVL_COUNTER_ERROR && !(NVL_BYTE_COUNTERS >> info->id & 1);
}

/* Nodes seldom change places, so the search is rare. */
static const struct nvl_node *same_node(const struct nvl_snapshot *before,
					const struct nvl_snapshot *now, const struct nvl_node *node)
{
	size_t place = node - now->nodes;

	if (place < before->nr_nodes && !strcmp(before->nodes[place].name, node->name))
		return &before->nodes[place];
	return nvl_node_find(before, node->name);
}

static void derive_rates(const struct nvl_snapshot *before, struct nvl_snapshot *now)
{
	nvl_for_each_node(node, now) {
		const struct nvl_node *old_node = same_node(before, now, node);

		nvl_for_each_device(dev, node) {
			const struct nvl_device *old = nvl_device_find(old_node, dev->name);

			if (old)
				nvl_rates_between(old, dev);
		}
	}
}

static double three_digits(double value)
{
	double unit = value >= 1000 ? pow(10, floor(log10(value)) - 2) : 1;

	return round(value / unit) * unit;
}

/* Leave out the rates that the reader can work out, and shorten those that are only averages. */
static void thin_out(const struct nvl_snapshot *before, const struct nvl_snapshot *full,
		     struct nvl_snapshot *thin)
{
	nvl_for_each_node(node, thin) {
		nvl_for_each_device(dev, node) {
			nvl_for_each_port(port, dev) {
				port->tx_bytes_per_sec = NAN;
				port->rx_bytes_per_sec = NAN;
			}
		}
	}
	if (before)
		derive_rates(before, thin);

	nvl_for_each_node(node, thin) {
		nvl_for_each_device(dev, node) {
			const struct nvl_port *given =
				full->nodes[node - thin->nodes].devices[dev - node->devices].ports;

			nvl_for_each_port(port, dev) {
				struct nvl_recent *recent = &port->recent;

				port->tx_bytes_per_sec = isnan(port->tx_bytes_per_sec) ?
								 given->tx_bytes_per_sec :
								 NAN;
				port->rx_bytes_per_sec = isnan(port->rx_bytes_per_sec) ?
								 given->rx_bytes_per_sec :
								 NAN;
				recent->tx_bytes_per_sec = three_digits(recent->tx_bytes_per_sec);
				recent->rx_bytes_per_sec = three_digits(recent->rx_bytes_per_sec);
				given++;
			}
		}
	}
}

struct nvl_encoder *nvl_encoder_new(void)
{
	struct nvl_encoder *encoder = xzalloc(sizeof(*encoder));

	encoder->zstd = ZSTD_createCCtx();
	ZSTD_CCtx_setParameter(encoder->zstd, ZSTD_c_checksumFlag, 1);
	ZSTD_CCtx_setParameter(encoder->zstd, ZSTD_c_compressionLevel, 1);
	ZSTD_CCtx_setParameter(encoder->zstd, ZSTD_c_minMatch, SHORTEST_MATCH);
	return encoder;
}

void nvl_encoder_restart(struct nvl_encoder *encoder)
{
	json_object_put(encoder->document);
	encoder->document = NULL;
}

void nvl_encoder_free(struct nvl_encoder *encoder)
{
	nvl_encoder_restart(encoder);
	nvl_snapshot_free(encoder->last);
	ZSTD_freeCCtx(encoder->zstd);
	free(encoder->frame);
	free(encoder);
}

static struct nvl_frame compress_line(struct nvl_encoder *encoder, struct json_object *object)
{
	char *line = xasprintf("%s\n", nvl_json_text(object));
	size_t len = strlen(line), size = ZSTD_compressBound(len);

	encoder->frame = xrealloc(encoder->frame, size, 1);
	size = ZSTD_compress2(encoder->zstd, encoder->frame, size, line, len);
	if (ZSTD_isError(size)) {
		/* With room for the bound, only memory can be lacking. */
		nvl_log("cannot compress: %s", ZSTD_getErrorName(size));
		abort();
	}
	free(line);
	return (struct nvl_frame){ encoder->frame, size };
}

/* Times must rise, so when the wall clock is set back they go on by the monotonic one. */
static s64 next_time(const struct nvl_encoder *encoder, const struct nvl_snapshot *snap)
{
	if (!encoder->last || snap->time_ms > encoder->time_ms)
		return max(snap->time_ms, 0LL);
	return encoder->time_ms + max(snap->clock_ms - encoder->last->clock_ms, 1LL);
}

struct nvl_frame nvl_encode(struct nvl_encoder *encoder, const struct nvl_snapshot *snap)
{
	struct json_object *line = json_object_new_object(), *document;
	struct nvl_snapshot *thin = nvl_snapshot_copy(snap);
	s64 time_ms = next_time(encoder, snap);
	bool key = !encoder->document || time_ms - encoder->key_time_ms >= KEY_INTERVAL_MS ||
		   ++encoder->frames_since_key >= KEY_INTERVAL_FRAMES;
	struct nvl_frame frame;

	thin_out(key ? NULL : encoder->last, snap, thin);
	document = nvl_json_from_snapshot(thin, NVL_JSON_FULL);

	nvl_json_add_s64(line, "time_ms", time_ms);
	if (key) {
		nvl_json_add_s64(line, "version", NVL_RECORDING_VERSION);
		nvl_json_add_text(line, "format", FORMAT_NAME);
		nvl_json_add(line, "snapshot", json_object_get(document));
		encoder->key_time_ms = time_ms;
		encoder->frames_since_key = 0;
	} else {
		nvl_json_add_s64(line, "after_ms", encoder->time_ms);
		if (nvl_snapshot_simulated(snap))
			nvl_json_add(line, "simulated", json_object_new_boolean(true));
		nvl_json_add(line, "diff",
			     nvl_delta_make(encoder->document, document, held_until_key));
	}
	frame = compress_line(encoder, line);

	json_object_put(line);
	json_object_put(encoder->document);
	nvl_snapshot_free(encoder->last);
	encoder->document = document;
	encoder->last = thin;
	encoder->time_ms = time_ms;
	return frame;
}

int nvl_frame_check(struct nvl_frame frame, const struct nvl_snapshot *snap, struct nvl_error *err)
{
	size_t objects = snap->nr_nodes + snap->nr_summaries + snap->nr_problems;

	nvl_for_each_node(node, snap) {
		objects += node->nr_devices + node->nr_sensors + node->nr_events;
		nvl_for_each_device(dev, node)
			objects += dev->nr_ports + dev->nr_processes;
	}
	if (objects <= NVL_JSON_MAX_OBJECTS &&
	    ZSTD_getFrameContentSize(frame.data, frame.size) <= NVL_RECORDING_MAX_LINE)
		return 0;
	return nvl_fail(
		err, EFBIG,
		"a sample is past the limit of %d objects or %d MiB: record fewer hosts in one file",
		NVL_JSON_MAX_OBJECTS, NVL_RECORDING_MAX_LINE >> 20);
}

struct nvl_decoder *nvl_decoder_new(void)
{
	struct nvl_decoder *decoder = xzalloc(sizeof(*decoder));

	decoder->zstd = ZSTD_createDCtx();
	return decoder;
}

void nvl_decoder_free(struct nvl_decoder *decoder)
{
	ZSTD_freeDCtx(decoder->zstd);
	json_object_put(decoder->document);
	nvl_snapshot_free(decoder->snap);
	free(decoder->line);
	free(decoder);
}

static int expand(struct nvl_decoder *decoder, struct nvl_frame frame, struct nvl_error *err)
{
	u64 size = ZSTD_getFrameContentSize(frame.data, frame.size);

	/* zstd's codes for "unknown" and "error" are the two largest numbers. */
	if (size > NVL_RECORDING_MAX_LINE)
		return nvl_fail(err, EBADMSG, "a frame with no size, or past the limit of %d MiB",
				NVL_RECORDING_MAX_LINE >> 20);
	decoder->line = xrealloc(decoder->line, size + 1, 1);
	size = ZSTD_decompressDCtx(decoder->zstd, decoder->line, size, frame.data, frame.size);
	if (ZSTD_isError(size))
		return nvl_fail(err, EBADMSG, "%s", ZSTD_getErrorName(size));
	decoder->line[size] = '\0';
	decoder->line_size = size;
	return 0;
}

/* Read "@prefix123" at *@text and step past it. */
static bool take_number(const char **text, const char *prefix, s64 *value)
{
	const char *digits;
	size_t len;

	if (strncmp(*text, prefix, strlen(prefix)))
		return false;
	digits = *text + strlen(prefix);
	len = strspn(digits, "0123456789");
	if (!len || len > 15)
		return false;
	*value = strtoll(digits, NULL, 10);
	*text = digits + len;
	return true;
}

int nvl_decoder_peek(struct nvl_decoder *decoder, struct nvl_frame frame,
		     struct nvl_frame_head *head, struct nvl_error *err)
{
	int ret = expand(decoder, frame, err);
	const char *text = decoder->line;
	s64 version;

	if (ret)
		return ret;
	head->after_ms = NVL_UNKNOWN;
	if (!take_number(&text, "{\"time_ms\":", &head->time_ms))
		return nvl_fail(err, EBADMSG, "not a line of a recording");
	if (take_number(&text, ",\"after_ms\":", &head->after_ms))
		return 0;
	if (!take_number(&text, ",\"version\":", &version))
		return nvl_fail(err, EBADMSG, "not a line of a recording");
	if (version > NVL_RECORDING_VERSION)
		return nvl_fail(
			err, EPROTO,
			"recording format %lld is newer than this program's %d: upgrade nvlfabric",
			version, NVL_RECORDING_VERSION);
	return 0;
}

static int take_line(struct nvl_decoder *decoder, struct json_object *line, struct nvl_error *err)
{
	struct json_object *whole = json_object_object_get(line, "snapshot");

	if (whole) {
		json_object_put(decoder->document);
		decoder->document = json_object_get(whole);
		nvl_snapshot_free(decoder->snap);
		decoder->snap = NULL;
		return 0;
	}
	if (!decoder->document ||
	    !nvl_delta_apply(decoder->document, json_object_object_get(line, "diff")))
		return nvl_fail(err, EBADMSG, "a difference that does not fit the line before it");
	return 0;
}

int nvl_decode(struct nvl_decoder *decoder, struct nvl_frame frame,
	       const struct nvl_snapshot **snap, struct nvl_error *err)
{
	struct nvl_snapshot *next = NULL;
	struct json_object *line = NULL;
	int ret = expand(decoder, frame, err);

	if (!ret)
		ret = nvl_json_parse(decoder->line, decoder->line_size, &line, err);
	if (!ret)
		ret = take_line(decoder, line, err);
	json_object_put(line);
	if (!ret && snap)
		ret = nvl_json_to_snapshot(decoder->document, &next, err);
	if (next && decoder->snap)
		derive_rates(decoder->snap, next);
	if (ret) {
		json_object_put(decoder->document);
		decoder->document = NULL;
	}
	nvl_snapshot_free(decoder->snap);
	decoder->snap = next;
	if (snap)
		*snap = next;
	return ret;
}
