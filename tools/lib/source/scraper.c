// SPDX-License-Identifier: GPL-2.0
#include "source/scraper.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "net/network.h"

#define SHORTEST_MS 100
#define LONGEST_MS (3600 * MSEC_PER_SEC)
#define STALE_AFTER_MS (120 * MSEC_PER_SEC)
#define USUAL_RETRY_SECONDS 2
#define LONGEST_RETRY_SECONDS 600LL

int nvl_scraper_configure(struct nvl_scraper_settings *settings,
			  const struct nvl_scraper_type *type, const struct nvl_config *config,
			  const struct nvl_args *args, struct nvl_error *err)
{
	const struct {
		const char *key;
		s64 *value_ms;
	} times[] = {
		{ "interval", &settings->interval_ms },
		{ "timeout", &settings->timeout_ms },
		{ "stale_after", &settings->stale_ms },
	};
	struct nvl_short_text ca_option;
	struct nvl_network network;
	const char *ca;
	int ret;

	*settings = (struct nvl_scraper_settings){ type, type->interval_ms, type->timeout_ms,
						   STALE_AFTER_MS };
	array_for_each(time, times, ARRAY_SIZE(times)) {
		ret = nvl_config_duration(config, type->source, time->key, SHORTEST_MS, LONGEST_MS,
					  time->value_ms, err);
		if (ret)
			return ret;
	}

	nvl_text_setf(ca_option.text, "%s-ca", type->source);
	ca = nvl_arg(args, ca_option.text);
	settings->ca_path = ca ? xstrdup(ca) : nvl_config_file(config, type->source, "ca", NULL);
	if (settings->ca_path && access(settings->ca_path, R_OK))
		return nvl_fail(err, errno, "cannot read %s: %m", settings->ca_path);

	ret = nvl_network_load(&network, args, err);
	settings->insecure = network.insecure;
	nvl_network_free(&network);
	return ret;
}

int nvl_scraper_address(const struct nvl_scraper_settings *settings, const char *text,
			enum nvl_scheme scheme, struct nvl_address *address, struct nvl_error *err)
{
	const char *option = settings->type->source;

	if (nvl_address_parse(address, text, err))
		return nvl_fail(err, EINVAL, "--%s: %s", option, err->text);
	if (address->scheme == NVL_SCHEME_UNIX)
		return nvl_fail(err, EINVAL, "--%s takes a host or a URL, not a socket", option);
	address->scheme = address->scheme ?: scheme;
	if (nvl_address_permit(address, settings->insecure, err))
		return nvl_fail(err, EINVAL, "--%s: %s", option, err->text);
	return 0;
}

bool nvl_scraper_wait(struct nvl_scraper *scraper, s64 until_ms)
{
	if (!scraper->stopping)
		nvl_http_run(scraper->http, until_ms);
	return !scraper->stopping;
}

s64 nvl_scraper_retry_ms(const struct nvl_http_reply *reply)
{
	const char *header = nvl_http_header(reply, "Retry-After");
	s64 seconds;

	if (reply->error || (reply->status != 429 && reply->status != 503))
		return NVL_UNKNOWN;
	/* A date would be by the server's clock, which is often wrong. */
	if (!header || !nvl_parse_s64(header, &seconds) || seconds < 0)
		seconds = USUAL_RETRY_SECONDS;
	return min(seconds, LONGEST_RETRY_SECONDS) * MSEC_PER_SEC;
}

static void scrape_once(struct nvl_scraper *scraper)
{
	struct nvl_snapshot *snap = nvl_snapshot_new(), *spare = snap;
	struct nvl_error err;
	int ret = scraper->settings->type->scrape(scraper, scraper->latest, snap, &err);

	snap->clock_ms = nvl_monotonic_ms();
	pthread_mutex_lock(&scraper->lock);
	scraper->ended = true;
	nvl_error_set(&scraper->failure, "%s", ret ? err.text : "");
	if (!ret) {
		spare = scraper->latest;
		scraper->latest = snap;
	}
	pthread_mutex_unlock(&scraper->lock);
	nvl_snapshot_free(spare);
}

static void *scraper_run(void *arg)
{
	struct nvl_scraper *scraper = arg;
	const struct nvl_scraper_settings *settings = scraper->settings;
	s64 due_ms = 0;

	while (nvl_scraper_wait(scraper, due_ms)) {
		s64 start_ms = nvl_monotonic_ms();

		if (start_ms < due_ms)
			continue;
		scrape_once(scraper);
		/* A server that cannot keep the pace still gets a rest. */
		due_ms = max(start_ms + settings->interval_ms,
			     nvl_monotonic_ms() + settings->interval_ms / 4);
		if (scraper->not_before_ms > due_ms)
			due_ms = scraper->not_before_ms;
	}
	if (settings->type->leave)
		settings->type->leave(scraper);
	return NULL;
}

void nvl_scraper_start(struct nvl_scraper *scraper)
{
	scraper->http = nvl_http_new();
	pthread_mutex_init(&scraper->lock, NULL);
	scraper->thread = nvl_thread_start(scraper_run, scraper);
}

void nvl_scraper_cancel(struct nvl_scraper *scraper)
{
	if (!scraper->http)
		return;
	scraper->stopping = true;
	nvl_http_wake(scraper->http);
}

void nvl_scraper_stop(struct nvl_scraper *scraper)
{
	if (!scraper->http)
		return;
	nvl_scraper_cancel(scraper);
	pthread_join(scraper->thread, NULL);
	nvl_http_free(scraper->http);
	nvl_snapshot_free(scraper->latest);
	pthread_mutex_destroy(&scraper->lock);
}

static void add_problem(const struct nvl_scraper *scraper, struct nvl_snapshot *snap,
			const char *cause)
{
	struct nvl_problem *problem;
	struct nvl_error message;

	nvl_error_set(&message, "%s: %s", nvl_address_text(&scraper->address).text, cause);
	problem = nvl_problem_add(snap, scraper->settings->type->source, message.text);
	nvl_text_set(problem->node, scraper->host);
}

static void add_latest(const struct nvl_scraper *scraper, struct nvl_snapshot *snap)
{
	const struct nvl_scraper_settings *settings = scraper->settings;
	const struct nvl_snapshot *latest = scraper->latest;
	s64 age_ms = nvl_monotonic_ms() - latest->clock_ms;
	struct nvl_error why = scraper->failure;

	if (!why.text[0] && age_ms > 3 * settings->interval_ms + settings->timeout_ms)
		nvl_error_set(&why, "it answers too slowly");
	nvl_for_each_node(node, latest) {
		struct nvl_node *copy = nvl_node_add_copy(snap, node);

		nvl_text_set(copy->address, nvl_address_text(&scraper->address).text);
		copy->interval_ms = settings->interval_ms;
		nvl_node_age(copy, age_ms);
		if (why.text[0])
			nvl_node_silence(copy, NVL_NODE_STALE, why.text);
	}
	snap->whole_domains |= latest->whole_domains;

	if (why.text[0])
		add_problem(scraper, snap, why.text);
	array_for_each(problem, latest->problems, why.text[0] ? 0 : latest->nr_problems)
		add_problem(scraper, snap, problem->message);
}

void nvl_scraper_read(struct nvl_scraper *scraper, struct nvl_snapshot *snap)
{
	pthread_mutex_lock(&scraper->lock);
	if (scraper->latest)
		add_latest(scraper, snap);
	else
		add_problem(scraper, snap,
			    scraper->ended ? scraper->failure.text : "no answer yet");
	snap->pending |= !scraper->ended;
	pthread_mutex_unlock(&scraper->lock);
}

int nvl_scraper_result(const struct nvl_snapshot *snap, struct nvl_error *err)
{
	if (snap->nr_nodes || snap->pending)
		return 0;
	if (snap->nr_problems == 1)
		return nvl_fail(err, ENODATA, "%s", snap->problems->message);
	return nvl_fail(err, ENODATA, "none of %zu servers gave data; %s", snap->nr_problems,
			snap->problems->message);
}
