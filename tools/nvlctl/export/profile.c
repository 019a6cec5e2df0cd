// SPDX-License-Identifier: GPL-2.0
#include "profile.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/libarchive.h"
#include "format/json.h"

#define BLOCK_BYTES 65536
/* Of one event or other member. json-c takes up to a hundred times that to hold it. */
#define MAX_VALUE_BYTES (16 << 20)
#define MAX_TIME_US 4e15 /* in 2096, so that two such times fit in nanoseconds */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct reader {
	const char *path;
	int fd;
	struct archive *archive;
	struct json_tokener *tokener;
	struct nvl_error *err;
	int error; /* the first */
	s64 block_offset;
	size_t pos;
	size_t len;
	char block[BLOCK_BYTES];
};

struct span {
	double first_us;
	double last_us;
};

static bool fail(struct reader *reader, int code, const char *why)
{
	if (!reader->error)
		reader->error = nvl_fail(reader->err, code, "%s: %s", reader->path, why);
	return false;
}

static bool fail_damaged(struct reader *reader)
{
	const char *why = libarchive.archive_error_string(reader->archive);

	return fail(reader, EBADMSG,
		    nvl_textf("is damaged or cut short (%s)", why ?: "no data").text);
}

static s64 offset_of(const struct reader *reader)
{
	return reader->block_offset + (s64)reader->pos;
}

/* False at the end, and after an error. */
static bool fill(struct reader *reader)
{
	ssize_t len;

	if (reader->error || reader->pos < reader->len)
		return !reader->error;
	len = libarchive.archive_read_data(reader->archive, reader->block, BLOCK_BYTES);
	if (len < 0)
		return fail_damaged(reader);
	reader->block_offset += (s64)reader->len;
	reader->pos = 0;
	reader->len = len;
	return len;
}

static struct reader *reader_open(const char *path, struct nvl_error *err)
{
	struct reader *reader = xzalloc(sizeof(*reader));
	struct archive_entry *entry;
	struct nvl_error why;
	struct stat info;

	reader->path = path;
	reader->err = err;
	reader->tokener = json_tokener_new();
	reader->fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (reader->fd < 0 || fstat(reader->fd, &info))
		fail(reader, EIO, strerror(errno));
	else if (!S_ISREG(info.st_mode))
		fail(reader, EIO, "is not a regular file, and a trace is read twice");
	else if (!info.st_size)
		fail(reader, EBADMSG, "is empty");
	else if (nvl_libarchive_load(&why))
		fail(reader, ELIBACC, why.text);
	if (reader->error)
		return reader;
	reader->archive = nvl_libarchive_reader();
	if (libarchive.archive_read_open_fd(reader->archive, reader->fd, BLOCK_BYTES) ||
	    libarchive.archive_read_next_header(reader->archive, &entry))
		fail_damaged(reader);
	else if (libarchive.archive_format(reader->archive) != ARCHIVE_FORMAT_RAW)
		fail(reader, EBADMSG, "is an archive: unpack it, and name one trace");
	else if (fill(reader) && reader->len >= 3 && !memcmp(reader->block, BYTE_ORDER_MARK, 3))
		reader->pos = 3;
	else if (reader->len >= 2 && memchr(reader->block, '\0', min(reader->len, 4UL)))
		fail(reader, EBADMSG, "is binary or UTF-16: give the JSON that the profiler wrote");
	return reader;
}

static int reader_close(struct reader *reader)
{
	int ret = reader->error;

	if (reader->archive)
		libarchive.archive_read_free(reader->archive);
	if (reader->fd >= 0)
		close(reader->fd);
	json_tokener_free(reader->tokener);
	free(reader);
	return ret;
}

static bool fail_syntax(struct reader *reader, const char *what)
{
	if (!fill(reader))
		return fail(reader, EBADMSG, "is cut short; the profiler may not have finished it");
	return fail(
		reader, EBADMSG,
		nvl_textf("is not a Chrome trace: %s at byte %lld", what, offset_of(reader)).text);
}

/* Take @mark if it comes next. */
static bool take(struct reader *reader, char mark)
{
	while (fill(reader) && isspace((u8)reader->block[reader->pos]))
		reader->pos++;
	if (!fill(reader) || reader->block[reader->pos] != mark)
		return false;
	reader->pos++;
	return true;
}

static bool expect(struct reader *reader, char mark)
{
	return take(reader, mark) || fail_syntax(reader, nvl_textf("no \"%c\"", mark).text);
}

/* NULL for JSON's null, and after an error. */
static struct json_object *read_value(struct reader *reader)
{
	enum json_tokener_error status = json_tokener_continue;
	struct json_object *value = NULL;
	s64 start = offset_of(reader);

	json_tokener_reset(reader->tokener);
	while (status == json_tokener_continue && fill(reader)) {
		value = json_tokener_parse_ex(reader->tokener, reader->block + reader->pos,
					      (int)(reader->len - reader->pos));
		status = json_tokener_get_error(reader->tokener);
		reader->pos += json_tokener_get_parse_end(reader->tokener);
		if (offset_of(reader) - start > MAX_VALUE_BYTES)
			fail(reader, EFBIG, "has an event or member past the limit of 16 MiB");
	}
	if (status != json_tokener_success)
		fail_syntax(reader, json_tokener_error_desc(status));
	return value;
}

static void add_event(struct span *span, struct json_object *event)
{
	const char *phase = json_object_get_string(json_object_object_get(event, "ph"));
	double start_us = json_object_get_double(json_object_object_get(event, "ts"));
	double end_us = start_us + json_object_get_double(json_object_object_get(event, "dur"));

	/* Names of processes have no time, and a kernel that CUPTI could not time has 0. */
	if (!phase || !strcmp(phase, "M") || !(start_us > 0 && end_us < MAX_TIME_US) ||
	    end_us < start_us)
		return;
	span->first_us = fmin(span->first_us, start_us);
	span->last_us = fmax(span->last_us, end_us);
}

static void scan_events(struct reader *reader, struct profile *profile, struct span *span)
{
	if (!expect(reader, '['))
		return;
	profile->events_offset = offset_of(reader);
	if (take(reader, ']'))
		return;
	do {
		struct json_object *event = read_value(reader);

		if (json_object_is_type(event, json_type_object))
			add_event(span, event);
		json_object_put(event);
	} while (take(reader, ','));
	expect(reader, ']');
}

/* Some versions of PyTorch write the base time before the events, and some after. */
static void scan_members(struct reader *reader, struct profile *profile, struct span *span)
{
	if (!expect(reader, '{') || take(reader, '}'))
		return;
	do {
		struct json_object *key = read_value(reader), *value = NULL;
		const char *name = json_object_get_string(key) ?: "";

		expect(reader, ':');
		if (!strcmp(name, "traceEvents"))
			scan_events(reader, profile, span);
		else
			value = read_value(reader);
		if (!strcmp(name, "baseTimeNanoseconds"))
			profile->base_ns = json_object_get_int64(value);
		json_object_put(key);
		json_object_put(value);
	} while (take(reader, ','));
	expect(reader, '}');
}

int profile_scan(struct profile *profile, const char *path, struct nvl_error *err)
{
	struct reader *reader = reader_open(path, err);
	struct span span = { NAN, NAN };

	*profile = (struct profile){ .path = path };
	scan_members(reader, profile, &span);
	if (!profile->events_offset)
		fail(reader, EBADMSG, "is not a Chrome trace: it has no \"traceEvents\"");
	else if (isnan(span.first_us))
		fail(reader, EBADMSG, "has no event with a time");
	else if (profile->base_ns < 0 || profile->base_ns > (s64)MAX_TIME_US * 1000)
		fail(reader, EBADMSG, "has a \"baseTimeNanoseconds\" that is out of range");
	if (!reader->error) {
		profile->first_ms = (profile->base_ns + (s64)span.first_us * 1000) / NSEC_PER_MSEC;
		profile->last_ms =
			(profile->base_ns + (s64)span.last_us * 1000) / NSEC_PER_MSEC + 1;
	}
	return reader_close(reader);
}

int profile_copy(const struct profile *profile, s64 from, s64 to, FILE *out, struct nvl_error *err)
{
	struct reader *reader = reader_open(profile->path, err);

	while (offset_of(reader) < to && !ferror(out) && fill(reader)) {
		s64 offset = offset_of(reader);
		size_t len =
			min((s64)(reader->len - reader->pos), (offset < from ? from : to) - offset);

		if (offset >= from)
			fwrite(reader->block + reader->pos, 1, len, out);
		reader->pos += len;
	}
	return reader_close(reader);
}
