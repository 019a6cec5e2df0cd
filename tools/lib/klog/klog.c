// SPDX-License-Identifier: GPL-2.0
#include "klog/klog.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "klog/lines.h"
#include "klog/origin.h"
#include "model/fields.h"

#define KMSG "/dev/kmsg"
/* The most that one call reads, and how much of an existing file counts as recent. */
#define MAX_READ (16L << 20)
#define SERVICE_BACKLOG (4L << 20)
/* As many control characters as the header of a compressed file or of a journal has. */
#define MANY_CONTROLS 4

struct nvl_klog {
	char *path;
	/* The kind of its messages; NVL_EVENT_UNKNOWN for the kernel's log. */
	enum nvl_event_kind service;
	bool is_file;
	bool is_device;
	struct nvl_gap failure; /* why it cannot be read now, if there is a reason */
	struct nvl_gap loss; /* of some lines */
	s64 loss_ms;
	s64 drained_ms; /* when it was last read, or NVL_UNKNOWN */
	s64 stopped_ms; /* when the run that this one resumes last read it, or 0 */
	s64 old_ms; /* the first read left out the lines from before this */
	off_t start; /* the offset at which reading began */
	off_t first_size; /* of the file at that time */
	/* Positions, or 0. */
	s64 skip_to; /* an earlier run has read the lines up to here */
	s64 old_to; /* the last line that was left out for its age */
	s64 read_to; /* how far this run had come when it went back for those */
	struct nvl_klog_cursor cursor;
	struct nvl_lines lines;
};

static int open_log(const char *path)
{
	return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
}

static s64 modified_ms(const struct stat *status)
{
	return status->st_mtim.tv_sec * MSEC_PER_SEC + status->st_mtim.tv_nsec / NSEC_PER_MSEC;
}

static struct nvl_klog *klog_new(const char *path, enum nvl_event_kind service)
{
	struct nvl_klog *klog = xzalloc(sizeof(*klog));

	klog->path = xstrdup(path);
	klog->service = service;
	klog->drained_ms = NVL_UNKNOWN;
	klog->lines.fd = -1;
	return klog;
}

static void start_reading(struct nvl_klog *klog, int fd, const struct stat *status, off_t backlog)
{
	klog->is_file = S_ISREG(status->st_mode);
	klog->is_device = S_ISCHR(status->st_mode);
	klog->lines.fd = fd;
	klog->first_size = status->st_size;
	if (klog->is_file && status->st_size > backlog)
		klog->start = lseek(fd, status->st_size - backlog, SEEK_SET);
}

/* A log that has been read before has failed; any other was never ours to read. */
static void set_failure(struct nvl_klog *klog, const char *why)
{
	klog->failure.cause = nvl_klog_is_open(klog) ? NVL_GAP_FAILED : NVL_GAP_REFUSED;
	nvl_text_setf(klog->failure.reason, "%s: %s", klog->path, why);
}

static void set_loss(struct nvl_klog *klog, s64 clock_ms, bool covered, const char *what)
{
	if (klog->loss.reason[0] && covered && !klog->loss.covered &&
	    clock_ms - klog->loss_ms <= NVL_HISTORY_MS)
		return;
	klog->loss = (struct nvl_gap){ .cause = NVL_GAP_FAILED, .covered = covered };
	nvl_text_setf(klog->loss.reason, "%s: %s", klog->path, what);
	klog->loss_ms = clock_ms;
}

/* The file that has the log's name now, or -1. */
static int open_named(struct nvl_klog *klog, struct stat *status)
{
	int fd = open_log(klog->path);

	if (fd < 0 && errno == EACCES)
		set_failure(klog, "Permission denied; let this user read it");
	else if (fd < 0 && errno != ENOENT)
		set_failure(klog, strerror(errno));
	if (fd < 0)
		return -1;
	if (fstat(fd, status) || !S_ISREG(status->st_mode))
		set_failure(klog, "it is not a file");
	else if (klog->service && status->st_mode & 0002)
		set_failure(klog, "any user can write to it; run chmod o-w on it");
	else
		return fd;
	close(fd);
	return -1;
}

struct nvl_klog *nvl_klog_for_service(const char *path, enum nvl_event_kind kind)
{
	return klog_new(path, kind);
}

void nvl_klog_attach(struct nvl_klog *klog)
{
	struct stat status;
	int fd;

	if (!klog || !klog->service || nvl_klog_is_open(klog))
		return;
	klog->failure.reason[0] = '\0';
	fd = open_named(klog, &status);
	if (fd >= 0)
		start_reading(klog, fd, &status, SERVICE_BACKLOG);
}

bool nvl_klog_is_open(const struct nvl_klog *klog)
{
	return klog && klog->lines.fd >= 0;
}

bool nvl_klog_find_gap(const struct nvl_klog *klog, struct nvl_gap *gap)
{
	if (!klog)
		return false;
	*gap = klog->failure;
	gap->covered = true;
	if (klog->loss.reason[0] && nvl_monotonic_ms() - klog->loss_ms <= NVL_HISTORY_MS)
		*gap = klog->loss;
	return gap->reason[0];
}

/* NULs are no sign: a crash or copytruncate leaves runs of them in a log. */
static bool looks_like_text(int fd)
{
	u8 start[512];
	ssize_t len = pread(fd, start, sizeof(start), 0), controls = 0;

	if (len >= 2 && (start[0] == 0xff || start[0] == 0xfe) && (start[0] ^ start[1]) == 1)
		return false; /* UTF-16 */
	for (ssize_t i = 0; i < len; i++)
		controls += start[i] && start[i] < ' ' && !isspace(start[i]) && start[i] != '\033';
	return controls < MANY_CONTROLS;
}

int nvl_klog_open(const struct nvl_args *args, struct nvl_klog **result, struct nvl_error *err)
{
	const char *named = nvl_arg(args, "kernel-log"), *path = named ?: KMSG;
	struct stat status;
	int fd;

	*result = NULL;
	if (!strcmp(path, "none"))
		return 0;
	fd = open_log(path);
	if (fd < 0 && !named) {
		const char *why = strerror(errno);

		*result = klog_new(path, NVL_EVENT_UNKNOWN);
		set_failure(*result,
			    nvl_textf("%s; run nvld, or run as root or with CAP_SYSLOG", why).text);
		nvl_error_set(err, "cannot read " KMSG ": %s; Xids come from NVML, without details",
			      why);
		return 1;
	}
	if (fd < 0)
		return nvl_fail(err, errno, "--kernel-log %s: %m", path);
	if (fstat(fd, &status) || S_ISDIR(status.st_mode)) {
		close(fd);
		return nvl_fail(err, EISDIR, "--kernel-log %s: name a file, not a folder", path);
	}

	*result = klog_new(path, NVL_EVENT_UNKNOWN);
	start_reading(*result, fd, &status, MAX_READ);
	return 0;
}

void nvl_klog_close(struct nvl_klog *klog)
{
	if (!klog)
		return;
	if (nvl_klog_is_open(klog))
		close(klog->lines.fd);
	free(klog->path);
	free(klog);
}

u64 nvl_klog_hash(u64 seed, const char *bytes, size_t len)
{
	u64 hash = 0xcbf29ce484222325 ^ seed;

	for (size_t i = 0; i < len; i++)
		hash = (hash ^ (u8)bytes[i]) * 0x100000001b3;
	return hash;
}

struct nvl_klog_cursor nvl_klog_cursor(const struct nvl_klog *klog)
{
	return klog->cursor;
}

/* Of the line last taken. A record of /dev/kmsg begins "priority,sequence,". 0 if it has none. */
static s64 position_of(const struct nvl_klog *klog, const char *text)
{
	const char *sequence = text + strspn(text, "0123456789");

	if (klog->is_file)
		return lseek(klog->lines.fd, 0, SEEK_CUR) -
		       (s64)(klog->lines.end - klog->lines.start);
	return *sequence == ',' ? min(strtoll(sequence + 1, NULL, 10), INT64_MAX - 1LL) + 1 : 0;
}

/* 0 for the kernel's own log. A line with no time stamp may recur in another file. */
static u64 check_of(const struct nvl_klog *klog, const struct nvl_log_line *line, const char *text)
{
	struct stat status = {};

	if (!klog->is_file)
		return 0;
	if (line->time == NVL_LOG_NO_TIME)
		fstat(klog->lines.fd, &status);
	return nvl_klog_hash(status.st_ino, text, strlen(text)) | 1;
}

/* A broken Xid comes out as a message of no kind. */
static bool read_line(const struct nvl_klog *klog, struct nvl_log_line *line, const char *text,
		      const struct nvl_log_clock *clock)
{
	enum nvl_log_content content;

	if (klog->service)
		return nvl_log_line_read(line, text, clock, klog->service) == NVL_LOG_MESSAGE &&
		       line->time == NVL_LOG_WALL && !line->quoted &&
		       (line->kind == klog->service || line->kind == NVL_EVENT_SXID);
	content = nvl_driver_line_read(line, text, clock, klog->is_device);
	if (content == NVL_LOG_BROKEN_XID)
		line->kind = NVL_EVENT_UNKNOWN;
	return content == NVL_LOG_MESSAGE || content == NVL_LOG_BROKEN_XID;
}

/* A saved file may lack its last newline. A writer in the middle of a line goes on at once. */
static bool has_ended(const struct nvl_klog *klog, const struct nvl_log_clock *clock)
{
	struct stat status;

	return klog->lines.start < klog->lines.end && klog->is_file &&
	       !fstat(klog->lines.fd, &status) && status.st_size == klog->first_size &&
	       clock->now_ms - modified_ms(&status) >= MSEC_PER_SEC;
}

/* The text of the next message, which is parsed into @line; or NULL. It reduces @bytes_left. */
static const char *next_message(struct nvl_klog *klog, struct nvl_log_line *line,
				const struct nvl_log_clock *clock, ssize_t *bytes_left)
{
	for (;;) {
		const char *text;
		ssize_t len;

		while ((text = nvl_lines_next(&klog->lines, false)))
			if (read_line(klog, line, text, clock))
				return text;
		len = *bytes_left < 0 ? 0 : nvl_lines_fill(&klog->lines);
		if (len == -EPIPE)
			set_loss(klog, nvl_monotonic_ms(), true,
				 "the kernel overwrote records before they were read");
		else if (len < 0 && len != -EAGAIN)
			set_failure(klog, strerror((int)-len));
		if (!len && *bytes_left >= 0 && has_ended(klog, clock)) {
			text = nvl_lines_next(&klog->lines, true);
			return text && read_line(klog, line, text, clock) ? text : NULL;
		}
		if (len <= 0 && len != -EPIPE)
			return NULL;
		*bytes_left -= max(len, 1L);
	}
}

/* Offset 0 of /dev/kmsg is its oldest record. A pipe stays where it is. */
static void seek_to(struct nvl_klog *klog, off_t offset)
{
	if (lseek(klog->lines.fd, offset, SEEK_SET) >= 0)
		klog->lines.start = klog->lines.end;
}

/* Where the cursor's line is now, or 0. In a log that was exported anew, a dated one may move. */
static s64 find_in_file(struct nvl_klog *klog, const struct nvl_klog_cursor *cursor)
{
	struct nvl_log_clock clock = nvl_log_clock_now();
	s64 offset = position_of(klog, ""), found = 0;
	ssize_t bytes_left = max(offset - klog->start, (s64)MAX_READ);
	struct nvl_log_line line;
	const char *text;

	seek_to(klog, klog->start);
	while (found != cursor->position && (text = next_message(klog, &line, &clock, &bytes_left)))
		if (check_of(klog, &line, text) == cursor->check &&
		    (line.time == NVL_LOG_WALL || position_of(klog, text) == cursor->position))
			found = position_of(klog, text);
	seek_to(klog, offset);
	return found;
}

s64 nvl_klog_resume(struct nvl_klog *klog, const struct nvl_klog_cursor *cursor, bool same_boot)
{
	if (!nvl_klog_is_open(klog))
		return 0;
	if (cursor->position > 0 && klog->is_file)
		klog->skip_to = find_in_file(klog, cursor);
	else if (cursor->position > 0 && same_boot && !cursor->check)
		klog->skip_to = cursor->position;
	if (klog->cursor.position < klog->skip_to)
		klog->cursor = (struct nvl_klog_cursor){ klog->skip_to, cursor->check };

	if (cursor->clock_ms && !klog->stopped_ms && klog->old_to > klog->skip_to) {
		klog->read_to = klog->cursor.position;
		seek_to(klog, klog->start);
	}
	klog->stopped_ms = cursor->clock_ms;
	return klog->skip_to;
}

static s64 message_age(const struct nvl_klog *klog, const struct nvl_log_line *line, s64 now_ms,
		       s64 wall_ms)
{
	struct stat status;
	s64 age = 0;

	if (line->time == NVL_LOG_WALL)
		age = wall_ms - line->time_ms;
	else if (line->time == NVL_LOG_UPTIME && !klog->is_file)
		age = now_ms - line->time_ms;
	else if (klog->is_file && !fstat(klog->lines.fd, &status))
		age = wall_ms - modified_ms(&status);
	return max(age, 0LL);
}

static void fill_event(struct nvl_event *event, const struct nvl_log_line *line, s64 time_ms)
{
	nvl_fields_init(nvl_event_fields, event);
	event->kind = line->kind;
	if (line->kind == NVL_EVENT_XID || line->kind == NVL_EVENT_SXID)
		event->code = line->xid.code;
	event->time_ms = time_ms;
	nvl_text_set(event->pci, line->pci);
	nvl_event_set_text(event, line->text);
	if (line->kind == NVL_EVENT_XID && line->xid.link >= 0)
		nvl_text_setf(event->port, "nvlink%d", line->xid.link);
}

static void read_messages(struct nvl_klog *klog, s64 now_ms,
			  void (*each)(const struct nvl_klog_message *message, void *arg),
			  void *arg)
{
	struct nvl_log_clock clock = nvl_log_clock_now();
	s64 oldest_ms = min(klog->stopped_ms ?: now_ms, now_ms) - NVL_HISTORY_MS;
	ssize_t bytes_left = MAX_READ;
	struct nvl_log_line line;
	const char *text;

	/* A service's file outlives a reboot, which ended whatever it says of the time before. */
	if (klog->service)
		oldest_ms = max(oldest_ms, 0LL);
	while ((text = next_message(klog, &line, &clock, &bytes_left))) {
		s64 position = position_of(klog, text);
		s64 age = message_age(klog, &line, now_ms, clock.now_ms);
		bool old = position && position <= klog->old_to;
		bool from_start = old || klog->drained_ms == NVL_UNKNOWN;
		struct nvl_klog_message message = { .position = position,
						    .from_start = from_start,
						    .from_device = klog->is_device };

		if (position && position <= max(klog->skip_to, old ? 0 : klog->read_to))
			continue;
		/* The log's clock drifts from ours, but a new line came after our last look. */
		if (!from_start)
			age = min(age, now_ms - klog->drained_ms);
		message.clock_ms = now_ms - age;
		if (message.clock_ms < oldest_ms) {
			if (!old) {
				klog->old_to = position;
				klog->old_ms = oldest_ms;
			}
			continue;
		}
		message.undated = klog->is_file && line.time != NVL_LOG_WALL && from_start;
		/* Dates need not rise, so the first read may have taken some of these lines. */
		if (old && !message.undated && message.clock_ms >= klog->old_ms)
			continue;
		if (position > (old ? klog->cursor.position : 0))
			klog->cursor =
				(struct nvl_klog_cursor){ position, check_of(klog, &line, text) };
		if (!line.kind) {
			set_loss(klog, message.clock_ms, false,
				 "it holds an Xid that is cut short");
			continue;
		}
		/* A later run knows a service's line again by its date. */
		fill_event(&message.event, &line,
			   klog->service ? line.time_ms : clock.now_ms - age);
		each(&message, arg);
	}
}

/* Returns whether the file was rotated or emptied, and is to be read from its start. */
static bool follow_rotation(struct nvl_klog *klog)
{
	struct stat held, named;
	int fd;

	if (!klog->is_file || fstat(klog->lines.fd, &held) || stat(klog->path, &named))
		return false;
	if (held.st_ino == named.st_ino && held.st_dev == named.st_dev) {
		if (held.st_size >= lseek(klog->lines.fd, 0, SEEK_CUR))
			return false;
		lseek(klog->lines.fd, 0, SEEK_SET);
	} else {
		fd = open_named(klog, &named);
		if (fd < 0)
			return false;
		close(klog->lines.fd);
		klog->lines.fd = fd;
	}
	klog->lines.start = klog->lines.end;
	klog->start = klog->skip_to = klog->old_to = klog->read_to = 0;
	return true;
}

void nvl_klog_read(struct nvl_klog *klog,
		   void (*each)(const struct nvl_klog_message *message, void *arg), void *arg)
{
	s64 now_ms = nvl_monotonic_ms();

	nvl_klog_attach(klog);
	if (!nvl_klog_is_open(klog))
		return;
	klog->failure.reason[0] = '\0';
	if (klog->is_file && !looks_like_text(klog->lines.fd))
		set_loss(klog, now_ms, false, "it is not plain text; give it to nvlctl explain");
	read_messages(klog, now_ms, each, arg);
	if (follow_rotation(klog))
		read_messages(klog, now_ms, each, arg);
	klog->drained_ms = now_ms;
}
