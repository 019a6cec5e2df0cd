/* SPDX-License-Identifier: GPL-2.0 */
/* The record of a test, as JSON and as a file. */
#ifndef NVLCTL_ACCEPT_RECORD_H
#define NVLCTL_ACCEPT_RECORD_H

#include <json-c/json.h>

#include "base/args.h"
#include "burn_in.h"

struct record_file {
	char *path; /* "-" for standard output */
	int fd;
	bool rewritable; /* a regular file, which holds a partial record while the test runs */
};

/* record.c */
struct json_object *record_json(const struct burn_in *test);

/* record_file.c */
/* Create the file that --output names, or else one with a new name in this folder. */
int record_open(struct record_file *file, const struct nvl_args *args, struct nvl_error *err);
/* Replace what the file holds. A pipe gets only the record of a test that has ended. */
int record_write(const struct record_file *file, const struct burn_in *test, struct nvl_error *err);
void record_close(struct record_file *file);

#endif
