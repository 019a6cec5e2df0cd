// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "config/daemon.h"
#include "config/thresholds.h"
#include "settings.h"
#include "sampling/select.h"

static const struct nvl_option options[] = {
	{ "listen", "ADDR:PORT",
	  "serve on TCP too, or \"none\"; with credentials, every address on port 9772" },
	{ "name", "NAME", "call this host NAME" },
	{ "user", "NAME", "run as this account once the sockets are open" },
	{ "mirror", NULL, "feed the peers' devices to /sys/class/nvlfabric_remote" },
	{ "job-labels", NULL, "name each GPU's jobs and users in /metrics" },
	NVL_OPTION_SOCKET,
	NVL_OPTION_CREDENTIALS,
	NVL_OPTION_INSECURE,
	NVL_OPTION_CONFIG,
	NVL_OPTION_HISTORY,
	NVL_THRESHOLD_OPTION,
	{},
};

static bool selects(const char *source, const char *option)
{
	const struct nvl_source_type *type = nvl_source_type_find(source);

	for (unsigned int i = 0; type && i < type->nr_selectors; i++) {
		if (!strcmp(type->options[i].name, option))
			return true;
	}
	return false;
}

/* Other hosts' data must never pass for this host's. */
static int set_peers_apart(struct settings *settings, struct nvl_error *err)
{
	array_for_each(arg, settings->args.given, settings->args.nr_given) {
		if (selects("prometheus", arg->name))
			return nvl_fail(
				err, EINVAL,
				"--%s is for nvltop and nvlctl; Prometheus reads nvld's /metrics",
				arg->name);
		if (!selects("peers", arg->name))
			nvl_args_add(&settings->host_args, arg->name, arg->value);
		else if (!settings->mirror)
			return nvl_fail(err, EINVAL,
					"nvld serves this host alone; --%s goes with --mirror",
					arg->name);
	}
	if (nvl_arg(&settings->args, "sim") && !nvl_arg(&settings->args, "sim-node"))
		nvl_args_add(&settings->host_args, "sim-node", "0");
	return 0;
}

static int read_file(struct settings *settings, struct nvl_error *err)
{
	static const char *const keys[] = { "listen", "user", "name", "interval" };
	bool job_labels = false;
	s64 interval_ms;
	int ret;

	nvl_settings_load(&settings->common, &settings->args);
	ret = nvl_settings_need(&settings->common, NVL_SETTINGS_FILE, err);
	if (ret)
		return ret;
	ret = nvl_config_bool(&settings->common.file, NVL_DAEMON_SECTION, "mirror",
			      &settings->mirror, err);
	if (ret)
		return ret;
	ret = nvl_config_bool(&settings->common.file, NVL_DAEMON_SECTION, "job_labels", &job_labels,
			      err);
	if (ret)
		return ret;
	/* Read here only so that a mistake is reported with its line. */
	ret = nvl_config_duration(&settings->common.file, NVL_DAEMON_SECTION, "interval",
				  NVL_MIN_INTERVAL_MS, 3600 * MSEC_PER_SEC, &interval_ms, err);
	if (ret)
		return ret;

	array_for_each(key, keys, ARRAY_SIZE(keys)) {
		const struct nvl_setting *setting =
			nvl_config_find(&settings->common.file, NVL_DAEMON_SECTION, *key);

		if (setting && setting->value[0] && !nvl_arg(&settings->args, *key))
			nvl_args_add(&settings->args, *key, setting->value);
	}
	settings->mirror |= !!nvl_arg(&settings->args, "mirror");
	if (job_labels)
		nvl_args_add(&settings->args, "job-labels", "");
	return 0;
}

int settings_load(struct settings *settings, int argc, char **argv, struct nvl_error *err)
{
	const struct nvl_command command = {
		.name = "nvld",
		.summary = "Sample this host's NVLink fabric, feed the module, and serve the data.",
		.tables = (const struct nvl_option *const[]){ options, nvl_source_options(), NULL },
	};
	int ret = nvl_args_parse(&settings->args, &command, argc, argv, err);

	if (!ret)
		ret = read_file(settings, err);
	if (!ret)
		ret = set_peers_apart(settings, err);
	if (!ret)
		ret = nvl_settings_need(&settings->common, NVL_SETTINGS_NETWORK, err);
	if (!ret)
		ret = nvl_settings_need(&settings->common, NVL_SETTINGS_LIMITS, err);
	if (!ret)
		ret = nvl_archive_configure(&settings->history, &settings->args,
					    &settings->common.file, err);
	if (!ret)
		ret = nvl_source_configure(&settings->source, &settings->common, err);
	settings->source.args = &settings->host_args;
	settings->source.daemon = true;
	return ret;
}

void settings_free(struct settings *settings)
{
	free(settings->history.dir);
	nvl_args_free(&settings->host_args);
	nvl_args_free(&settings->args);
	nvl_settings_free(&settings->common);
}
