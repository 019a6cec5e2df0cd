/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Recordings: a zstd frame for each sample, holding one line of JSON. A key line has a whole
 * snapshot, and a difference line what changed since the line before. This is the codec alone;
 * record/ writes files and source/replay/ reads them. Documentation/recordings.md is the format.
 */
#ifndef NVL_FORMAT_RECORDING_H
#define NVL_FORMAT_RECORDING_H

#include "base/error.h"
#include "model/snapshot.h"

#define NVL_RECORDING_VERSION 1
#define NVL_RECORDING_SUFFIX ".nvlrec"
/* Of one line, and so of its frame; also of a saved snapshot. A rack takes 2 to 3 MiB. */
#define NVL_RECORDING_MAX_LINE (128 << 20)

struct nvl_frame {
	const void *data;
	size_t size;
};

struct nvl_encoder;

struct nvl_encoder *nvl_encoder_new(void);
void nvl_encoder_free(struct nvl_encoder *encoder);
/* Make the next frame a key frame: at the start of a file, and after a frame was lost. */
void nvl_encoder_restart(struct nvl_encoder *encoder);
/* The frame is valid until the next call. */
struct nvl_frame nvl_encode(struct nvl_encoder *encoder, const struct nvl_snapshot *snap);
/* -EFBIG if @frame, just made from @snap, is past what a reader takes. */
int nvl_frame_check(struct nvl_frame frame, const struct nvl_snapshot *snap, struct nvl_error *err);

struct nvl_frame_head {
	s64 time_ms;
	s64 after_ms; /* the time of the line that it is a difference from; unknown for a key */
};

struct nvl_decoder;

struct nvl_decoder *nvl_decoder_new(void);
void nvl_decoder_free(struct nvl_decoder *decoder);
/* Check the frame's checksum and read its head, without decoding it. -EPROTO if it is too new. */
int nvl_decoder_peek(struct nvl_decoder *decoder, struct nvl_frame frame,
		     struct nvl_frame_head *head, struct nvl_error *err);
/*
 * Move on by one frame. With @snap, also yield its sample, which the decoder keeps until the next
 * call. A difference line's sample has rates only if the line before it yielded a sample too.
 */
int nvl_decode(struct nvl_decoder *decoder, struct nvl_frame frame,
	       const struct nvl_snapshot **snap, struct nvl_error *err);

#endif
