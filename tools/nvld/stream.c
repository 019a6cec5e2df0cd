// SPDX-License-Identifier: GPL-2.0
/*
 * A worker encodes each sample and queues it for every reader. The server's thread sends the
 * queues, and suspends a connection whose queue is empty. The sampler only signals an eventfd, so
 * no reader can delay it, and a reader whose queue is full misses samples.
 */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/worker.h"
#include "format/update.h"
#include "query.h"
#include "stream.h"

#define MAX_QUEUED_LINES 4
/* Left alone, the kernel would buffer megabytes for each stalled reader. */
#define SOCKET_BUFFER_BYTES (128 << 10)
#define BLOCK_BYTES 4096
#define MIN_HEARTBEAT_MS 100LL
#define MAX_HEARTBEAT_MS (3600 * MSEC_PER_SEC)
/* While a sample is late, look this often for the host to have turned stale. */
#define LATE_CHECK_MS 500

struct line {
	unsigned int refs;
	size_t len;
	char *text;
	u64 blank; /* its sample's columns that are wholly unknown */
};

struct reader {
	LIST_ENTRY(reader) link;
	struct stream *stream;
	struct MHD_Connection *connection;
	struct client *client;
	int fd;
	enum nvl_json_detail detail;
	s64 window_ms;
	s64 heartbeat_ms; /* or 0 */
	bool suspended;
	bool ended;

	struct line *queue[MAX_QUEUED_LINES];
	size_t nr_queued;
	size_t offset; /* into the first line */
	s64 queued_ms; /* when the last line was added */
	u64 reads; /* of the source, at the last sample that was queued */
	struct nvl_short_text base; /* of that sample */
	u64 blank; /* of its line */
};

/* The latest sample for all readers of one kind. Each line is encoded when first needed. */
struct encoding {
	enum nvl_json_detail detail;
	s64 window_ms;
	struct nvl_snapshot *snap;
	u64 reads;
	s64 clock_ms;
	struct nvl_short_text base;
	struct line *snapshot_line;
	struct line *update_line;
	u64 update_follows; /* the "blank" of the readers that it was written for */
};

struct stream {
	struct nvl_worker worker;
	const struct view *view;
	struct clients *clients;
	int sample_fd; /* -1 until the first reader comes */

	/* Under the worker's lock, as are the readers and their lines. */
	LIST_HEAD(, reader) readers;
	bool stopped;
	u64 reads;
	s64 check_ms; /* when to look at the host although no read has ended */
};

#define for_each_reader(item, stream)                                    \
	for (struct reader *item = LIST_FIRST(&(stream)->readers); item; \
	     item = LIST_NEXT(item, link))

/* Finishes the object that is open in @out. */
static struct line *line_new(struct nvl_buffer *out, s64 clock_ms, const char *base)
{
	struct line *line = xzalloc(sizeof(*line));

	nvl_buffer_key(out, "monotonic_ms");
	nvl_buffer_add_u64(out, clock_ms);
	line->text = nvl_json_finish_line(out, base);
	line->len = strlen(line->text);
	line->refs = 1;
	return line;
}

static void line_put(struct line *line)
{
	if (!line || --line->refs)
		return;
	free(line->text);
	free(line);
}

static void resume(struct reader *reader)
{
	if (reader->suspended)
		MHD_resume_connection(reader->connection);
	reader->suspended = false;
}

static void enqueue(struct reader *reader, struct line *line)
{
	line->refs++;
	reader->queue[reader->nr_queued++] = line;
	reader->queued_ms = nvl_monotonic_ms();
	resume(reader);
}

static void encoding_init(struct encoding *encoding, const struct view *view,
			  const struct reader *reader)
{
	*encoding = (struct encoding){ reader->detail, reader->window_ms };
	/* Try again if a read ends in between, or that sample would be sent twice. */
	do {
		nvl_snapshot_free(encoding->snap);
		encoding->reads = nvl_sampler_wait(view->sampler, 0, 0);
		encoding->snap = view_snapshot(view, reader->window_ms);
	} while (encoding->reads != nvl_sampler_wait(view->sampler, 0, 0));
	encoding->clock_ms = nvl_monotonic_ms();
	encoding->base = nvl_base_digest(encoding->snap, reader->detail);
}

static void encoding_free(struct encoding *encoding)
{
	nvl_snapshot_free(encoding->snap);
	line_put(encoding->snapshot_line);
	line_put(encoding->update_line);
}

static struct line *snapshot_line(struct encoding *sample)
{
	struct nvl_buffer out = {};

	if (!sample->snapshot_line) {
		u64 blank = nvl_update_write(&out, sample->snap, sample->detail, 0);

		out.len = 0;
		nvl_json_write_snapshot(&out, sample->snap, sample->detail);
		sample->snapshot_line = line_new(&out, sample->clock_ms, sample->base.text);
		sample->snapshot_line->blank = blank;
	}
	return sample->snapshot_line;
}

/* Only a reader that missed a sample may need another line than its neighbours. */
static struct line *update_line(struct encoding *sample, const struct reader *reader)
{
	struct nvl_buffer out = {};
	u64 blank;

	if (sample->update_line && sample->update_follows == reader->blank)
		return sample->update_line;
	line_put(sample->update_line);
	blank = nvl_update_write(&out, sample->snap, sample->detail, reader->blank);
	sample->update_line = line_new(&out, sample->clock_ms, sample->base.text);
	sample->update_line->blank = blank;
	sample->update_follows = reader->blank;
	return sample->update_line;
}

static void enqueue_sample(struct reader *reader, struct encoding *sample)
{
	bool same_base = !strcmp(reader->base.text, sample->base.text);
	struct line *line;

	if (same_base && reader->reads == sample->reads)
		return;
	line = same_base ? update_line(sample, reader) : snapshot_line(sample);
	enqueue(reader, line);
	reader->reads = sample->reads;
	reader->base = sample->base;
	reader->blank = line->blank;
}

static bool same_kind(const struct reader *reader, enum nvl_json_detail detail, s64 window_ms)
{
	return reader->detail == detail && reader->window_ms == window_ms;
}

/* Readers of one kind are neighbours in the list. */
static void publish(struct stream *stream)
{
	struct encoding sample = {};

	for_each_reader(reader, stream) {
		if (reader->nr_queued == MAX_QUEUED_LINES)
			continue;
		if (!sample.snap || !same_kind(reader, sample.detail, sample.window_ms)) {
			encoding_free(&sample);
			encoding_init(&sample, stream->view, reader);
		}
		enqueue_sample(reader, &sample);
	}
	encoding_free(&sample);
}

/* Returns when the next may be due, if that is before @next_ms. */
static s64 send_heartbeats(struct stream *stream, s64 now_ms, s64 next_ms)
{
	for_each_reader(reader, stream) {
		if (!reader->heartbeat_ms)
			continue;
		if (reader->nr_queued) {
			reader->queued_ms = now_ms;
		} else if (now_ms >= reader->queued_ms + reader->heartbeat_ms) {
			struct nvl_buffer out = {};
			struct line *line;

			nvl_buffer_add(&out, "{");
			line = line_new(&out, now_ms, NULL);
			enqueue(reader, line);
			line_put(line);
		}
		next_ms = min(next_ms, reader->queued_ms + reader->heartbeat_ms);
	}
	return next_ms;
}

static s64 stream_work(struct nvl_worker *worker)
{
	struct stream *stream = container_of(worker, struct stream, worker);
	struct pollfd wait = { stream->sample_fd, POLLIN };
	s64 now_ms = nvl_monotonic_ms(), next_ms;
	eventfd_t count;
	bool idle;
	u64 reads;

	eventfd_read(stream->sample_fd, &count);
	reads = nvl_sampler_wait(stream->view->sampler, 0, 0);

	pthread_mutex_lock(&worker->lock);
	if (reads != stream->reads || now_ms >= stream->check_ms) {
		stream->check_ms = now_ms + LATE_CHECK_MS +
				   (reads != stream->reads ? stream->view->interval_ms : 0);
		stream->reads = reads;
		publish(stream);
	}
	next_ms = send_heartbeats(stream, nvl_monotonic_ms(), stream->check_ms);
	idle = LIST_EMPTY(&stream->readers);
	pthread_mutex_unlock(&worker->lock);

	if (idle || worker->stopping)
		return NVL_WORKER_NEVER;
	poll(&wait, 1, (int)min(max(next_ms - nvl_monotonic_ms(), 0LL), MAX_HEARTBEAT_MS));
	return 0;
}

static void stream_interrupt(struct nvl_worker *worker)
{
	eventfd_write(container_of(worker, struct stream, worker)->sample_fd, 1);
}

static const struct nvl_worker_ops stream_ops = {
	.work = stream_work,
	.interrupt = stream_interrupt,
};

static size_t copy_queued(struct reader *reader, char *buf, size_t size)
{
	struct line *line = reader->queue[0];
	size_t len = min(size, line->len - reader->offset);

	memcpy(buf, line->text + reader->offset, len);
	reader->offset += len;
	if (reader->offset == line->len) {
		reader->offset = 0;
		memmove(reader->queue, reader->queue + 1,
			--reader->nr_queued * sizeof(*reader->queue));
		line_put(line);
		clients_served(reader->stream->clients, reader->client);
	}
	return len;
}

static ssize_t reader_read(void *context, uint64_t position, char *buf, size_t size)
{
	struct reader *reader = context;
	struct stream *stream = reader->stream;
	ssize_t len = 0;

	pthread_mutex_lock(&stream->worker.lock);
	if (reader->nr_queued) {
		len = (ssize_t)copy_queued(reader, buf, size);
	} else if (reader->ended || stream->stopped) {
		len = MHD_CONTENT_READER_END_OF_STREAM;
	} else {
		reader->suspended = true;
		MHD_suspend_connection(reader->connection);
	}
	pthread_mutex_unlock(&stream->worker.lock);
	return len;
}

static void reader_free(void *context)
{
	struct reader *reader = context;

	pthread_mutex_lock(&reader->stream->worker.lock);
	LIST_REMOVE(reader, link);
	array_for_each(line, reader->queue, reader->nr_queued)
		line_put(*line);
	pthread_mutex_unlock(&reader->stream->worker.lock);
	free(reader);
}

static void insert_reader(struct stream *stream, struct reader *reader)
{
	for_each_reader(other, stream) {
		if (same_kind(other, reader->detail, reader->window_ms)) {
			LIST_INSERT_AFTER(other, reader, link);
			return;
		}
	}
	LIST_INSERT_HEAD(&stream->readers, reader, link);
}

/* With the lock held, so that the worker is not started while stream_stop() stops it. */
static bool start_worker(struct stream *stream)
{
	if (stream->stopped)
		return false;
	if (stream->sample_fd >= 0)
		return true;
	stream->sample_fd = nvl_sampler_subscribe(stream->view->sampler);
	if (stream->sample_fd < 0)
		return false;
	nvl_worker_start(&stream->worker);
	return true;
}

/* Its first line is the latest sample. NULL if the stream cannot be served. */
static struct reader *reader_add(struct stream *stream, struct MHD_Connection *connection,
				 const struct query *query, s64 heartbeat_ms)
{
	struct reader *reader = NULL;
	struct encoding sample;

	pthread_mutex_lock(&stream->worker.lock);
	if (start_worker(stream)) {
		reader = xzalloc(sizeof(*reader));
		*reader = (struct reader){
			.stream = stream,
			.connection = connection,
			.client = connection_client(connection),
			.fd = connection_fd(connection),
			.detail = query->detail,
			.window_ms = query->window_ms,
			.heartbeat_ms = heartbeat_ms ? max(heartbeat_ms, MIN_HEARTBEAT_MS) : 0,
			.reads = UINT64_MAX,
		};
		nvl_text_set(reader->base.text, query->base ?: "");
		insert_reader(stream, reader);
		encoding_init(&sample, stream->view, reader);
		enqueue_sample(reader, &sample);
		encoding_free(&sample);
	}
	pthread_mutex_unlock(&stream->worker.lock);
	return reader;
}

enum MHD_Result stream_serve(struct stream *stream, struct MHD_Connection *connection)
{
	const int buffer_bytes = SOCKET_BUFFER_BYTES;
	struct MHD_Response *response;
	enum MHD_Result result;
	struct reader *reader;
	s64 heartbeat_ms = 0;
	struct query query;
	const char *mistake = query_parse(&query, connection);

	if (!query_duration(connection, "heartbeat", MAX_HEARTBEAT_MS, &heartbeat_ms))
		mistake = "heartbeat must be a number of seconds, 0 or more";
	if (mistake)
		return reply_line(connection, MHD_HTTP_BAD_REQUEST, mistake);
	reader = reader_add(stream, connection, &query, heartbeat_ms);
	if (!reader)
		return reply_line(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
				  "nvld is stopping or has too many open files");
	nvl_worker_wake(&stream->worker);
	setsockopt(reader->fd, SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof(buffer_bytes));

	response = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, reader_read,
						     reader, reader_free);
	if (!response) {
		reader_free(reader);
		return MHD_NO;
	}
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "application/x-ndjson");
	MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
	/* Asks a gateway such as nginx to pass each line on at once. */
	MHD_add_response_header(response, "X-Accel-Buffering", "no");
	result = MHD_queue_response(connection, MHD_HTTP_OK, response);
	MHD_destroy_response(response);
	return result;
}

void stream_reap(struct stream *stream)
{
	pthread_mutex_lock(&stream->worker.lock);
	for_each_reader(reader, stream) {
		struct pollfd socket = { reader->fd, POLLRDHUP };

		if (reader->suspended && poll(&socket, 1, 0) > 0) {
			reader->ended = true;
			resume(reader);
		}
	}
	pthread_mutex_unlock(&stream->worker.lock);
}

struct stream *stream_new(const struct view *view, struct clients *clients)
{
	struct stream *stream = xzalloc(sizeof(*stream));

	nvl_worker_init(&stream->worker, &stream_ops);
	stream->view = view;
	stream->clients = clients;
	stream->sample_fd = -1;
	return stream;
}

void stream_stop(struct stream *stream)
{
	pthread_mutex_lock(&stream->worker.lock);
	stream->stopped = true;
	for_each_reader(reader, stream)
		resume(reader);
	pthread_mutex_unlock(&stream->worker.lock);
	nvl_worker_stop(&stream->worker, NVL_WORKER_NEVER);
}

void stream_free(struct stream *stream)
{
	if (stream->sample_fd >= 0)
		nvl_sampler_unsubscribe(stream->view->sampler, stream->sample_fd);
	free(stream);
}
