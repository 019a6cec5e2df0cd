/* SPDX-License-Identifier: GPL-2.0 */
/* What the fuzz targets share. A target is one file beside this, with its seeds in seeds/NAME/. */
#ifndef NVL_TESTS_FUZZ_H
#define NVL_TESTS_FUZZ_H

#include <stdio.h>

#include "health/health.h"
#include "net/http.h"
#include "source/source.h"

struct fuzz_target {
	const char *name;
	/* @input is the target's to change, and has a terminator after its @size bytes. */
	void (*run)(char *input, size_t size);
	bool json_lines; /* lines that are JSON are also mutated value by value */
};

#define FUZZ_TARGET(target)                                   \
	static const struct fuzz_target *const target##_entry \
		__attribute__((used, section("fuzz_targets"))) = &(target)

/* A broken promise ends the run as a crash does, so that libFuzzer keeps the input. */
void fuzz_fail(const char *fmt, ...) __printf(1, 2) __attribute__((noreturn));

/* The path of a file in this run's own folder, valid until the next call of either. */
const char *fuzz_path(const char *name);
const char *fuzz_file(const char *name, const void *data, size_t size);

/* mutate.c. Returns the new size, or 0 if the line that @seed picks is not JSON. */
size_t fuzz_mutate_json(u8 *data, size_t size, size_t max_size, unsigned int seed);

/* check.c. A refusal says why, on one line that is safe for a terminal. */
void fuzz_check_error(const struct nvl_error *err);
/* Write the verdict in every form, and free it. */
void fuzz_check_health(struct nvl_health *health);
/* Judge the snapshot, write it in every form, and read its JSON back. */
void fuzz_check_snapshot(const struct nvl_snapshot *snap);

/*
 * http.c, which stands in for the HTTP client. Open the source that --@option chooses, read it
 * @reads times and check each snapshot. @serve gives each reply's body, or NULL for a 404.
 */
typedef const char *fuzz_server(const struct nvl_http_request *request, void *context);
void fuzz_remote_source(const char *option, int reads, fuzz_server *serve, void *context);
/* For a target that makes its own requests. */
void fuzz_serve(fuzz_server *serve, void *context);

#endif
