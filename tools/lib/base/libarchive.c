// SPDX-License-Identifier: GPL-2.0
#include "base/libarchive.h"

struct nvl_libarchive libarchive;

int nvl_libarchive_load(struct nvl_error *err)
{
	static const char *const names[] = { NVL_LIBARCHIVE_FUNCTIONS(NVL_DYNAMIC_NAME) NULL };

	return nvl_dynamic_load("libarchive.so.13", names, &libarchive, err);
}

struct archive *nvl_libarchive_reader(void)
{
	struct archive *archive = libarchive.archive_read_new();

	if (!archive)
		abort();
	libarchive.archive_read_support_filter_gzip(archive);
	libarchive.archive_read_support_filter_bzip2(archive);
	libarchive.archive_read_support_filter_xz(archive);
	libarchive.archive_read_support_filter_zstd(archive);
	libarchive.archive_read_support_format_tar(archive);
	libarchive.archive_read_support_format_zip(archive);
	libarchive.archive_read_support_format_raw(archive);
	libarchive.archive_read_support_format_empty(archive);
	return archive;
}
