/* SPDX-License-Identifier: GPL-2.0 */
/* What the simulator's files share. Hosts and GPUs are numbered across all domains. */
#ifndef NVL_SOURCE_SIM_WORLD_H
#define NVL_SOURCE_SIM_WORLD_H

#include "base/clock.h"
#include "source/sim/sim.h"

#define SIM_NO_FAULT NVL_SIM_NR_FAULTS

/* What is given as a rate or a ratio, and not as a count, is a mean over this many seconds. */
#define SIM_RATE_SPAN 1.0

/* One end of an NVLink. */
struct sim_end {
	unsigned int gpu;
	unsigned int link;
};

struct nvl_sim {
	struct nvl_sim_config config;
	const struct nvl_system *system;
	struct sim_end sites[NVL_SIM_NR_FAULTS]; /* of a fault on a GPU or tray, any link of it */
	unsigned int second_lagging_gpu;
};

/* A moment, in seconds since the machines started. */
struct sim_clock {
	double now;
	double onset; /* of the faults */
	s64 wall_ms;
};

/* Each purpose draws its own numbers, so that adding one changes no other. */
enum sim_draw {
	SIM_DRAW_IDENTITY,
	SIM_DRAW_DOMAIN,
	SIM_DRAW_GROUP,
	SIM_DRAW_PARTITION,
	SIM_DRAW_GPU,
	SIM_DRAW_LINK,
	SIM_DRAW_SIGNAL,
	SIM_DRAW_FAULT,
	SIM_DRAW_ACTIVITY,
	SIM_DRAW_POD,
};

/* The output function of SplitMix64, as a hash of @key and @n. */
static inline u64 sim_mix(u64 key, u64 n)
{
	u64 x = key + (n + 1) * 0x9e3779b97f4a7c15ULL;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
	x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
	return x ^ x >> 31;
}

static inline u64 sim_key(const struct nvl_sim *sim, enum sim_draw draw, u64 n)
{
	return sim_mix(sim_mix(sim->config.seed, draw), n);
}

static inline u64 sim_end_key(const struct nvl_sim *sim, enum sim_draw draw, struct sim_end end)
{
	return sim_mix(sim_key(sim, draw, end.gpu), end.link);
}

/* Draw number @n of @key, evenly from @low to @high. */
static inline double sim_between(u64 key, u64 n, double low, double high)
{
	return low + (high - low) * (double)(sim_mix(key, n) >> 11) * 0x1p-53;
}

static inline unsigned int sim_gpus_per_domain(const struct nvl_sim *sim)
{
	return sim->system->hosts * sim->system->gpus_per_host;
}

static inline unsigned int sim_host_of(const struct nvl_sim *sim, unsigned int gpu)
{
	return gpu / sim->system->gpus_per_host;
}

static inline unsigned int sim_domain_of(const struct nvl_sim *sim, unsigned int gpu)
{
	return gpu / sim_gpus_per_domain(sim);
}

static inline s64 sim_sample_ns(const struct sim_clock *clock)
{
	return llround(clock->now * MSEC_PER_SEC) * NSEC_PER_MSEC;
}

/* layout.c: names and cables */

struct nvl_short_text sim_host_name(const struct nvl_sim *sim, unsigned int host);
struct nvl_short_text sim_gpu_name(const struct nvl_sim *sim, unsigned int gpu);
struct nvl_short_text sim_switch_name(unsigned int chip);
/* False unless @end is wired straight to another GPU. */
bool sim_far_gpu(const struct nvl_sim *sim, struct sim_end end, struct sim_end *far);
/* The chip, numbered within the domain, that @end reaches in a system with switches. */
unsigned int sim_far_switch(const struct nvl_sim *sim, struct sim_end end, s64 *port);
/* Write @prefix and a UUID into the @size bytes of @text. */
void sim_set_uuid(char *text, size_t size, const char *prefix, u64 key);
unsigned int sim_socket_of(const struct nvl_sim *sim, unsigned int gpu);
void sim_identify_gpu(const struct nvl_sim *sim, unsigned int gpu, struct nvl_device *dev);

/* jobs.c: traffic */

struct sim_cycle;

/* One GPU's part in the job. */
struct sim_work {
	const char *process; /* NULL on an idle GPU */
	unsigned int team; /* only GPUs of one team in one domain talk to each other */
	unsigned int rank; /* in its team */
	unsigned int partition; /* from 1, or 0 where the domain is not partitioned */
	u64 rhythm; /* GPUs that share it keep step */
	double lead; /* seconds by which it runs ahead of that rhythm */
	double weight; /* of its traffic, up to 1 */
	double pace; /* the share of that which it still carries after slowed_at */
	double slowed_at;
	const struct sim_cycle *nvlink, *to_cpu, *from_cpu;
	const struct sim_cycle *steps; /* its exchanges, whichever path they take */
	double network_share; /* of an adapter's capacity, when the steps are at full load */
};

/* As the job plans it. See sim_work_done() for what faults make of that. */
struct sim_work sim_work(const struct nvl_sim *sim, unsigned int gpu);
bool sim_same_job(const struct nvl_sim *sim, unsigned int gpu, unsigned int other);
/* The traffic of @cycle up to @time, in seconds at full capacity. It never falls. */
double sim_busy_seconds(const struct sim_work *work, const struct sim_cycle *cycle, double time);
/* The share of capacity that it took in the @span seconds before @time. */
double sim_load(const struct sim_work *work, const struct sim_cycle *cycle, double time,
		double span);
/* @x plus noise drawn from @key. Its slope stays within @depth of 1, and changes each @step. */
double sim_jitter(u64 key, double x, double step, double depth);

/* faults.c: where faults strike and what they log */

int sim_place_faults(struct nvl_sim *sim, struct nvl_error *err);
/* Whether @fault has struck this GPU or, for a fault of a whole tray, its host. */
bool sim_struck(const struct nvl_sim *sim, const struct sim_clock *clock, enum nvl_sim_fault fault,
		unsigned int gpu);
struct sim_work sim_work_done(const struct nvl_sim *sim, const struct sim_clock *clock,
			      unsigned int gpu);
/* The most severe fault that has struck the link at @end, or SIM_NO_FAULT. */
enum nvl_sim_fault sim_link_fault(const struct nvl_sim *sim, const struct sim_clock *clock,
				  struct sim_end end);

/* activity.c */
void sim_set_activity(const struct nvl_sim *sim, const struct sim_clock *clock, unsigned int gpu,
		      struct nvl_device *dev);

/* adapters.c */
void sim_add_adapters(const struct nvl_sim *sim, const struct sim_clock *clock, unsigned int host,
		      struct nvl_node *node);
/* What a GPU sends to, and receives from, an adapter on its own PCIe switch. 0 if it has none. */
double sim_direct_network_rate(const struct nvl_sim *sim, const struct sim_work *work, double time);

/* processes.c */
void sim_add_process(const struct nvl_sim *sim, unsigned int gpu, struct nvl_device *dev);

/* log.c */
void sim_add_events(const struct nvl_sim *sim, const struct sim_clock *clock, unsigned int host,
		    struct nvl_node *node);

/* links.c */
void sim_add_links(const struct nvl_sim *sim, const struct sim_clock *clock, unsigned int gpu,
		   struct nvl_device *dev);

#endif
