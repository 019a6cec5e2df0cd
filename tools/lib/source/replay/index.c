// SPDX-License-Identifier: GPL-2.0
#include "source/replay/index.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#define CHUNK_SIZE 16384
/* A file of something else is refused after this much, however large it is. */
#define LONGEST_SEARCH (16 << 20)

static const char frame_magic[4] = { 0x28, (char)0xb5, 0x2f, (char)0xfd };

struct scan {
	struct nvl_index *index;
	struct nvl_decoder *decoder;
	s64 end;
	u64 skipped;
	s64 first_bad_offset;
	struct nvl_error first_cause;
};

static struct nvl_frame read_at(struct nvl_index *index, s64 offset, size_t size)
{
	index->buffer = xrealloc(index->buffer, size, 1);
	return (struct nvl_frame){ index->buffer,
				   max(pread(index->fd, index->buffer, size, offset), 0) };
}

static int read_frame(struct nvl_index *index, s64 offset, struct nvl_frame *frame,
		      struct nvl_error *err)
{
	for (size_t wanted = CHUNK_SIZE;; wanted *= 4) {
		size_t size;

		*frame = read_at(index, offset, wanted);
		size = ZSTD_findFrameCompressedSize(frame->data, frame->size);
		if (!ZSTD_isError(size)) {
			frame->size = size;
			return 0;
		}
		if (ZSTD_getErrorCode(size) != ZSTD_error_srcSize_wrong)
			return nvl_fail(err, EBADMSG, "%s", ZSTD_getErrorName(size));
		if (frame->size < wanted || wanted > NVL_RECORDING_MAX_LINE)
			return nvl_fail(err, EBADMSG, "the frame is cut short");
	}
}

static s64 find_frame(struct scan *scan, s64 offset)
{
	for (; offset < scan->end; offset += CHUNK_SIZE - sizeof(frame_magic)) {
		struct nvl_frame chunk = read_at(scan->index, offset, CHUNK_SIZE);
		const char *found =
			memmem(chunk.data, chunk.size, frame_magic, sizeof(frame_magic));

		if (found)
			return offset + (found - (const char *)chunk.data);
		if (!scan->index->count && offset > LONGEST_SEARCH)
			break;
	}
	return scan->end;
}

static int add_frame(struct nvl_index *index, const struct nvl_frame_head *head, s64 offset,
		     size_t size, struct nvl_error *err)
{
	s64 last_ms = index->count ? index->entries[index->count - 1].time_ms : NVL_UNKNOWN;
	bool key = head->after_ms == NVL_UNKNOWN;

	index->end_ms = max(index->end_ms, head->time_ms);
	if (head->time_ms <= last_ms)
		return nvl_fail(err, EBADMSG, "its time goes back");
	if (!key && head->after_ms != last_ms)
		return nvl_fail(err, EBADMSG, "the frame before it is missing");
	*array_add(index->entries, index->count) =
		(struct nvl_index_entry){ head->time_ms, offset, size, key };
	return 0;
}

static int scan_frames(struct scan *scan, bool first_only, struct nvl_error *err)
{
	for (s64 offset = 0; offset < scan->end && !(first_only && scan->index->count);) {
		struct nvl_frame_head head;
		struct nvl_frame frame;
		bool sound;
		int ret = read_frame(scan->index, offset, &frame, err);

		if (!ret)
			ret = nvl_decoder_peek(scan->decoder, frame, &head, err);
		if (ret == -EPROTO)
			return ret;
		sound = !ret;
		if (sound)
			ret = add_frame(scan->index, &head, offset, frame.size, err);
		if (ret && !scan->skipped++) {
			scan->first_bad_offset = offset;
			scan->first_cause = *err;
		}
		/* A damaged frame's length cannot be trusted, so look for the next one's start. */
		offset = sound ? offset + (s64)frame.size : find_frame(scan, offset + 1);
	}
	return 0;
}

int nvl_index_build(struct nvl_index *index, const char *path, bool first_only,
		    struct nvl_decoder *decoder, struct nvl_error *err)
{
	struct scan scan = { index, decoder };
	struct stat info;
	int ret;

	*index = (struct nvl_index){ .fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) };
	if (index->fd < 0)
		return nvl_fail(err, EIO, "cannot open %s: %m", path);
	if (fstat(index->fd, &info) || !S_ISREG(info.st_mode)) {
		ret = nvl_fail(err, EIO, "not a file: save the recording to one first");
	} else {
		scan.end = info.st_size;
		ret = scan_frames(&scan, first_only, err);
	}
	if (!ret && !index->count)
		ret = nvl_fail(err, EBADMSG, "not a recording, or none of it is whole (%s)",
			       scan.end ? scan.first_cause.text : "it is empty");
	if (ret) {
		nvl_index_close(index);
		return nvl_fail(err, -ret, "%s: %s", path, err->text);
	}
	if (scan.skipped)
		nvl_error_set(&index->damage, "%s: skipped %llu frame%s, from byte %lld: %s", path,
			      scan.skipped, scan.skipped == 1 ? "" : "s", scan.first_bad_offset,
			      scan.first_cause.text);
	return 0;
}

struct nvl_frame nvl_index_frame(struct nvl_index *index, size_t place)
{
	return read_at(index, index->entries[place].offset, index->entries[place].size);
}

void nvl_index_drop(struct nvl_index *index, size_t place)
{
	size_t next = place + 1;

	while (next < index->count && !index->entries[next].key)
		next++;
	memmove(&index->entries[place], &index->entries[next],
		(index->count - next) * sizeof(*index->entries));
	index->count -= next - place;
}

void nvl_index_close(struct nvl_index *index)
{
	if (index->fd >= 0)
		close(index->fd);
	free(index->entries);
	free(index->buffer);
	*index = (struct nvl_index){ .fd = -1 };
}
