// SPDX-License-Identifier: GPL-2.0
/*
 * GPUs that lag their job. One shows either by carrying less than GPUs that all carry the same,
 * or by a low clock: in a collective the others wait for it, so its traffic may equal theirs.
 */
#include "hints/finders.h"
#include "model/domain.h"

/* Shares of the job's typical figure. */
#define LOW_RATE 0.6
#define SAME_RATE 0.85
#define NO_RATE 0.05
#define LOW_CLOCK 0.8
#define HEAVY_COPIES 3

#define BUSY_LOAD 0.02 /* of NVLink's capacity; below it, nothing is compared */
#define IDLE_RATIO 0.1
#define BUSY_RATIO 0.5
#define MIN_COPY_RATE 10e9
/* Fewer GPUs than this may carry the same by chance, as the hot ones among experts can. */
#define MANY_ALIKE 6
#define MAX_EXPLAINED 4

struct norms {
	double rate; /* smoothed NVLink, of the GPUs that do not lag */
	double clock;
	double busy;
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

/* A GPU with nothing to do lowers its clock too. */
static bool has_low_clock(const struct nvl_job_gpu *gpu, const struct norms *norms)
{
	return figure(gpu, NVL_FIGURE_SM_CLOCK) < norms->clock * LOW_CLOCK &&
	       !is_held_back(gpu, 1 << NVL_THROTTLE_IDLE) &&
	       figure(gpu, NVL_FIGURE_BUSY) >= BUSY_RATIO && norms->busy >= BUSY_RATIO;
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
		"is %.0f%% busy, against the job's %.0f%%, so it %s its host: look at process %lld, its data loader and its CPUs",
		100 * busy, 100 * norms->busy, busy < IDLE_RATIO ? "waits for" : "often waits for",
		gpu->process->pid);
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

static bool has_hardware_reason(const struct nvl_job_gpu *gpu, const struct norms *norms)
{
	char text[NVL_TEXT_SIZE];

	return array_find(reason, reasons, ARRAY_SIZE(reasons),
			  reason->hardware && reason->explain(text, sizeof(text), gpu, norms));
}

static void explain(struct nvl_hint *hint, const struct nvl_job_gpu *gpu, const struct norms *norms)
{
	size_t before = hint->nr_causes;
	char text[NVL_TEXT_SIZE];

	array_for_each(reason, reasons, ARRAY_SIZE(reasons))
		if (reason->explain(text, sizeof(text), gpu, norms))
			nvl_hint_add_cause(hint, "%s %s %s", gpu->node->name, gpu->dev->name, text);
	if (hint->nr_causes == before)
		nvl_hint_add_cause(
			hint,
			"%s %s shows no cause: it may have other work than the rest, or NCCL may reach it by another path",
			gpu->node->name, gpu->dev->name);
}

/* The median of the busier half, which holds even if half of the job lags. */
static double typical_rate(const struct nvl_job_group *group)
{
	double *rates = NULL, rate = NAN;
	size_t count = 0;

	nvl_for_each_job_gpu(gpu, group)
		if (!isnan(rate_of(gpu)))
			*array_add(rates, count) = rate_of(gpu);
	nvl_spread_of(rates, count);
	if (count)
		rate = rates[count / 2];
	free(rates);
	return rate;
}

/* How the job's GPUs divide by their traffic. */
struct census {
	size_t low;
	size_t alike;
	size_t others;
	size_t ends; /* low ones that carry what the first or last stage of a pipeline does */
};

static bool is_low(const struct nvl_job_gpu *gpu, const struct norms *norms)
{
	double capacity = nvl_gpu_traffic(gpu->node, gpu->dev, NVL_PATH_NVLINK).capacity;

	return rate_of(gpu) < norms->rate * LOW_RATE && norms->rate >= capacity * BUSY_LOAD;
}

static struct census take_census(const struct nvl_job_group *group, const struct norms *norms)
{
	struct census census = {};

	nvl_for_each_job_gpu(gpu, group) {
		double share = rate_of(gpu) / norms->rate;
		bool outermost = gpu == group->gpus || gpu == &group->gpus[group->nr_gpus - 1];

		if (is_low(gpu, norms)) {
			census.low++;
			census.ends += outermost && fabs(share - 0.5) < 0.1;
		} else if (share >= SAME_RATE && share <= 1 / SAME_RATE) {
			census.alike++;
		} else if (!isnan(share)) {
			census.others++;
		}
	}
	return census;
}

/* Whether a few GPUs stand apart from a job whose other GPUs do the same work. */
static bool few_stand_apart(const struct census *census)
{
	return census->alike >= 2 && !census->others &&
	       census->low <= max((census->low + census->alike) / 4, 2UL);
}

static bool carries_too_little(const struct nvl_job_gpu *gpu, const struct norms *norms,
			       const struct census *census)
{
	bool silent = rate_of(gpu) < norms->rate * NO_RATE;

	if (!is_low(gpu, norms) || !few_stand_apart(census))
		return false;
	/* One user's processes on a host may be separate runs, of which one uses no NVLink. */
	if (silent && !gpu->process->job.kind && gpu->process->rank == NVL_UNKNOWN)
		return false;
	if (has_hardware_reason(gpu, norms))
		return true;
	return nvl_gpu_has_settled(gpu->dev) && census->ends < 2 &&
	       (silent || census->alike >= MANY_ALIKE);
}

static void write_summary(struct nvl_hint *hint, const struct norms *norms)
{
	const char *verb = hint->nr_gpus == 1 ? "lags" : "lag";
	double rate = 0, clock = 0;

	array_for_each(gpu, hint->gpus, hint->nr_gpus) {
		rate += rate_of(gpu) / (double)hint->nr_gpus;
		clock += figure(gpu, NVL_FIGURE_SM_CLOCK) / (double)hint->nr_gpus;
	}
	if (rate < norms->rate * LOW_RATE || isnan(clock))
		nvl_text_setf(hint->summary, "%s %s, at %.0f%% of the other GPUs' NVLink rate",
			      nvl_hint_gpus_text(hint).text, verb, 100 * rate / norms->rate);
	else
		nvl_text_setf(hint->summary, "%s %s, at %.0f%% of the other GPUs' clock",
			      nvl_hint_gpus_text(hint).text, verb, 100 * clock / norms->clock);
}

void nvl_hint_find_straggler(struct nvl_hint *hint, const struct nvl_job_group *group)
{
	const struct norms norms = {
		.rate = typical_rate(group),
		.clock = nvl_job_spread(group, NVL_FIGURE_SM_CLOCK).median,
		.busy = nvl_job_spread(group, NVL_FIGURE_BUSY).median,
		.c2c = nvl_job_spread(group, NVL_FIGURE_RECENT_C2C).median,
		.pcie = nvl_job_spread(group, NVL_FIGURE_PCIE).median,
	};
	const struct census census = take_census(group, &norms);

	nvl_for_each_job_gpu(gpu, group)
		if (carries_too_little(gpu, &norms, &census) || has_low_clock(gpu, &norms))
			nvl_hint_add_gpu(hint, gpu);
	if (!hint->nr_gpus)
		return;
	write_summary(hint, &norms);
	array_for_each(gpu, hint->gpus, min(hint->nr_gpus, (size_t)MAX_EXPLAINED))
		explain(hint, gpu, &norms);
}
