// SPDX-License-Identifier: GPL-2.0
/* The Xid and SXid messages that each fault leaves, in the driver's formats. */
#include "base/clock.h"
#include "source/sim/world.h"

/* An old fault is logged afresh this often, so that it is among the recent events at any hour. */
#define REPEAT_EVERY 300.0
#define VICTIMS_WITHIN 2.0

/* An NVLink 5 message's first word holds its unit and reason, and the link from bit 13. */
#define LINK_SHIFT 13

struct message {
	int xid;
	const char *text;
	u32 word;
	u32 status;
};

static const struct message bad_signal = { 149, "NETIR_LINK_EVT  Fatal   XC0", 0x004405c6, 0 };
static const struct message peer_gone = { 149, "NETIR_LINK_EVT  Fatal   XC0", 0x021405c6, 0 };
static const struct message high_ber = { 149, "NETIR_BER_EVENT Nonfatal XC0", 0x00080226, 1 };
static const struct message no_answer = { 145, "RLW_SRC_TRACK Nonfatal XC1", 0x040808e2, 8 };

/* Xid 74's first word. */
#define XID74_SECONDARY 0x2
#define XID74_SEATING 0x10000

struct log {
	const struct nvl_sim *sim;
	const struct sim_clock *clock;
	struct nvl_node *node;
	struct nvl_device *dev;
};

static void add(const struct log *log, double delay, enum nvl_event_kind kind, int code,
		const char *text)
{
	const struct sim_clock *clock = log->clock;
	const bool once = log->sim->config.onset_ms;
	double repeats = floor(clock->now / REPEAT_EVERY) - floor(clock->onset / REPEAT_EVERY);
	double since = once ? clock->now - clock->onset :
			      fmod(clock->now, REPEAT_EVERY) + VICTIMS_WITHIN;
	s64 age_ms = llround(since * MSEC_PER_SEC) - llround(delay * MSEC_PER_SEC);
	struct nvl_event *event;

	if (age_ms < 0)
		return;
	log->dev->xids += once ? 1 : (s64)repeats;
	event = nvl_event_add(log->node, kind);
	event->age_ms = age_ms;
	event->time_ms = max(clock->wall_ms - age_ms, 0LL);
	event->code = code;
	nvl_text_set(event->device, log->dev->name);
	nvl_text_set(event->pci, log->dev->pci);
	nvl_text_set(event->text, text);
}

static void add_nvlink5(const struct log *log, double delay, const struct message *message,
			unsigned int link)
{
	char text[NVL_TEXT_SIZE];

	nvl_text_setf(text, "%s i0 Link %02u (0x%08x 0x%08x 0x%08x 0x%08x 0x%08x 0x%08x)",
		      message->text, link, message->word | link << LINK_SHIFT, message->status, 0,
		      0, 0, 0);
	add(log, delay, NVL_EVENT_XID, message->xid, text);
}

static void add_link_down(const struct log *log, unsigned int link, bool own_fault)
{
	double delay = own_fault ? 0 : 0.01;
	char text[NVL_TEXT_SIZE];

	if (log->sim->system->generation >= 5) {
		add_nvlink5(log, delay, own_fault ? &bad_signal : &peer_gone, link);
		return;
	}
	nvl_text_setf(text,
		      "NVLink: fatal error detected on link %u(0x%x, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0)",
		      link, own_fault ? XID74_SEATING : XID74_SECONDARY);
	add(log, delay, NVL_EVENT_XID, 74, text);
}

/* The rest of the job times out on a GPU that has lost a link, or is gone. */
static void add_victim(const struct log *log, unsigned int gpu, enum nvl_sim_fault fault)
{
	const struct nvl_sim *sim = log->sim;
	unsigned int culprit = sim->sites[fault].gpu;
	u64 key = sim_mix(sim_key(sim, SIM_DRAW_GPU, gpu), fault);

	if (gpu == culprit || !sim_struck(sim, log->clock, fault, culprit) ||
	    sim->system->generation < 5)
		return;
	if (sim_work(sim, gpu).process && sim_same_job(sim, gpu, culprit))
		add_nvlink5(log, sim_between(key, 0, 0.05, VICTIMS_WITHIN), &no_answer,
			    (unsigned int)sim_between(key, 1, 0, sim->system->links_per_gpu));
}

static void add_gpu_events(const struct log *log, unsigned int gpu)
{
	const struct nvl_sim *sim = log->sim;

	if (sim_struck(sim, log->clock, NVL_SIM_GPU_LOST, gpu)) {
		add(log, 0, NVL_EVENT_XID, 79, "GPU has fallen off the bus.");
		return;
	}
	for (struct sim_end end = { gpu }; end.link < sim->system->links_per_gpu; end.link++) {
		enum nvl_sim_fault fault = sim_link_fault(sim, log->clock, end);

		if (fault == NVL_SIM_LINK_DOWN)
			add_link_down(log, end.link, sim->sites[fault].gpu == gpu);
		else if (fault == NVL_SIM_SWITCH_FAILED || fault == NVL_SIM_GPU_LOST)
			add_link_down(log, end.link, false);
		else if (fault == NVL_SIM_LINK_DEGRADING && sim->system->generation >= 5)
			add_nvlink5(log, 0, &high_ber, end.link);
	}
	if (sim_struck(sim, log->clock, NVL_SIM_LINK_DOWN, gpu) && sim->system->generation >= 5)
		add(log, 0.001, NVL_EVENT_XID, 154,
		    "GPU recovery action changed from 0x0 (None) to 0x4 (Drain and Reset)");
	add_victim(log, gpu, NVL_SIM_LINK_DOWN);
	add_victim(log, gpu, NVL_SIM_GPU_LOST);
}

/* Only a switch on the PCI bus has a driver to speak for it. */
static void add_switch_event(struct log *log, unsigned int host)
{
	const struct nvl_sim *sim = log->sim;
	struct sim_end site = sim->sites[NVL_SIM_SWITCH_FAILED];
	char text[NVL_TEXT_SIZE];
	s64 port;

	if (!sim->system->switches_on_pci || sim_host_of(sim, site.gpu) != host ||
	    !sim_struck(sim, log->clock, NVL_SIM_SWITCH_FAILED, site.gpu))
		return;
	log->dev =
		nvl_device_find(log->node, sim_switch_name(sim_far_switch(sim, site, &port)).text);
	nvl_text_setf(text, "Fatal, Link %lld LTSSM Fault Up", port);
	add(log, 0, NVL_EVENT_SXID, 20034, text);
}

void sim_add_events(const struct nvl_sim *sim, const struct sim_clock *clock, unsigned int host,
		    struct nvl_node *node)
{
	struct log log = { sim, clock, node };

	if (!sim->config.faults)
		return;
	add_switch_event(&log, host);
	for (unsigned int index = 0; index < sim->system->gpus_per_host; index++) {
		log.dev = &node->devices[index];
		add_gpu_events(&log, host * sim->system->gpus_per_host + index);
	}
	nvl_events_sort(node);
}
