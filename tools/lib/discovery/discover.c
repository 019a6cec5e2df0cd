// SPDX-License-Identifier: GPL-2.0
/* Where candidates are looked for when the user names none. */
#include <errno.h>
#include <string.h>

#include "config/file.h"
#include "discovery/candidates.h"

#define IMEX_CONFIG "/etc/nvidia-imex/config.cfg"
#define IMEX_NODES "nodes_config.cfg"
#define IMEX_NODES_KEY "IMEX_NODE_CONFIG_FILE"
#define SLURM_DIR "/etc/slurm"
#define SLURM_CONFIGLESS_DIR "/run/slurm/conf"

static bool is_disabled(const struct nvl_config *config, const char *key)
{
	const struct nvl_setting *setting = nvl_config_find(config, "rack", key);

	return setting && !strcasecmp(setting->value, "none");
}

static int add_configured(struct nvl_candidates *found, const struct nvl_config *config,
			  struct nvl_error *err)
{
	struct nvl_origin origin = { .kind = NVL_ORIGIN_CONFIG, .file = config->path };
	const struct nvl_setting *setting = NULL;

	while ((setting = nvl_config_next(config, "rack", "peers", setting))) {
		if (!strcasecmp(setting->value, "none"))
			continue;
		origin.line = setting->line;
		found->has_list = true;
		if (nvl_candidates_add_list(found, setting->value, &origin, err))
			return nvl_config_fail(config, setting, err, "%s", err->text);
	}
	return 0;
}

/* The list that IMEX's own configuration names, or else the one beside it. */
static int locate_imex_nodes(struct nvl_candidates *found, const char *imex_config, char **path,
			     struct nvl_error *err)
{
	char *text = NULL, *cursor, *line, *value;
	const char *name = IMEX_NODES;

	if (nvl_watch_add(&found->watch, imex_config) && nvl_file_read(imex_config, &text, err))
		return -EBADMSG;
	for (cursor = text; (line = nvl_file_next_line(&cursor));) {
		if (strcasecmp(nvl_text_trim(strsep(&line, "=")), IMEX_NODES_KEY) != 0 || !line)
			continue;
		value = nvl_unquote(nvl_text_trim(line));
		name = value[0] ? value : IMEX_NODES;
	}
	*path = nvl_path_beside(imex_config, name);
	free(text);
	return 0;
}

static int add_imex(struct nvl_candidates *found, const struct nvl_config *config,
		    struct nvl_error *err)
{
	char *path, *imex_config;
	int ret = 0;

	if (is_disabled(config, "imex_nodes"))
		return 0;
	path = nvl_config_file(config, "rack", "imex_nodes", NULL);
	if (!path && !is_disabled(config, "imex_config")) {
		imex_config = nvl_config_file(config, "rack", "imex_config", IMEX_CONFIG);
		ret = locate_imex_nodes(found, imex_config, &path, err);
		free(imex_config);
	}
	if (path && nvl_watch_add(&found->watch, path)) {
		found->has_list = true;
		ret = nvl_candidates_add_file(found, path, NVL_ORIGIN_IMEX, err);
	}
	free(path);
	return ret;
}

/* As Slurm's own commands look for slurm.conf. */
static char *default_slurm_dir(struct nvl_candidates *found)
{
	const char *slurm_conf = getenv("SLURM_CONF");

	if (slurm_conf && slurm_conf[0])
		return nvl_path_beside(slurm_conf, ".");
	if (!nvl_watch_add(&found->watch, SLURM_DIR "/slurm.conf") &&
	    nvl_watch_add(&found->watch, SLURM_CONFIGLESS_DIR "/slurm.conf"))
		return xstrdup(SLURM_CONFIGLESS_DIR);
	return xstrdup(SLURM_DIR);
}

static int add_slurm(struct nvl_candidates *found, const struct nvl_config *config,
		     const char *host_name, struct nvl_error *err)
{
	char *dir;
	int ret;

	if (is_disabled(config, "slurm_dir"))
		return 0;
	dir = nvl_config_file(config, "rack", "slurm_dir", NULL) ?: default_slurm_dir(found);
	ret = nvl_candidates_add_slurm(found, dir, host_name, err);
	free(dir);
	return ret;
}

static int discover(struct nvl_candidates *found, const struct nvl_config *config,
		    const char *host_name, struct nvl_error *err)
{
	struct nvl_error problem;
	int ret = add_configured(found, config, err);

	if (!ret && add_imex(found, config, &problem))
		*array_add(found->problems, found->nr_problems) = problem;
	if (!ret && add_slurm(found, config, host_name, &problem))
		*array_add(found->problems, found->nr_problems) = problem;
	return ret;
}

int nvl_candidates_find(struct nvl_candidates *found, const struct nvl_settings *settings,
			const char *host_name, struct nvl_error *err)
{
	const char *path = nvl_config_path(settings->args);
	struct nvl_config changed;
	int ret;

	*found = (struct nvl_candidates){ .usual_port = settings->network.port };
	if (nvl_arg(settings->args, "peers") || nvl_arg(settings->args, "peers-file"))
		return nvl_candidates_given(found, settings->args, err);

	nvl_watch_add(&found->watch, path);
	if (!nvl_watch_changed(&settings->file.watch))
		return nvl_settings_need(settings, NVL_SETTINGS_FILE, err) ?:
			       discover(found, &settings->file, host_name, err);
	ret = nvl_config_load(&changed, path, err) ?: discover(found, &changed, host_name, err);
	nvl_config_free(&changed);
	return ret;
}
