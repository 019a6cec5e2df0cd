// SPDX-License-Identifier: GPL-2.0
/*
 * GPUs that lag their job. In a collective the others wait for a slow GPU, so its traffic may equal
 * theirs. One shows by carrying less than GPUs that all carry the same, by a low clock, or by
 * standing idle, for good or for part of each step, while the others spin.
 */
#include "hints/finders.h"
#include "model/domain.h"

/* Shares of the job's typical figure. */
#define LOW_RATE 0.6
#define SAME_RATE 0.85
#define EQUAL_RATE 0.9 /* as in a collective */
#define NO_RATE 0.05
#define LOW_CLOCK 0.8
#define SLOWED_CLOCK 0.95 /* if the GPU itself reports a slowdown */
#define HIGH_POWER 1.1
#define HEAVY_COPIES 3

#define BUSY_LOAD 0.02 /* of NVLink's capacity; below it, nothing is compared */
#define IDLE_RATIO 0.1
#define BUSY_RATIO 0.5
/* A kernel that waits for a peer keeps its GPU busy all the time, on few SMs. */
#define SPINNING_BUSY 0.9
#define SPINNING_SM 0.3
/* A smoothed rate takes about a minute to fall this far, which is longer than a usual pause. */
#define STOPPED_RATE 1e9
#define MIN_COPY_RATE 10e9
/* Fewer GPUs than this may carry the same by chance, as the hot ones among experts can. */
#define MANY_ALIKE 6
#define MAX_EXPLAINED 4

/* The job's medians. Where lagging lowers a figure, the higher one holds even if half of it lags. */
struct norms {
	double rate; /* NVLink's, smoothed */
	double clock;
	double busy;
	double sm;
	double power;
	double c2c;
	double pcie;
};

static double figure(const struct nvl_job_gpu *gpu, enum nvl_figure which)
{
	return nvl_gpu_figure(gpu->node, gpu->dev, which);
}

static double rate_of(const struct nvl_job_gpu *gpu)
{
	return figure(gpu, NVL_FIGURE_RECENT_NVLINK);
}

static bool is_held_back(const struct nvl_job_gpu *gpu, s64 reasons)
{
	return gpu->dev->throttle_reasons > 0 && gpu->dev->throttle_reasons & reasons;
}

/* A GPU lowers its clock when idle too, and at its power cap while it works harder than the rest. */
static bool has_low_clock(const struct nvl_job_gpu *gpu, const struct norms *norms)
{
	bool slowed = is_held_back(gpu, NVL_THROTTLE_SLOWDOWNS);

	if (is_held_back(gpu, 1 << NVL_THROTTLE_IDLE) ||
	    (!slowed && figure(gpu, NVL_FIGURE_POWER) > norms->power * HIGH_POWER))
		return false;
	return figure(gpu, NVL_FIGURE_SM_CLOCK) <
		       norms->clock * (slowed ? SLOWED_CLOCK : LOW_CLOCK) &&
	       figure(gpu, NVL_FIGURE_BUSY) >= BUSY_RATIO && norms->busy >= BUSY_RATIO;
}

static bool is_awaited(const struct nvl_job_gpu *gpu, const struct norms *norms)
{
	return figure(gpu, NVL_FIGURE_BUSY) < IDLE_RATIO && norms->busy >= SPINNING_BUSY &&
	       norms->sm < SPINNING_SM && norms->rate < STOPPED_RATE &&
	       nvl_gpu_has_settled(gpu->dev);
}

static const char *clock_reason(const struct nvl_job_gpu *gpu)
{
	if (is_held_back(gpu, 1 << NVL_THROTTLE_SW_THERMAL | 1 << NVL_THROTTLE_HW_THERMAL))
		return "is in a thermal slowdown";
	if (is_held_back(gpu, NVL_THROTTLE_SLOWDOWNS))
		return "is in a hardware slowdown";
	if (is_held_back(gpu, 1 << NVL_THROTTLE_POWER_CAP))
		return "is at its power cap";
	if (is_held_back(gpu, 1 << NVL_THROTTLE_APPLICATION_CLOCKS))
		return "has its clock set low";
	return "has a low clock";
}

static bool explain_clock(char *text, size_t size, const struct nvl_job_gpu *gpu,
			  const struct norms *norms)
{
	double clock = figure(gpu, NVL_FIGURE_SM_CLOCK);

	if (!has_low_clock(gpu, norms) && !is_held_back(gpu, NVL_THROTTLE_SLOWDOWNS))
		return false;
	nvl_text_copy(text, size, clock_reason(gpu));
	if (clock < norms->clock)
		nvl_text_format(text, size, "%s: %.0f MHz, against the job's %.0f MHz", text,
				clock / 1e6, norms->clock / 1e6);
	return true;
}

static bool explain_links(char *text, size_t size, const struct nvl_job_gpu *gpu,
			  const struct norms *norms)
{
	unsigned int down = 0, slow = 0;
	double fastest = 0;

	nvl_for_each_port(port, gpu->dev)
		if (nvl_port_info(port)->fabric && nvl_port_working(port))
			fastest = fmax(fastest, port->capacity_bytes_per_sec);
	nvl_for_each_port(port, gpu->dev) {
		if (!nvl_port_info(port)->fabric)
			continue;
		down += nvl_port_failed(port);
		slow += nvl_port_working(port) &&
			port->capacity_bytes_per_sec < fastest * SAME_RATE;
	}
	if (down || slow)
		nvl_text_format(text, size, "has %u link%s %s", down ?: slow,
				(down ?: slow) == 1 ? "" : "s", down ? "down" : "at a low speed");
	return down || slow;
}

static bool explain_idle(char *text, size_t size, const struct nvl_job_gpu *gpu,
			 const struct norms *norms)
{
	double busy = figure(gpu, NVL_FIGURE_BUSY);

	if (!(norms->busy >= BUSY_RATIO && busy < norms->busy * LOW_RATE))
		return false;
	nvl_text_format(
		text, size,
		"is %.0f%% busy, against the job's %.0f%%, so it %s its host: look at %s, its data loader and its CPUs",
		100 * busy, 100 * norms->busy, busy < IDLE_RATIO ? "waits for" : "often waits for",
		gpu->process->pid < 0 ? "its process" :
					nvl_textf("process %lld", gpu->process->pid).text);
	return true;
}

static bool explain_copies(char *text, size_t size, const struct nvl_job_gpu *gpu,
			   const struct norms *norms)
{
	double c2c = figure(gpu, NVL_FIGURE_RECENT_C2C), pcie = figure(gpu, NVL_FIGURE_PCIE);
	bool by_c2c = c2c >= MIN_COPY_RATE && c2c > norms->c2c * HEAVY_COPIES;

	if (!by_c2c && !(pcie >= MIN_COPY_RATE && pcie > norms->pcie * HEAVY_COPIES))
		return false;
	nvl_text_format(text, size, "moves %s over %s, against the job's %s",
			nvl_rate_text(by_c2c ? c2c : pcie).text, by_c2c ? "C2C" : "PCIe",
			nvl_rate_text(by_c2c ? norms->c2c : norms->pcie).text);
	return true;
}

static bool explain_sharing(char *text, size_t size, const struct nvl_job_gpu *gpu,
			    const struct norms *norms)
{
	nvl_text_copy(text, size, "also runs another job");
	return nvl_gpu_has_other_job(gpu->dev, gpu->process);
}

static const struct reason {
	bool (*explain)(char *text, size_t size, const struct nvl_job_gpu *gpu,
			const struct norms *norms);
	bool hardware; /* no phase of a healthy job looks like it */
} reasons[] = {
	{ explain_clock, true }, { explain_links, true }, { explain_copies },
	{ explain_idle },	 { explain_sharing },
};

static bool has_reason(const struct nvl_job_gpu *gpu, const struct norms *norms, bool hardware)
{
	char text[NVL_TEXT_SIZE];

	return array_find(reason, reasons, ARRAY_SIZE(reasons),
			  reason->hardware == hardware &&
				  reason->explain(text, sizeof(text), gpu, norms));
}

static void explain(struct nvl_hint *hint, const struct nvl_job_gpu *gpu, const struct norms *norms)
{
	char text[NVL_TEXT_SIZE];

	array_for_each(reason, reasons, ARRAY_SIZE(reasons))
		if (reason->explain(text, sizeof(text), gpu, norms))
			nvl_hint_add_cause(hint, "%s %s %s", gpu->node->name, gpu->dev->name, text);
}

/* How the job's GPUs divide by their traffic. */
struct census {
	size_t low;
	size_t alike;
	double min_alike;
	double max_alike;
	size_t others;
	size_t awaited;
	size_t starved;
	size_t spinning;
	size_t ends; /* low ones that carry what the first or last stage of a pipeline does */
};

static bool is_low(const struct nvl_job_gpu *gpu, const struct norms *norms)
{
	double capacity = nvl_gpu_traffic(gpu->node, gpu->dev, NVL_PATH_NVLINK).capacity;

	return rate_of(gpu) < norms->rate * LOW_RATE && norms->rate >= capacity * BUSY_LOAD;
}

/* It keeps up in traffic, also in the last sample, so this is no pause. Yet it is often idle. */
static bool is_starved(const struct nvl_job_gpu *gpu, const struct norms *norms)
{
	double capacity = nvl_gpu_traffic(gpu->node, gpu->dev, NVL_PATH_NVLINK).capacity;
	double busy = figure(gpu, NVL_FIGURE_BUSY);

	return busy >= IDLE_RATIO && busy < norms->busy * LOW_RATE &&
	       norms->rate >= capacity * BUSY_LOAD && rate_of(gpu) >= norms->rate * EQUAL_RATE &&
	       figure(gpu, NVL_FIGURE_NVLINK) >= norms->rate * SAME_RATE &&
	       nvl_gpu_has_settled(gpu->dev);
}

static struct census take_census(const struct nvl_job_group *group, const struct norms *norms)
{
	struct census census = { .min_alike = INFINITY };

	nvl_for_each_job_gpu(gpu, group) {
		double share = rate_of(gpu) / norms->rate;
		bool outermost = gpu == group->gpus || gpu == &group->gpus[group->nr_gpus - 1];

		census.awaited += is_awaited(gpu, norms);
		census.starved += is_starved(gpu, norms);
		census.spinning += figure(gpu, NVL_FIGURE_BUSY) >= SPINNING_BUSY;
		if (is_low(gpu, norms)) {
			census.low++;
			census.ends += outermost && fabs(share - 0.5) < 0.1;
		} else if (share >= SAME_RATE && share <= 1 / SAME_RATE) {
			census.alike++;
			census.min_alike = min(census.min_alike, share);
			census.max_alike = max(census.max_alike, share);
		} else if (!isnan(share)) {
			census.others++;
		}
	}
	return census;
}

static bool are_few(size_t count, size_t of)
{
	return count <= max(of / 4, 2UL);
}

/* One user's processes on a host may be separate runs, of which one is idle or needs no NVLink. */
static bool is_surely_member(const struct nvl_job_gpu *gpu)
{
	return gpu->process->job.kind || gpu->process->rank != NVL_UNKNOWN;
}

static bool carries_too_little(const struct nvl_job_gpu *gpu, const struct norms *norms,
			       const struct census *census)
{
	bool silent = rate_of(gpu) < norms->rate * NO_RATE;

	if (!is_low(gpu, norms) || census->alike < 2 || census->others ||
	    !are_few(census->low, census->low + census->alike) ||
	    (silent && !is_surely_member(gpu)))
		return false;
	if (has_reason(gpu, norms, true))
		return true;
	/* For a moment, a whole stage of a pipeline may wait. */
	if (!nvl_gpu_has_settled(gpu->dev) && (census->low > 2 || census->low * 3 > census->alike))
		return false;
	if (silent || has_reason(gpu, norms, false))
		return true;
	return nvl_gpu_has_settled(gpu->dev) && census->alike >= MANY_ALIKE && census->ends < 2 &&
	       census->min_alike >= census->max_alike * EQUAL_RATE;
}

/* All carry the same, as in a collective, and most are always busy, unlike a pipeline's stages. */
static bool holds_up_each_step(const struct nvl_job_gpu *gpu, const struct nvl_job_group *group,
			       const struct norms *norms, const struct census *census)
{
	return is_starved(gpu, norms) && census->alike == group->nr_gpus &&
	       census->starved + census->spinning == group->nr_gpus &&
	       census->starved <= group->nr_gpus / 4;
}

static bool lags(const struct nvl_job_gpu *gpu, const struct nvl_job_group *group,
		 const struct norms *norms, const struct census *census)
{
	return has_low_clock(gpu, norms) || carries_too_little(gpu, norms, census) ||
	       holds_up_each_step(gpu, group, norms, census) ||
	       (is_awaited(gpu, norms) && is_surely_member(gpu) &&
		are_few(census->awaited, group->nr_gpus));
}

static void write_summary(struct nvl_hint *hint, const struct norms *norms)
{
	const char *verb = hint->nr_gpus == 1 ? "lags" : "lag";
	double rate = 0, clock = 0;

	array_for_each(gpu, hint->gpus, hint->nr_gpus) {
		rate += rate_of(gpu) / (double)hint->nr_gpus;
		clock += figure(gpu, NVL_FIGURE_SM_CLOCK) / (double)hint->nr_gpus;
	}
	if (is_awaited(hint->gpus, norms))
		nvl_text_setf(hint->summary, "%s %s idle, and the other GPUs seem to wait for %s",
			      nvl_hint_gpus_text(hint).text, hint->nr_gpus == 1 ? "is" : "are",
			      hint->nr_gpus == 1 ? "it" : "them");
	else if (is_starved(hint->gpus, norms) && !has_low_clock(hint->gpus, norms))
		nvl_text_setf(hint->summary, "%s %s often idle, while the other GPUs stay busy",
			      nvl_hint_gpus_text(hint).text, hint->nr_gpus == 1 ? "is" : "are");
	else if (is_low(hint->gpus, norms) || isnan(clock))
		nvl_text_setf(hint->summary, "%s %s, at %.0f%% of the other GPUs' NVLink rate",
			      nvl_hint_gpus_text(hint).text, verb, 100 * rate / norms->rate);
	else
		nvl_text_setf(hint->summary, "%s %s, at %.0f%% of the other GPUs' clock",
			      nvl_hint_gpus_text(hint).text, verb, 100 * clock / norms->clock);
}

void nvl_hint_find_straggler(struct nvl_hint *hint, const struct nvl_job_group *group)
{
	const struct norms norms = {
		.rate = nvl_job_spread(group, NVL_FIGURE_RECENT_NVLINK).high_median,
		.clock = nvl_job_spread(group, NVL_FIGURE_SM_CLOCK).high_median,
		.busy = nvl_job_spread(group, NVL_FIGURE_BUSY).high_median,
		.sm = nvl_job_spread(group, NVL_FIGURE_SM).high_median,
		.power = nvl_job_spread(group, NVL_FIGURE_POWER).high_median,
		.c2c = nvl_job_spread(group, NVL_FIGURE_RECENT_C2C).median,
		.pcie = nvl_job_spread(group, NVL_FIGURE_PCIE).median,
	};
	const struct census census = take_census(group, &norms);

	nvl_for_each_job_gpu(gpu, group)
		if (lags(gpu, group, &norms, &census))
			nvl_hint_add_gpu(hint, gpu);
	if (!hint->nr_gpus)
		return;
	write_summary(hint, &norms);
	array_for_each(gpu, hint->gpus, min(hint->nr_gpus, (size_t)MAX_EXPLAINED))
		explain(hint, gpu, &norms);
	if (!hint->nr_causes) {
		nvl_hint_add_cause(hint, "maybe the job gives less work to these ranks");
		nvl_hint_add_cause(hint,
				   "maybe NCCL reaches them by another path: see NCCL_DEBUG=INFO");
	}
	if (!has_reason(hint->gpus, &norms, true))
		nvl_hint_add_caveat(hint, "a pause");
}
