// SPDX-License-Identifier: GPL-2.0
#include "sampling/select.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "adapters/watch.h"
#include "base/clock.h"
#include "sampling/join.h"

#define DEFAULT_INTERVAL_MS 1000
#define LONGEST_INTERVAL_MS (3600 * MSEC_PER_SEC)

/* How much a local source has to show, in rising order. */
enum coverage {
	COVERS_NOTHING,
	COVERS_SIMULATION, /* a daemon that somebody started on the simulator */
	COVERS_DEVICES,
	COVERS_STATES,
	COVERS_ALL,
};

static const char *local_source_names(void)
{
	static char names[128];

	if (!names[0])
		nvl_for_each_source_type(type)
			if ((*type)->role == NVL_SOURCE_LOCAL)
				nvl_text_setf(names, "%s%s%s", names, names[0] ? ", " : "",
					      (*type)->name);
	return names;
}

const struct nvl_option *nvl_source_options(void)
{
	static struct nvl_option *options;
	static char source_help[192];
	size_t count = 0;

	if (options)
		return options;
	nvl_text_setf(source_help, "this host only, from one of: %s", local_source_names());
	*array_add(options, count) = (struct nvl_option){ "source", "NAME", source_help };
	*array_add(options, count) =
		(struct nvl_option){ "interval", "SECONDS",
				     "time between samples (default 1, at least 0.1)" };
	*array_add(options, count) = (struct nvl_option){
		"kernel-log", "FILE",
		"follow FILE for the driver's messages, or \"none\" (/dev/kmsg)"
	};
	nvl_for_each_source_type(type)
		for (const struct nvl_option *row = (*type)->options; row && row->name; row++)
			*array_add(options, count) = *row;
	*array_add(options, count) = (struct nvl_option){};
	return options;
}

int nvl_source_configure(struct nvl_source_config *config, const struct nvl_settings *settings,
			 struct nvl_error *err)
{
	static char host_name[NVL_TEXT_SIZE];
	const struct nvl_args *args = settings->args;
	const char *name = nvl_arg(args, "name");
	int ret;

	if (name && (!*name || strlen(name) >= NVL_TEXT_SIZE))
		return nvl_fail(err, EINVAL, "--name takes a name of 1 to %d bytes",
				NVL_TEXT_SIZE - 1);
	if (!host_name[0])
		gethostname(host_name, sizeof(host_name) - 1);
	*config = (struct nvl_source_config){
		.args = args,
		.settings = settings,
		.host_name = name ?: host_name,
		.interval_ms = DEFAULT_INTERVAL_MS,
		.window_ms = NVL_HISTORY_MS,
	};
	ret = nvl_arg_duration(args, "interval", NVL_MIN_INTERVAL_MS, LONGEST_INTERVAL_MS,
			       &config->interval_ms, err);
	if (ret)
		return ret;
	return nvl_arg_duration(args, "window", NVL_MIN_INTERVAL_MS, NVL_HISTORY_MS,
				&config->window_ms, err);
}

static enum coverage device_coverage(const struct nvl_node *node, const struct nvl_device *dev)
{
	if (dev->type != NVL_DEVICE_TYPE_GPU)
		return COVERS_NOTHING;
	/* Going on to NVML would reopen the very handles that the operator had closed. */
	if (node->instance[0] || dev->state == NVL_DEVICE_STATE_RELEASED)
		return COVERS_ALL;
	if (!nvl_device_reporting(dev) || !nvl_device_source(dev)->link_states)
		return COVERS_DEVICES;
	nvl_for_each_port(port, dev)
		if (nvl_counter_known(port->counters, NVLFABRIC_A_COUNTER_TX_BYTES))
			return COVERS_ALL;
	return COVERS_STATES;
}

static enum coverage source_coverage(struct nvl_join *join, struct nvl_source *source,
				     struct nvl_error *err)
{
	enum coverage coverage = COVERS_NOTHING;
	struct nvl_snapshot *snap;
	int ret = nvl_source_read(source, &snap, err);

	/* A frozen daemon holds a history that the next source lacks, so that one cannot pass. */
	if (ret == -ETIMEDOUT && source->type->keeps_history)
		nvl_join_add_problem(join, source->type, err->text);
	if (ret)
		return COVERS_NOTHING;
	nvl_error_set(err, "it sees no GPU");
	nvl_for_each_node(node, snap)
		nvl_for_each_device(dev, node)
			coverage = max(coverage, device_coverage(node, dev));
	if (coverage && nvl_snapshot_simulated(snap))
		coverage = COVERS_SIMULATION;
	nvl_snapshot_free(snap);
	return coverage;
}

/* A daemon watches the adapters itself, since it must begin before it drops its privileges. */
static void add_source(struct nvl_join *join, struct nvl_source *source,
		       const struct nvl_source_config *config)
{
	if (source->type->reads_hardware && !config->daemon) {
		source->adapters =
			nvl_adapter_watch_open(&config->settings->file, config->interval_ms);
		nvl_adapter_watch_start(source->adapters);
	}
	nvl_join_add(join, source);
}

static int add_best_local(struct nvl_join *join, const struct nvl_source_config *config,
			  struct nvl_error *err)
{
	enum coverage best_coverage = COVERS_NOTHING;
	struct nvl_source *best = NULL;
	const struct nvl_source_type *driver = NULL;
	struct nvl_error why_not_driver = {}, why_denied = {};

	nvl_for_each_source_type(type) {
		enum coverage coverage = COVERS_NOTHING;
		struct nvl_source *source;
		int ret;

		if ((*type)->role != NVL_SOURCE_LOCAL || best_coverage == COVERS_ALL)
			continue;
		ret = nvl_source_open(*type, config, &source, err);
		if (ret == -EINVAL) {
			if (best)
				nvl_source_close(best);
			return ret;
		}
		if (ret == -EACCES && (*type)->keeps_history)
			why_denied = *err;
		if (!ret)
			coverage = source_coverage(join, source, err);
		if (!coverage && (*type)->asks_driver) {
			driver = *type;
			why_not_driver = *err;
		}
		if (coverage > best_coverage) {
			struct nvl_source *previous = best;

			best = source;
			best_coverage = coverage;
			source = previous;
		}
		if (source)
			nvl_source_close(source);
	}
	if (!best && why_denied.text[0])
		return nvl_fail(err, EACCES, "%s", why_denied.text);
	if (!best)
		return nvl_fail(err, ENODEV,
				"no GPU found on this host: %s. To watch a rack, give --peers",
				why_not_driver.text);
	/* Anyone may read the GPUs that they can open, but should know what they go without. */
	if (why_denied.text[0] && !config->interactive)
		nvl_log("%s. Going on from %s, without its history", why_denied.text,
			best->type->name);
	add_source(join, best, config);
	/* The GPUs are there but their links cannot be read, and the user needs to know why. */
	if (best_coverage == COVERS_DEVICES && driver)
		nvl_join_add_problem(join, driver, why_not_driver.text);
	return 0;
}

int nvl_source_select_local(const struct nvl_source_config *given, struct nvl_source **source,
			    struct nvl_error *err)
{
	struct nvl_source_config config = *given;
	struct nvl_join *join = nvl_join_new(given);
	int ret;

	config.implied = true;
	ret = add_best_local(join, &config, err);
	*source = nvl_join_finish(join, NULL);
	return ret;
}

static int add_implied(struct nvl_join *join, const struct nvl_source_config *given,
		       struct nvl_error *err)
{
	struct nvl_source_config config = *given;
	int local_ret;
	bool found;

	config.implied = true;
	local_ret = add_best_local(join, &config, err);
	if (local_ret == -EINVAL)
		return local_ret;
	found = !local_ret;

	nvl_for_each_source_type(type) {
		struct nvl_source *source;
		struct nvl_error why;
		int ret;

		if (!(*type)->discovers)
			continue;
		ret = nvl_source_open(*type, &config, &source, &why);
		if (!ret) {
			nvl_join_add(join, source);
			found = true;
		} else if (ret != -ENOENT) {
			nvl_join_add_problem(join, *type, why.text);
			*err = why;
			local_ret = ret;
		}
	}
	return found ? 0 : local_ret;
}

/* The option that chose @type, or NULL. */
static const char *chosen_by(const struct nvl_source_type *type, const struct nvl_args *args)
{
	const char *local = nvl_arg(args, "source");
	unsigned int count = type->nr_selectors ?: 1;

	if (type->role == NVL_SOURCE_LOCAL)
		return local && !strcmp(local, type->name) ? "source" : NULL;
	array_for_each(option, type->options, count)
		if (nvl_arg(args, option->name))
			return option->name;
	return NULL;
}

const char *nvl_source_chosen_by(const struct nvl_args *args)
{
	nvl_for_each_source_type(type)
		if (chosen_by(*type, args))
			return chosen_by(*type, args);
	return NULL;
}

static int check_choice(const struct nvl_args *args, struct nvl_error *err)
{
	const char *local = nvl_arg(args, "source"), *alone = NULL, *other = NULL;
	const struct nvl_source_type *named = local ? nvl_source_type_find(local) : NULL;

	if (local && (!named || named->role != NVL_SOURCE_LOCAL))
		return nvl_fail(err, EINVAL, "--source takes one of %s, not '%s'",
				local_source_names(), local);
	nvl_for_each_source_type(type) {
		const char *option = chosen_by(*type, args);

		if (option && (*type)->role == NVL_SOURCE_ALONE && !alone)
			alone = option;
		else if (option)
			other = option;
	}
	if (alone && other)
		return nvl_fail(err, EINVAL, "--%s cannot be mixed with --%s: give one of them",
				alone, other);
	return 0;
}

static int add_chosen(struct nvl_join *join, const struct nvl_source_config *config,
		      struct nvl_error *err)
{
	bool has_host = false, any = false;
	struct nvl_source *source;
	int ret;

	nvl_for_each_source_type(type)
		has_host |= (*type)->role != NVL_SOURCE_REMOTE && chosen_by(*type, config->args);

	nvl_for_each_source_type(type) {
		/* A daemon is its host's first: a BMC adds to that, and peers are for --mirror. */
		bool wanted = config->daemon && !has_host && (*type)->asks_driver;

		if (!wanted &&
		    (!chosen_by(*type, config->args) || (config->daemon && (*type)->discovers)))
			continue;
		ret = nvl_source_open(*type, config, &source, err);
		if (ret)
			return ret;
		add_source(join, source, config);
		any = true;
	}
	return any ? 0 : add_implied(join, config, err);
}

/* A tray that is pointed at another rack must not give that one its own rack's name and size. */
static void ask_own_place(const struct nvl_source_config *config, struct nvl_own_place *place)
{
	struct nvl_source_config once = *config;
	struct nvl_snapshot *snap;
	struct nvl_source *daemon;
	struct nvl_error ignored;

	once.follows = false;
	if (nvl_source_open(nvl_source_type_find("daemon"), &once, &daemon, &ignored))
		return;
	if (!nvl_source_read(daemon, &snap, &ignored) && snap->nr_nodes) {
		nvl_text_set(place->cluster_uuid, nvl_node_cluster_uuid(snap->nodes));
		nvl_text_set(place->chassis_serial, nvl_node_chassis(snap->nodes));
	}
	nvl_snapshot_free(snap);
	nvl_source_close(daemon);
}

static int load_own_rack(struct nvl_own_rack *own, struct nvl_source_config *config,
			 struct nvl_error *err)
{
	int ret = nvl_own_rack_load(own, config->settings, err);

	own->found_by_itself = !nvl_source_chosen_by(config->args) ||
			       nvl_arg(config->args, "source");
	own->of_fleet = nvl_arg(config->args, "prometheus");
	nvl_text_set(own->host_name, config->host_name);
	if (!ret && !own->found_by_itself && nvl_rack_settings_any(&own->settings))
		ask_own_place(config, &own->place);
	config->place = own->place;
	return ret;
}

static int select_sources(const struct nvl_source_config *given, struct nvl_history **local,
			  struct nvl_source **source, struct nvl_error *err)
{
	struct nvl_own_rack *own = xzalloc(sizeof(*own));
	struct nvl_join *join = nvl_join_new(given);
	struct nvl_source_config config = *given;
	int ret = check_choice(config.args, err);

	/* A daemon speaks for its own host alone. */
	if (!ret && !config.daemon)
		ret = load_own_rack(own, &config, err);
	if (!ret)
		ret = add_chosen(join, &config, err);
	*source = nvl_join_finish(join, local);
	if (ret && *source) {
		nvl_source_close(*source);
		*source = NULL;
	}
	if (*source && !config.daemon) {
		(*source)->own_rack = own;
		return ret;
	}
	nvl_own_rack_free(own);
	free(own);
	return ret;
}

int nvl_source_select(const struct nvl_source_config *config, struct nvl_source **source,
		      struct nvl_error *err)
{
	return select_sources(config, NULL, source, err);
}

int nvl_sampler_open(const struct nvl_source_config *config, struct nvl_sampler **sampler,
		     struct nvl_error *err)
{
	struct nvl_service_watch *services;
	struct nvl_history *history;
	struct nvl_source *source;
	struct nvl_klog *log;
	int ret;

	*sampler = NULL;
	if (nvl_klog_open(config->args, &log, err) < 0)
		return -EINVAL;
	history = nvl_history_new_local(config->host_name, log);
	ret = nvl_service_watch_open(&config->settings->file, &services, err);
	nvl_history_watch_services(history, services);
	ret = ret ?: select_sources(config, &history, &source, err);
	if (ret)
		nvl_history_free(history);
	else
		*sampler = nvl_sampler_start_with(source, config->interval_ms,
						  history ?: nvl_history_new());
	return ret;
}
