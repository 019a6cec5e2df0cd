/* SPDX-License-Identifier: GPL-2.0 */
/* Each verb of nvlctl is one file that registers itself. */
#ifndef NVLCTL_VERB_H
#define NVLCTL_VERB_H

#include "config/settings.h"
#include "model/snapshot.h"

/**
 * struct verb - one "nvlctl VERB"
 * @name: the verb
 * @summary: its line in the help
 * @operands: "FILE...", or NULL if it takes none
 * @options: its own options, or NULL
 * @reads_source: it also takes the options that choose a source
 * @error_exit: exit code for any error, where 1 and 2 mean something else; or 0
 * @run: returns the exit code, or a negative errno with @err set, which main() prints. -EINVAL
 *	is a mistake on the command line
 */
struct verb {
	const char *name;
	const char *summary;
	const char *operands;
	const struct nvl_option *options;
	bool reads_source;
	int error_exit;
	int (*run)(const struct nvl_settings *settings, struct nvl_error *err);
};

#define VERB(definition)                                   \
	static const struct verb *const definition##_entry \
		__attribute__((used, section("nvlctl_verbs"))) = &(definition)

extern const struct verb *const __start_nvlctl_verbs[];
extern const struct verb *const __stop_nvlctl_verbs[];

/* One snapshot, with rates, from the source that the options choose. */
int verb_snapshot(const struct nvl_settings *settings, struct nvl_snapshot **snap,
		  struct nvl_error *err);
/* The same, for a verb whose answer is wrong without a tray: it waits longer for slow peers. */
int verb_snapshot_patient(const struct nvl_settings *settings, struct nvl_snapshot **snap,
			  struct nvl_error *err);
/* The same, but GPUs of which no daemon has a history are first watched for --window. */
int verb_snapshot_watched(const struct nvl_settings *settings, struct nvl_snapshot **snap,
			  struct nvl_error *err);

/* Rows for the table of a verb that writes a file. */
#define VERB_OUTPUT_OPTIONS                                               \
	{ "output", "FILE", "write to FILE; - is standard output", 'o' }, \
	{                                                                 \
		"force", NULL, "overwrite FILE if it exists", 'f'         \
	}

/* Open what --output names, or standard output if nothing. Returns the descriptor. */
int verb_open_output(const struct nvl_args *args, struct nvl_error *err);
/* The same as a stream. Closing it tells whether everything was written. */
int verb_open_stream(const struct nvl_args *args, FILE **out, struct nvl_error *err);
int verb_close_stream(const struct nvl_args *args, FILE *out, struct nvl_error *err);

#endif
