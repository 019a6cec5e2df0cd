// SPDX-License-Identifier: GPL-2.0
/* From paths to lines: folders, archives and compressed files, read as streams. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/libarchive.h"
#include "klog/lines.h"
#include "source/nvml/library.h"
#include "source/saved/encoding.h"
#include "source/saved/saved.h"
#include "source/saved/stream.h"

/* Of folders, and again of archives within archives. */
#define MAX_DEPTH 4
#define MAX_FILES 20000
/* A recording, snapshot or capture names its format within so many bytes. */
#define OUR_HEAD_BYTES 128

/* The reading of one operand. */
struct walk {
	struct saved_store *store;
	bool understood; /* anything at all */
	int first_error;
	struct nvl_error *err;
	struct nvl_lines lines;
};

struct input {
	const char *path;
	s64 changed;
	int depth;
};

/* An archive's member, as the input of another reader. */
struct member {
	struct archive *outer;
	char buffer[NVL_LINES_MAX];
};

struct memory {
	const char *text;
	size_t length;
};

static void fail(struct walk *walk, const char *path, int code, const char *message)
{
	saved_store_add_problem(walk->store, path, message);
	if (!walk->first_error)
		walk->first_error = nvl_fail(walk->err, code, "%s: %s", path, message);
}

static bool is_json_with(const char *start, const char *word)
{
	size_t len = strnlen(start, OUR_HEAD_BYTES);

	return memchr(start, '{', min(len, 8UL)) && memmem(start, len, word, strlen(word));
}

/* Fails if a text that begins so is not to be read line by line. */
static int check_start(const char *start, struct nvl_error *err)
{
	if (skip_prefix(start, "LPKSHHRH"))
		return nvl_fail(err, EBADMSG,
				"is a binary journal; pipe in journalctl --file FILE");
	if (is_json_with(start, "\"schema\""))
		return nvl_fail(err, EMEDIUMTYPE,
				"is a recording or a snapshot; name it, as a file, to --replay");
	if (is_json_with(start, NVML_CAPTURE_FORMAT))
		return nvl_fail(err, EBADMSG,
				"is a capture of NVML; if nvlctl selftest saved it, give the "
				"output of: jq -r '.selftest.nvidia_smi[].output' FILE");
	return 0;
}

static void scan_buffer(struct walk *walk, struct saved_scan *scan, bool at_end)
{
	struct nvl_lines *lines = &walk->lines;
	const char *quiet_end = NULL;

	while (!walk->store->full) {
		char *line;

		lines->start += saved_scan_skip(scan, lines->buffer + lines->start,
						lines->end - lines->start, &quiet_end);
		line = nvl_lines_next(lines, at_end);
		if (!line)
			return;
		saved_scan_line(scan, line, lines->unfinished);
	}
}

/* Fails if the text cannot be read to its end. */
static int scan_lines(struct walk *walk, struct saved_scan *scan, struct saved_decoder *decoder,
		      struct nvl_error *damage)
{
	struct nvl_lines *lines = &walk->lines;
	s64 before = walk->store->nr_lines;
	ssize_t len;
	int ret;

	lines->start = lines->end;
	do {
		len = saved_decoder_read(decoder, nvl_lines_space(lines), damage);
		nvl_lines_added(lines, max(len, 0));
		ret = walk->store->nr_lines == before ? check_start(lines->buffer, damage) : 0;
		if (ret)
			return ret;
		scan_buffer(walk, scan, len <= 0);
	} while (len > 0 && !walk->store->full);
	return len < 0 ? -EBADMSG : 0;
}

/* A bug report has dumps of many kinds, and its logs are in sections of their own. */
static bool has_report(const struct saved_store *store, size_t first_sample)
{
	return array_find(sample, store->samples + first_sample, store->nr_samples - first_sample,
			  (*sample)->is_report);
}

static void read_text(struct walk *walk, const struct input *input, saved_text_reader *read,
		      void *from)
{
	struct saved_store *store = walk->store;
	struct saved_scan *scan =
		saved_scan_new(store, saved_store_add_file(store, input->path, input->changed));
	s64 lines_before = store->nr_lines;
	struct nvl_error damage, problem;
	size_t samples_before = store->nr_samples;
	struct saved_decoder decoder = { read, from };
	int ret = scan_lines(walk, scan, &decoder, &damage);
	bool understood = saved_scan_end(scan, &problem);

	saved_decoder_clear(&decoder);
	walk->understood |= understood;
	if (ret)
		fail(walk, input->path, -ret, damage.text);
	else if (problem.text[0])
		fail(walk, input->path, EBADMSG, problem.text);
	else if (decoder.binary && understood && !has_report(store, samples_before))
		fail(walk, input->path, EBADMSG,
		     "has binary content or NUL bytes, which may hide messages; give each log as a file of its own, or journalctl -k");
	else if (store->nr_lines == lines_before)
		fail(walk, input->path, ENOMSG, "is empty");
	else if (!understood)
		fail(walk, input->path, ENOMSG,
		     "does not look like a kernel log or saved output; give " NVL_SAVED_ACCEPTED);
}

static void describe_damage(struct archive *archive, struct nvl_error *err)
{
	nvl_error_set(err, "is damaged or cut short (%s)",
		      libarchive.archive_error_string(archive) ?: "cannot be read to its end");
}

static ssize_t read_entry(void *from, char *buffer, struct nvl_error *err)
{
	ssize_t len = libarchive.archive_read_data(from, buffer, NVL_LINES_MAX);

	if (len < 0)
		describe_damage(from, err);
	return len;
}

static ssize_t read_memory(void *from, char *buffer, struct nvl_error *err)
{
	struct memory *memory = from;
	size_t len = min(memory->length, (size_t)NVL_LINES_MAX);

	memcpy(buffer, memory->text, len);
	memory->text += len;
	memory->length -= len;
	return (ssize_t)len;
}

static la_ssize_t read_member(struct archive *inner, void *data, const void **buffer)
{
	struct member *member = data;

	*buffer = member->buffer;
	return libarchive.archive_read_data(member->outer, member->buffer, sizeof(member->buffer));
}

/* Any other file that cannot be read rules out a pass: it may be a host's only one. */
static bool is_packaging(const char *path)
{
	static const char *const patterns[] = { ".*",	 "README*",  "*.md",
						"*SUMS", "*.sha256", "*.md5" };

	return array_find(pattern, patterns, ARRAY_SIZE(patterns),
			  !fnmatch(*pattern, basename(path), FNM_CASEFOLD));
}

static bool has_room(struct walk *walk, const char *path)
{
	if (walk->store->full)
		return false;
	if (walk->store->nr_files + walk->store->problems->nr_problems < MAX_FILES)
		return true;
	fail(walk, path, E2BIG, nvl_textf("is past the limit of %d files", MAX_FILES).text);
	walk->store->full = true;
	return false;
}

static void read_archive(struct walk *walk, const struct input *input, struct archive *archive,
			 int status);

static void read_nested(struct walk *walk, const struct input *outer, struct archive *archive,
			struct archive_entry *entry)
{
	char *path =
		xasprintf("%s/%s", outer->path, libarchive.archive_entry_pathname(entry) ?: "?");
	struct input input = { path, libarchive.archive_entry_mtime(entry), outer->depth + 1 };
	struct member *member = xzalloc(sizeof(*member));

	member->outer = archive;
	if (input.depth > MAX_DEPTH) {
		fail(walk, path, E2BIG, "is in archives nested past the limit of 4");
	} else if (!is_packaging(path) && has_room(walk, path)) {
		struct archive *inner = nvl_libarchive_reader();

		read_archive(walk, &input, inner,
			     libarchive.archive_read_open(inner, member, NULL, read_member, NULL));
	}
	free(member);
	free(path);
}

/* Frees @archive, whose opening gave @status. To libarchive, a lone file is a "raw" archive. */
static void read_archive(struct walk *walk, const struct input *input, struct archive *archive,
			 int status)
{
	struct archive_entry *entry;
	struct nvl_error damage;
	size_t count = 0;

	while (status >= ARCHIVE_WARN && !walk->store->full) {
		status = libarchive.archive_read_next_header(archive, &entry);
		if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
			break;
		count++;
		if (libarchive.archive_format(archive) == ARCHIVE_FORMAT_RAW) {
			read_text(walk, input, read_entry, archive);
			break;
		}
		if (libarchive.archive_entry_filetype(entry) == AE_IFREG &&
		    !libarchive.archive_entry_hardlink(entry))
			read_nested(walk, input, archive, entry);
	}
	if (status < ARCHIVE_WARN || status == ARCHIVE_RETRY) {
		describe_damage(archive, &damage);
		fail(walk, input->path, EBADMSG, damage.text);
	} else if (!count) {
		fail(walk, input->path, ENOMSG, "is empty");
	}
	libarchive.archive_read_free(archive);
}

static void read_descriptor(struct walk *walk, const struct input *input, int fd)
{
	struct nvl_error why;
	struct archive *archive;
	int ret = nvl_libarchive_load(&why);

	if (ret) {
		fail(walk, input->path, -ret, why.text);
		return;
	}
	archive = nvl_libarchive_reader();
	read_archive(walk, input, archive,
		     libarchive.archive_read_open_fd(archive, fd, NVL_LINES_MAX));
}

static void read_path(struct walk *walk, const char *path, int depth);

static void read_folder(struct walk *walk, const char *folder, int depth)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, NULL, versionsort);

	if (count < 0) {
		fail(walk, folder, errno, strerror(errno));
		return;
	}
	array_for_each(entry, entries, count) {
		char *path = xasprintf("%s%s%s", folder,
				       folder[strlen(folder) - 1] == '/' ? "" : "/",
				       (*entry)->d_name);

		if (!is_packaging(path) && has_room(walk, path))
			read_path(walk, path, depth + 1);
		free(path);
		free(*entry);
	}
	free(entries);
}

static void read_path(struct walk *walk, const char *path, int depth)
{
	struct stat info;
	int fd;

	if (stat(path, &info)) {
		fail(walk, path, errno, strerror(errno));
	} else if (S_ISDIR(info.st_mode) && depth > MAX_DEPTH) {
		fail(walk, path, E2BIG, "is in folders nested past the limit of 4");
	} else if (S_ISDIR(info.st_mode)) {
		read_folder(walk, path, depth);
	} else if (S_ISREG(info.st_mode) || !depth) {
		/* A pipe in a folder would wait for a writer for ever; one that is named has one. */
		fd = open(path, O_RDONLY | O_CLOEXEC);
		if (fd < 0) {
			fail(walk, path, errno, strerror(errno));
			return;
		}
		read_descriptor(walk, &(struct input){ path, info.st_mtime }, fd);
		close(fd);
	}
}

static struct walk *start_walk(struct saved_store *store, struct nvl_error *err)
{
	struct walk *walk = xzalloc(sizeof(*walk));

	walk->store = store;
	walk->err = err;
	store->nr_operands++;
	return walk;
}

static int end_walk(struct walk *walk, const char *path)
{
	int ret;

	if (!walk->understood && !walk->first_error && !walk->store->full)
		fail(walk, path, ENOMSG, "holds no file to read; give " NVL_SAVED_ACCEPTED);
	ret = walk->understood ? 0 : walk->first_error;
	free(walk);
	return ret;
}

int saved_read_path(struct saved_store *store, const char *path, struct nvl_error *err)
{
	struct walk *walk = start_walk(store, err);
	bool piped = !strcmp(path, "-");

	if (piped)
		path = "standard input";
	if (has_room(walk, path) && piped)
		read_descriptor(walk, &(struct input){ path }, STDIN_FILENO);
	else if (!store->full)
		read_path(walk, path, 0);
	return end_walk(walk, path);
}

int saved_read_text(struct saved_store *store, const char *name, const char *text, size_t length,
		    struct nvl_error *err)
{
	struct walk *walk = start_walk(store, err);

	read_text(walk, &(struct input){ name }, read_memory, &(struct memory){ text, length });
	return end_walk(walk, name);
}
