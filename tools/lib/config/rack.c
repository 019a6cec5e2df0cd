// SPDX-License-Identifier: GPL-2.0
#include "config/rack.h"

#include <string.h>

#include "base/clock.h"
#include "model/snapshot.h"

#define CHECK_FILE_MS (5 * MSEC_PER_SEC)

/* The keys that say where hosts are listed are read in discovery/. */
static const struct nvl_config_section rack_section = {
	.name = "rack",
	.keys = (const char *const[]){ "name", "trays", "peers", "imex_config", "imex_nodes",
				       "slurm_dir", NULL },
};
NVL_CONFIG_SECTION(rack_section);

static int read_name(const struct nvl_config *config, char *name, size_t size,
		     struct nvl_error *err)
{
	const struct nvl_setting *setting = nvl_config_find(config, "rack", "name");

	name[0] = '\0';
	if (!setting)
		return 0;
	if (setting->maybe_cut)
		return nvl_config_fail(
			config, setting, err,
			"'#' and ';' start a comment; write a name that holds one in quotes, as in \"Rack #7\"");
	if (!nvl_text_copy(name, size, setting->value))
		return nvl_config_fail(config, setting, err, "write at most %zu bytes, not %zu",
				       size - 1, strlen(setting->value));
	if (strcmp(name, setting->value))
		return nvl_config_fail(config, setting, err,
				       "write UTF-8 text with no control characters, not '%s'",
				       name);
	return 0;
}

static char *join_peers(const struct nvl_config *config)
{
	const struct nvl_setting *setting = NULL;
	char *list = NULL, *shorter;

	while ((setting = nvl_config_next(config, "rack", "peers", setting))) {
		if (!setting->value[0] || !strcasecmp(setting->value, "none"))
			continue;
		shorter = list;
		list = xasprintf("%s%s%s", list ?: "", list ? "," : "", setting->value);
		free(shorter);
	}
	return list;
}

static int take_values(struct nvl_rack_settings *rack, const struct nvl_config *config,
		       struct nvl_error *err)
{
	char name[sizeof(rack->name)];
	s64 trays = NVL_UNKNOWN;
	int ret = read_name(config, name, sizeof(name), err);

	ret = ret   ?:
		      nvl_config_integer(config, "rack", "trays", 1, NVL_MAX_RACK_TRAYS, &trays,
					 err);
	if (ret)
		return ret;
	nvl_text_set(rack->name, name);
	rack->trays = trays;
	free(rack->peers);
	rack->peers = join_peers(config);
	return 0;
}

int nvl_rack_settings_load(struct nvl_rack_settings *rack, const struct nvl_settings *settings,
			   struct nvl_error *err)
{
	*rack = (struct nvl_rack_settings){
		.trays = NVL_UNKNOWN,
		.path = xstrdup(nvl_config_path(settings->args)),
		.checked_ms = nvl_monotonic_ms(),
	};
	nvl_watch_add(&rack->watch, rack->path);
	return take_values(rack, &settings->file, err);
}

int nvl_rack_settings_follow(struct nvl_rack_settings *rack, struct nvl_error *err)
{
	s64 now_ms = nvl_monotonic_ms();
	struct nvl_config config;
	int ret;

	if (now_ms - rack->checked_ms < CHECK_FILE_MS)
		return 0;
	rack->checked_ms = now_ms;
	if (!nvl_watch_changed(&rack->watch))
		return 0;
	nvl_watch_free(&rack->watch);
	nvl_watch_add(&rack->watch, rack->path);
	ret = nvl_config_load(&config, rack->path, err) ?: take_values(rack, &config, err);
	nvl_config_free(&config);
	return ret ?: 1;
}

void nvl_rack_settings_free(struct nvl_rack_settings *rack)
{
	nvl_watch_free(&rack->watch);
	free(rack->peers);
	free(rack->path);
	*rack = (struct nvl_rack_settings){};
}
