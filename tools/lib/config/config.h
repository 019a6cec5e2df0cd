/* SPDX-License-Identifier: GPL-2.0 */
/* nvlfabric.conf: sections of "key = value" lines. Each part declares and reads its own section. */
#ifndef NVL_CONFIG_CONFIG_H
#define NVL_CONFIG_CONFIG_H

#include "base/args.h"
#include "config/watch.h"

#define NVL_CONFIG_PATH "/etc/nvlfabric/nvlfabric.conf"

/* A row for an option table. */
#define NVL_OPTION_CONFIG                                                            \
	{                                                                            \
		"config", "FILE", "read settings from FILE, not " NVL_CONFIG_PATH, 0 \
	}

struct nvl_config_section {
	const char *name;
	const char *const *keys; /* ends with NULL */
};

/*
 * A section or key that nobody declares is a mistake in the file. All programs read the one file,
 * so declare sections under tools/lib/, where all of them see it.
 */
#define NVL_CONFIG_SECTION(declaration)                                   \
	static const struct nvl_config_section *const declaration##_entry \
		__attribute__((used, section("nvl_config_sections"))) = &(declaration)

extern const struct nvl_config_section *const __start_nvl_config_sections[];
extern const struct nvl_config_section *const __stop_nvl_config_sections[];

struct nvl_setting {
	const char *section; /* as declared, whatever the case in the file */
	const char *key;
	char *value;
	unsigned int line;
	bool maybe_cut; /* its comment may be meant as a part of it, as in "Rack #7" */
};

struct nvl_config {
	char *path;
	struct nvl_setting *settings; /* in the file's order */
	size_t nr_settings;
	struct nvl_watch watch; /* whether the file has changed since it was loaded */
};

/* --config, else $NVLFABRIC_CONFIG, else NVL_CONFIG_PATH. */
const char *nvl_config_path(const struct nvl_args *args);

/* Only NVL_CONFIG_PATH may be absent; it is then empty. A mistake in the file gives -EBADMSG. */
int nvl_config_load(struct nvl_config *config, const char *path, struct nvl_error *err);
void nvl_config_free(struct nvl_config *config);

/* The last line that sets the key, or NULL. */
const struct nvl_setting *nvl_config_find(const struct nvl_config *config, const char *section,
					  const char *key);
/* Every line that sets it, for lists: start with a @previous of NULL. */
const struct nvl_setting *nvl_config_next(const struct nvl_config *config, const char *section,
					  const char *key, const struct nvl_setting *previous);

/* Set "FILE:LINE: KEY: sentence" and return -EBADMSG. The arguments may include err->text. */
int nvl_config_fail(const struct nvl_config *config, const struct nvl_setting *setting,
		    struct nvl_error *err, const char *fmt, ...) __printf(4, 5);

/* These leave *@value alone when the key is absent, and fail outside the range. */
int nvl_config_bool(const struct nvl_config *config, const char *section, const char *key,
		    bool *value, struct nvl_error *err);
int nvl_config_integer(const struct nvl_config *config, const char *section, const char *key,
		       s64 min, s64 max, s64 *value, struct nvl_error *err);
/* As nvl_arg_duration(). */
int nvl_config_duration(const struct nvl_config *config, const char *section, const char *key,
			s64 min_ms, s64 max_ms, s64 *value_ms, struct nvl_error *err);

/* A path, taken from the file's own folder if relative; a copy of @fallback if absent. Free it. */
char *nvl_config_file(const struct nvl_config *config, const char *section, const char *key,
		      const char *fallback);

#endif
