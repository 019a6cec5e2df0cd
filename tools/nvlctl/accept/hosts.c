// SPDX-License-Identifier: GPL-2.0
/* That the same hosts and GPUs are there from start to end, and that none of them starts again. */
#include "base/clock.h"
#include "burn_in.h"
#include "model/declared.h"
#include "model/driver.h"

#define FIND_CAUSE "find out why in nvlctl events and the host's logs, then run the test again"

static void report_reset(struct burn_in *test, enum nvl_verdict severity, const char *suspect,
			 const char *what)
{
	struct accept_finding *finding =
		accept_report(test, NEED_NO_RESETS, severity, what, suspect, "%s", what);

	nvl_text_set(finding->action, FIND_CAUSE);
}

static void report_unobserved(struct burn_in *test, const char *suspect, const char *when)
{
	struct accept_finding *finding = accept_report(test, NEED_OBSERVED, NVL_VERDICT_UNKNOWN,
						       "unobserved", suspect, "was not observed %s",
						       when);

	nvl_text_set(finding->action, "run the test again");
}

static void report_late(struct burn_in *test, const char *suspect)
{
	if (test->samples > 1)
		report_unobserved(test, suspect, "at the start");
}

/* The ordinary verdict usually has said so already, and has said more. */
static void report_silence(struct burn_in *test, const struct accept_host *host,
			   const char *suspect)
{
	if (array_find(finding, test->findings, test->nr_findings,
		       finding->last_sample == test->samples && !strcmp(finding->node, host->name)))
		test->lacks_data = true;
	else
		accept_report_gap(test, NEED_PRESENT, "silent", suspect, "has stopped reporting");
}

static struct nvl_long_text gpu_name(const struct accept_host *host, const char *device)
{
	return nvl_textf("%s %s", host->name, device);
}

static struct accept_gpu *find_gpu(const struct accept_host *host, const char *name)
{
	return array_find(gpu, host->gpus, host->nr_gpus, !strcmp(gpu->first.name, name));
}

static struct accept_gpu *add_gpu(struct accept_host *host, const struct nvl_device *dev)
{
	struct accept_gpu *gpu = array_add(host->gpus, host->nr_gpus);

	gpu->first = *dev;
	gpu->first.ports = NULL;
	gpu->first.processes = NULL;
	gpu->first.gaps = NULL;
	gpu->first.nr_ports = gpu->first.nr_processes = gpu->first.nr_gaps = 0;
	return gpu;
}

static s64 interval_of(const struct nvl_snapshot *snap, const struct nvl_node *node)
{
	return max(node->interval_ms > 0 ? node->interval_ms : snap->interval_ms, 1LL);
}

/* The time since the GPU's last sample, or 0 if the two cannot be compared. */
static s64 check_continuity(struct burn_in *test, const struct accept_host *host,
			    const struct accept_gpu *gpu, const struct nvl_device *dev,
			    s64 interval_ms)
{
	struct nvl_long_text name = gpu_name(host, dev->name);
	s64 span_ms = dev->sample_ns / NSEC_PER_MSEC - gpu->sample_ns / NSEC_PER_MSEC;

	if (strcmp(gpu->uuid, dev->uuid)) {
		report_reset(test, NVL_VERDICT_FAIL, name.text, "was replaced");
		return 0;
	}
	if (gpu->epoch != dev->epoch || span_ms < 0) {
		report_reset(test, NVL_VERDICT_UNKNOWN, name.text,
			     "had its counters cleared, which may hide errors");
		return 0;
	}
	if (span_ms > test->limits->accept_gap_seconds * MSEC_PER_SEC &&
	    span_ms > 3.0 * max(interval_ms, test->step_ms))
		report_unobserved(test, name.text,
				  nvl_textf("for %s", nvl_duration_text(span_ms).text).text);
	return span_ms;
}

static void check_gpu(struct burn_in *test, struct accept_host *host, const struct nvl_device *dev,
		      s64 interval_ms, bool restarted)
{
	struct accept_gpu *gpu = find_gpu(host, dev->name);
	s64 span_ms = 0;

	if (!gpu) {
		if (!restarted)
			report_late(test, gpu_name(host, dev->name).text);
		gpu = add_gpu(host, dev);
	} else if (!restarted) {
		span_ms = check_continuity(test, host, gpu, dev, interval_ms);
	}
	accept_check_links(test, host, gpu, dev, span_ms);
	nvl_text_set(gpu->uuid, dev->uuid);
	gpu->epoch = dev->epoch;
	gpu->sample_ns = dev->sample_ns;
	if (dev->source == NVL_DATA_SOURCE_NVML)
		test->error_lag_ms =
			max(test->error_lag_ms, nvl_samples_per_status(interval_ms) * interval_ms);
}

static void check_event(struct burn_in *test, struct accept_host *host,
			const struct nvl_event *event)
{
	struct accept_gpu *gpu = find_gpu(host, event->device);
	struct nvl_long_text name = gpu_name(host, event->device);

	if (event->kind == NVL_EVENT_PORT_STATE && gpu)
		accept_note_down(test, host, gpu, event);
	else if (event->kind == NVL_EVENT_REBOOT)
		report_reset(test, NVL_VERDICT_FAIL, host->name, "rebooted");
	else if (event->kind == NVL_EVENT_DRIVER_RELOAD)
		report_reset(test, NVL_VERDICT_FAIL, host->name, "reloaded its driver");
	else if (event->kind == NVL_EVENT_GPU_RESET)
		report_reset(test, NVL_VERDICT_FAIL, name.text, "was reset");
	else if (event->kind == NVL_EVENT_GPU_REPLACED)
		report_reset(test, NVL_VERDICT_FAIL, name.text, "was replaced");
}

/* The journal's events show what happened between two snapshots. */
static void check_events(struct burn_in *test, struct accept_host *host,
			 const struct nvl_node *node, bool is_new)
{
	s64 seen_seq = host->last_seq;

	nvl_for_each_event(event, node) {
		if (event->seq > seen_seq && !is_new)
			check_event(test, host, event);
		host->last_seq = max(host->last_seq, event->seq);
	}
}

/* Returns whether the host's samples now come from another process than before. */
static bool check_restart(struct burn_in *test, const struct accept_host *host,
			  const struct nvl_node *node)
{
	if (strcmp(host->boot_id, node->boot_id))
		report_reset(test, NVL_VERDICT_FAIL, node->name, "rebooted");
	else if (strcmp(host->instance, node->instance))
		report_unobserved(test, node->name, "while its nvld restarted");
	else
		return false;
	return true;
}

static struct accept_host *add_host(struct burn_in *test, const struct nvl_domain *domain,
				    const struct nvl_node *node)
{
	struct accept_host *host = array_add(test->hosts, test->nr_hosts);

	report_late(test, node->name);
	nvl_text_set(host->name, node->name);
	nvl_text_set(host->driver_version, node->driver_version);
	nvl_text_set(host->version, node->version);
	nvl_text_set(host->rack, nvl_domain_label(domain));
	host->last_seq = NVL_UNKNOWN;
	return host;
}

static bool is_live_gpu(const struct nvl_node *node, const struct nvl_device *dev)
{
	return dev && dev->type == NVL_DEVICE_TYPE_GPU && nvl_device_is_current(node, dev);
}

static void check_host(struct burn_in *test, const struct nvl_snapshot *snap,
		       const struct nvl_domain *domain, const struct nvl_node *node)
{
	struct accept_host *host =
		array_find(known, test->hosts, test->nr_hosts, !strcmp(known->name, node->name));
	bool is_new = !host, restarted = is_new || check_restart(test, host, node);

	if (is_new)
		host = add_host(test, domain, node);
	nvl_text_set(host->instance, node->instance);
	nvl_text_set(host->boot_id, node->boot_id);
	nvl_for_each_device(dev, node)
		if (is_live_gpu(node, dev))
			check_gpu(test, host, dev, interval_of(snap, node), restarted);
	check_events(test, host, node, is_new);
}

static void check_still_there(struct burn_in *test, const struct accept_host *host,
			      const struct nvl_node *node)
{
	bool host_live = node && node->state == NVL_NODE_LIVE;

	for_each_gpu(gpu, host) {
		if (host_live && is_live_gpu(node, nvl_device_find(node, gpu->first.name)))
			continue;
		report_silence(test, host,
			       host_live ? gpu_name(host, gpu->first.name).text : host->name);
		array_for_each(link, gpu->links, gpu->nr_links)
			link->loaded_now = false;
	}
}

static bool has_tray(const struct nvl_domain *domain, s64 tray)
{
	return array_find(node, domain->nodes, domain->nr_nodes,
			  nvl_node_position(*node) && nvl_node_position(*node)->tray == tray);
}

/* The trays that [rack] trays leaves out. In a domain of several racks they are only counted. */
static void note_vacancies(struct burn_in *test, const struct nvl_domain *domain)
{
	const struct nvl_system *system = domain->system;
	char positions[NVL_TEXT_SIZE] = "";
	s64 vacant;

	if (test->only[0] || test->samples > 1 || !system)
		return;
	vacant = system->hosts - nvl_expected_hosts(system, domain->declared_trays);
	if (vacant <= 0)
		return;
	for (s64 tray = 0; system->racks == 1 && tray < system->hosts; tray++)
		if (!has_tray(domain, tray))
			nvl_text_join(positions, " ", "%lld", tray);
	accept_note_absence(test,
			    nvl_textf("%lld tray%s of %s", vacant, vacant == 1 ? "" : "s",
				      nvl_domain_label(domain))
				    .text,
			    "[rack] trays = %lld%s%s", domain->declared_trays,
			    *positions ? "; nothing reports from tray positions " : "", positions);
}

void accept_check_hosts(struct burn_in *test, const struct nvl_snapshot *snap,
			const struct nvl_domains *domains)
{
	nvl_for_each_domain(domain, domains) {
		note_vacancies(test, domain);
		if (domain->summary && !test->only[0])
			accept_report_gap(test, NEED_OBSERVED, "sums", nvl_domain_label(domain),
					  "has only sums in this source, and no links");
		array_for_each(member, domain->nodes, domain->nr_nodes) {
			const struct nvl_node *node = *member;

			if (accept_covers(test, node) &&
			    nvl_node_find_device(dev, node, is_live_gpu(node, dev)))
				check_host(test, snap, domain, node);
		}
	}
	for_each_host(host, test)
		check_still_there(test, host, nvl_node_find(snap, host->name));
}
