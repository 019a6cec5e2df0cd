// SPDX-License-Identifier: GPL-2.0
/*
 * That every NVLink carries real load. The window is cut into slices, and a link is under load in
 * a slice if it both sends and receives enough. Bytes are not summed over the window, since then a
 * short burst could make up for hours of silence.
 */
#include "base/clock.h"
#include "burn_in.h"

#define SLICE_MS (10 * MSEC_PER_SEC)
#define MIN_SLICES 10
#define IDLE_LOAD 0.01

#define START_LOAD                                                                   \
	"keep a job running on every GPU for the whole window, such as nccl-tests' " \
	"all_reduce_perf -b 8G -e 8G -N 0"

#define SPREAD_LOAD                                                                           \
	"if no other finding explains it, check that the job uses every GPU, as nccl-tests' " \
	"all_reduce_perf does with a process on each"

/* The links that fall short, and the worst of them. */
struct shortfall {
	s64 links;
	s64 count;
	s64 unmeasured;
	const struct accept_link *worst;
	struct nvl_long_text worst_name;
};

static double load_of(const struct accept_link *link, u64 bytes, s64 span_ms)
{
	if (!span_ms)
		return NAN;
	/* A link that has slept all along may have given no speed. */
	return bytes ? (double)bytes * MSEC_PER_SEC / span_ms / link->capacity : 0;
}

double accept_link_load(const struct accept_link *link, u64 bytes)
{
	return load_of(link, bytes, link->measured_ms);
}

static double quieter_load(const struct accept_link *link)
{
	return accept_link_load(link, min(link->tx_bytes, link->rx_bytes));
}

static bool slice_is_loaded(const struct burn_in *test, const struct accept_link *link)
{
	u64 bytes = min(link->slice.tx_bytes, link->slice.rx_bytes);

	return 100 * load_of(link, bytes, link->slice.span_ms) >= test->limits->accept_load_percent;
}

static void end_slice(const struct burn_in *test, struct accept_link *link)
{
	if (slice_is_loaded(test, link))
		link->loaded_ms += link->slice.span_ms;
	else
		link->unloaded_ms += link->slice.span_ms;
	memset(&link->slice, 0, sizeof(link->slice));
}

void accept_add_traffic(const struct burn_in *test, struct accept_link *link, u64 tx_bytes,
			u64 rx_bytes, s64 span_ms)
{
	/* The test goes on past its window only for the last reading of the error counters. */
	if (link->measured_ms >= test->window_ms)
		return;
	link->tx_bytes += tx_bytes;
	link->rx_bytes += rx_bytes;
	link->measured_ms += span_ms;
	link->slice.tx_bytes += tx_bytes;
	link->slice.rx_bytes += rx_bytes;
	link->slice.span_ms += span_ms;
	link->loaded_now = slice_is_loaded(test, link);
	if (link->slice.span_ms >= min(SLICE_MS, test->window_ms / MIN_SLICES))
		end_slice(test, link);
}

static bool falls_short(const struct burn_in *test, const struct accept_link *link, bool finished)
{
	s64 whole_ms = finished ? link->measured_ms : max(test->window_ms, link->measured_ms);

	return 100.0 * link->unloaded_ms > (100 - test->limits->accept_time_percent) * whole_ms;
}

static void find_shortfall(const struct burn_in *test, const struct accept_host *host,
			   struct accept_gpu *gpu, bool finished, struct shortfall *found)
{
	array_for_each(link, gpu->links, gpu->nr_links) {
		if (!accept_is_nvlink(link))
			continue;
		if (finished)
			end_slice(test, link);
		found->links++;
		found->unmeasured += !link->measured_ms;
		if (!falls_short(test, link, finished))
			continue;
		found->count++;
		if (!found->worst || quieter_load(link) < quieter_load(found->worst)) {
			found->worst = link;
			found->worst_name = accept_link_name(host, gpu, link);
		}
	}
}

static void report_shortfall(struct burn_in *test, const struct shortfall *found)
{
	const struct accept_link *worst = found->worst;
	bool idle = found->count == found->links && accept_totals(test).mean_load < IDLE_LOAD;
	struct accept_finding *finding =
		accept_report(test, NEED_LOAD, NVL_VERDICT_FAIL, "load", "", "carried %s",
			      idle ? "no load: the GPUs are idle" : "too little load");

	if (found->count == 1)
		nvl_text_set(finding->suspect, found->worst_name.text);
	else
		nvl_text_setf(finding->suspect, "%lld of %lld links", found->count, found->links);
	nvl_text_setf(finding->evidence,
		      "a link must carry %g%% of its capacity each way for %g%% of the window; "
		      "%s did for %s of %s, and its mean was %.1f%%",
		      test->limits->accept_load_percent, test->limits->accept_time_percent,
		      found->worst_name.text, nvl_duration_text(worst->loaded_ms).text,
		      nvl_duration_text(worst->measured_ms).text, 100 * quieter_load(worst));
	nvl_text_set(finding->action, found->count < found->links ? SPREAD_LOAD : START_LOAD);
}

void accept_check_load(struct burn_in *test, bool finished)
{
	struct shortfall found = {};

	for_each_host(host, test)
		for_each_gpu(gpu, host)
			find_shortfall(test, host, gpu, finished, &found);
	if (found.count)
		report_shortfall(test, &found);
	else if (!found.links && (finished || !test->lacks_data))
		accept_report(test, NEED_LOAD, NVL_VERDICT_UNKNOWN, "none", "the source",
			      "shows no NVLink to test");
	else if (found.unmeasured && finished)
		accept_report(test, NEED_LOAD, NVL_VERDICT_UNKNOWN, "unmeasured", "the window",
			      "holds no two samples of the traffic of %lld links",
			      found.unmeasured);
}

static void add_to_totals(struct link_totals *totals, const struct accept_link *link)
{
	nvl_for_each_counter(info)
		totals->errors += link->errors.values[info->id];
	if (!accept_is_nvlink(link))
		return;
	totals->links++;
	totals->loaded_now += link->loaded_now;
	if (isnan(quieter_load(link)))
		return;
	totals->rated++;
	totals->mean_load += quieter_load(link);
	totals->min_load = fmin(totals->min_load, quieter_load(link));
}

struct link_totals accept_totals(const struct burn_in *test)
{
	struct link_totals totals = { .min_load = NAN };

	for_each_host(host, test) {
		totals.gpus += host->nr_gpus;
		for_each_gpu(gpu, host)
			array_for_each(link, gpu->links, gpu->nr_links)
				add_to_totals(&totals, link);
	}
	totals.mean_load = totals.rated ? totals.mean_load / totals.rated : NAN;
	return totals;
}
