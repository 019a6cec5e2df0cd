/* SPDX-License-Identifier: GPL-2.0 */
/* Command lines: tables of options in, values by name out, and --help from the same tables. */
#ifndef NVL_BASE_ARGS_H
#define NVL_BASE_ARGS_H

#include <stdio.h>

#include "base/error.h"

/* A table of these ends with an empty row. Tables may share an option; it is listed once. */
struct nvl_option {
	const char *name; /* without the dashes */
	const char *value; /* its placeholder in the help, or NULL for a flag */
	const char *help;
	char letter; /* short form, or 0 */
};

struct nvl_command {
	const char *name; /* "nvltop", "nvlctl show" */
	const char *operands; /* "FILE...", or NULL if it takes none */
	const char *summary;
	const struct nvl_option *const *tables; /* ends with NULL */
};

struct nvl_arg {
	const char *name;
	const char *value; /* "" for a flag */
};

/* Holds pointers into argv and into what nvl_args_add() was given. Zeroed means empty. */
struct nvl_args {
	struct nvl_arg *given;
	size_t nr_given;
	char **operands;
	size_t nr_operands;
	char **after_dashes; /* the operands that follow "--", ending with NULL; NULL with no "--" */
};

/* Returns 0, 1 after answering --help or --version on standard output, or -EINVAL. */
int nvl_args_parse(struct nvl_args *args, const struct nvl_command *command, int argc, char **argv,
		   struct nvl_error *err);
void nvl_args_add(struct nvl_args *args, const char *name, const char *value);
void nvl_args_free(struct nvl_args *args);

/* The last value given, or NULL. */
const char *nvl_arg(const struct nvl_args *args, const char *name);
/* Value number @nth of an option that may be repeated, or NULL. */
const char *nvl_arg_nth(const struct nvl_args *args, const char *name, size_t nth);

/* These leave *@value alone when the option is absent, and give -EINVAL outside the range. */
int nvl_arg_integer(const struct nvl_args *args, const char *name, s64 min, s64 max, s64 *value,
		    struct nvl_error *err);
/* Seconds, or a number with ms, s, m, h or d; the range and the result are in milliseconds. */
int nvl_arg_duration(const struct nvl_args *args, const char *name, s64 min_ms, s64 max_ms,
		     s64 *value_ms, struct nvl_error *err);

#endif
