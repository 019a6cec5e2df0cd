/* SPDX-License-Identifier: GPL-2.0 */
/* libarchive, loaded on first use: for reading compressed files and archives. */
#ifndef NVL_BASE_LIBARCHIVE_H
#define NVL_BASE_LIBARCHIVE_H

#include <archive.h>
#include <archive_entry.h>

#include "base/dynamic.h"

#define NVL_LIBARCHIVE_FUNCTIONS(X)          \
	X(archive_read_new)                  \
	X(archive_read_free)                 \
	X(archive_read_support_filter_gzip)  \
	X(archive_read_support_filter_bzip2) \
	X(archive_read_support_filter_xz)    \
	X(archive_read_support_filter_zstd)  \
	X(archive_read_support_format_tar)   \
	X(archive_read_support_format_zip)   \
	X(archive_read_support_format_raw)   \
	X(archive_read_support_format_empty) \
	X(archive_read_open)                 \
	X(archive_read_open_fd)              \
	X(archive_read_next_header)          \
	X(archive_read_data)                 \
	X(archive_format)                    \
	X(archive_error_string)              \
	X(archive_entry_pathname)            \
	X(archive_entry_filetype)            \
	X(archive_entry_hardlink)            \
	X(archive_entry_mtime)

struct nvl_libarchive {
	NVL_LIBARCHIVE_FUNCTIONS(NVL_DYNAMIC_POINTER)
};

extern struct nvl_libarchive libarchive;

/* Call this before anything else here. */
int nvl_libarchive_load(struct nvl_error *err);
/* A reader, not yet open, of every format that we take. */
struct archive *nvl_libarchive_reader(void);

#endif
