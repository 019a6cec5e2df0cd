// SPDX-License-Identifier: GPL-2.0
#include "adapters/watch.h"

#include <string.h>

#include "adapters/inventory.h"
#include "base/clock.h"
#include "base/worker.h"

#define SECTION "adapters"

/* Periods, in intervals. */
#define STATE_INTERVALS 5
#define ERROR_INTERVALS 30
#define SCAN_INTERVALS 60
/* A device appears before its files do, and a function loses one driver before it gains another. */
#define SETTLE_INTERVALS 3

/* Long enough for a rate, and well before the second sample of a program that takes only two. */
#define SECOND_ROUND_MS 70
/* A round should end this long before the sample that reports it. */
#define MARGIN_MS 20
/* A caller that waits allows the adapters this long, and the thread longer to get a CPU. */
#define READ_WAIT_MS 50
#define ROUND_WAIT_MS 250
/* A reading is too old after two intervals and this. */
#define GRACE_MS 500

static const struct nvl_config_section adapters_section = {
	.name = SECTION,
	.keys = (const char *const[]){ "devices", NULL },
};
NVL_CONFIG_SECTION(adapters_section);

struct nvl_adapter_watch {
	struct nvl_worker worker;
	/* The caller's alone. */
	s64 look_ms; /* when to look for a first adapter again */
	s64 wait_until_ms;

	/* The worker's alone, once it has started. */
	struct nvl_inventory inventory;
	u64 fingerprint;
	s64 scan_ms;
	s64 last_epoch;
	u64 rounds;

	/* Under the worker's lock, which is never held during a read. */
	s64 interval_ms;
	s64 due_ms; /* of the next round */
	s64 round_ms; /* how long the last one took to read the byte counters */
	u64 refreshes_asked, refreshes_begun, refreshes_done;
	char busy_with[64]; /* the adapter that is being read, or "" */
	s64 busy_since_ms; /* when the reads began, or a refresh was asked for during them */
	struct nvl_adapter *adapters;
	size_t nr_adapters;
	char problem[NVL_TEXT_SIZE];
};

static struct nvl_adapter_watch *to_watch(struct nvl_worker *worker)
{
	return container_of(worker, struct nvl_adapter_watch, worker);
}

static void set_busy(struct nvl_adapter_watch *watch, const char *name)
{
	pthread_mutex_lock(&watch->worker.lock);
	if (!watch->busy_with[0]) {
		watch->busy_since_ms = nvl_monotonic_ms();
		pthread_cond_broadcast(&watch->worker.changed);
	}
	nvl_text_set(watch->busy_with, name);
	pthread_mutex_unlock(&watch->worker.lock);
}

static void free_published(struct nvl_adapter_watch *watch)
{
	nvl_for_each_adapter(adapter, watch)
		nvl_counters_clear(&adapter->counters);
	free(watch->adapters);
	watch->adapters = NULL;
	watch->nr_adapters = 0;
}

static void publish(struct nvl_adapter_watch *watch)
{
	struct nvl_inventory *inventory = &watch->inventory;

	pthread_mutex_lock(&watch->worker.lock);
	free_published(watch);
	nvl_text_set(watch->problem, inventory->problem);
	array_for_each(port, inventory->ports, inventory->nr_ports) {
		struct nvl_adapter *copy = array_add(watch->adapters, watch->nr_adapters);

		/* One series for all ports, so that one that returns never repeats an epoch. */
		if (port->restarted)
			port->adapter.epoch = watch->last_epoch++;
		port->restarted = false;
		*copy = port->adapter;
		nvl_counters_unshare(&copy->counters);
		array_for_each(problem, port->problems, NVL_NR_RDMA_GROUPS)
			if (*problem && !watch->problem[0])
				nvl_text_set(watch->problem, *problem);
	}
	pthread_mutex_unlock(&watch->worker.lock);
}

static void scan_if_due(struct nvl_adapter_watch *watch, s64 interval_ms)
{
	u64 fingerprint = nvl_inventory_fingerprint(&watch->inventory);
	bool changed = fingerprint != watch->fingerprint;
	s64 now_ms = nvl_monotonic_ms();

	if (!changed && now_ms < watch->scan_ms)
		return;
	watch->fingerprint = fingerprint;
	watch->scan_ms = now_ms + (changed ? SETTLE_INTERVALS : SCAN_INTERVALS) * interval_ms;
	nvl_inventory_scan(&watch->inventory);
	/* Should the first read hang, the adapters are at least listed. */
	if (!watch->rounds)
		publish(watch);
}

/* Half an interval early, so that jitter does not put a reading off by a whole one. */
static bool is_due(const struct nvl_rdma_port *port, enum nvl_rdma_group group, s64 interval_ms)
{
	s64 intervals = group == NVL_RDMA_STATE ? STATE_INTERVALS : ERROR_INTERVALS;

	return !port->read_ms[group] || nvl_monotonic_ms() - port->read_ms[group] >=
						intervals * interval_ms - interval_ms / 2;
}

static void read_port(struct nvl_adapter_watch *watch, struct nvl_rdma_port *port,
		      enum nvl_rdma_group group)
{
	if (watch->worker.stopping)
		return;
	set_busy(watch, port->adapter.name);
	nvl_rdma_port_read(port, group);
}

/* A refresh makes everything due. */
static void read_round(struct nvl_adapter_watch *watch, s64 interval_ms, bool refresh)
{
	struct nvl_inventory *inventory = &watch->inventory;
	s64 start_ms = nvl_monotonic_ms(), took_ms;

	scan_if_due(watch, interval_ms);
	array_for_each(port, inventory->ports, inventory->nr_ports) {
		if (refresh)
			memset(port->read_ms, 0, sizeof(port->read_ms));
		read_port(watch, port, NVL_RDMA_BYTES);
	}
	took_ms = nvl_monotonic_ms() - start_ms;
	array_for_each(port, inventory->ports, inventory->nr_ports)
		if (is_due(port, NVL_RDMA_STATE, interval_ms))
			read_port(watch, port, NVL_RDMA_STATE);
	publish(watch);

	pthread_mutex_lock(&watch->worker.lock);
	watch->round_ms = took_ms;
	if (!watch->rounds++)
		watch->due_ms = nvl_monotonic_ms() + SECOND_ROUND_MS;
	pthread_mutex_unlock(&watch->worker.lock);
}

/* Errors take five times as many reads as bytes, so a round may come between two ports. */
static bool read_some_errors(struct nvl_adapter_watch *watch, s64 interval_ms)
{
	struct nvl_rdma_port *oldest = watch->inventory.ports;

	array_for_each(port, watch->inventory.ports, watch->inventory.nr_ports)
		if (port->read_ms[NVL_RDMA_ERRORS] < oldest->read_ms[NVL_RDMA_ERRORS])
			oldest = port;
	if (!watch->inventory.nr_ports || !is_due(oldest, NVL_RDMA_ERRORS, interval_ms))
		return false;
	read_port(watch, oldest, NVL_RDMA_ERRORS);
	publish(watch);
	return true;
}

/* Product data is slow, so it comes after the first rates, and one function between rounds. */
static bool read_some_vpd(struct nvl_adapter_watch *watch)
{
	struct nvl_vpd *vpd = nvl_vpd_next_unread(&watch->inventory.vpd);

	if (!vpd || watch->rounds < 2)
		return false;
	set_busy(watch, vpd->address);
	nvl_vpd_read(vpd);
	if (!nvl_vpd_next_unread(&watch->inventory.vpd)) {
		nvl_inventory_scan(&watch->inventory);
		publish(watch);
	}
	set_busy(watch, "");
	return true;
}

static s64 watch_work(struct nvl_worker *worker)
{
	struct nvl_adapter_watch *watch = to_watch(worker);
	s64 interval_ms, due_ms;
	bool refresh, due;

	pthread_mutex_lock(&worker->lock);
	refresh = watch->refreshes_begun != watch->refreshes_asked;
	watch->refreshes_begun = watch->refreshes_asked;
	interval_ms = watch->interval_ms;
	due = nvl_monotonic_ms() >= watch->due_ms;
	if (due)
		watch->due_ms = NVL_WORKER_NEVER;
	if (refresh)
		watch->busy_with[0] = '\0'; /* its caller's wait begins with its first read */
	pthread_mutex_unlock(&worker->lock);

	if (refresh || due)
		read_round(watch, interval_ms, refresh);
	if (read_some_errors(watch, interval_ms))
		return 0;

	pthread_mutex_lock(&worker->lock);
	watch->busy_with[0] = '\0';
	watch->refreshes_done = watch->refreshes_begun;
	due_ms = watch->due_ms;
	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
	return !refresh && !due && !read_some_vpd(watch) ? due_ms : 0;
}

static void watch_free(struct nvl_worker *worker)
{
	struct nvl_adapter_watch *watch = to_watch(worker);

	free_published(watch);
	nvl_inventory_free(&watch->inventory);
	free(watch);
}

static const struct nvl_worker_ops watch_ops = { .work = watch_work, .release = watch_free };

struct nvl_adapter_watch *nvl_adapter_watch_open(const struct nvl_config *config, s64 interval_ms)
{
	const struct nvl_setting *devices = nvl_config_find(config, SECTION, "devices");
	struct nvl_adapter_watch *watch;

	if (devices && !strcasecmp(devices->value, "none"))
		return NULL;
	watch = xzalloc(sizeof(*watch));
	nvl_worker_init(&watch->worker, &watch_ops);
	watch->interval_ms = interval_ms;
	watch->due_ms = NVL_WORKER_NEVER;
	watch->inventory.root = nvl_config_file(config, "services", "host_root", "");
	if (devices && devices->value[0] && strcasecmp(devices->value, "auto") != 0)
		watch->inventory.chosen = xstrdup(devices->value);
	return watch;
}

void nvl_adapter_watch_prepare(struct nvl_adapter_watch *watch)
{
	struct nvl_bus bus;

	if (!watch)
		return;
	nvl_bus_scan(&bus, watch->inventory.root);
	nvl_vpd_open(&watch->inventory.vpd, &bus);
	nvl_bus_free(&bus);
}

void nvl_adapter_watch_start(struct nvl_adapter_watch *watch)
{
	s64 now_ms = nvl_monotonic_ms();

	if (!watch || watch->worker.started || now_ms < watch->look_ms)
		return;
	watch->look_ms = now_ms + STATE_INTERVALS * watch->interval_ms;
	if (!watch->inventory.chosen && !nvl_inventory_fingerprint(&watch->inventory))
		return;
	watch->refreshes_asked++;
	watch->wait_until_ms = now_ms + ROUND_WAIT_MS;
	nvl_worker_start(&watch->worker);
}

/* With the lock held. */
static s64 wait_deadline(const struct nvl_adapter_watch *watch, s64 latest_ms)
{
	return watch->busy_with[0] ? min(watch->busy_since_ms + READ_WAIT_MS, latest_ms) :
				     latest_ms;
}

void nvl_adapter_watch_close(struct nvl_adapter_watch *watch)
{
	s64 now_ms = nvl_monotonic_ms(), deadline_ms;

	if (!watch)
		return;
	pthread_mutex_lock(&watch->worker.lock);
	deadline_ms = wait_deadline(watch, now_ms + ROUND_WAIT_MS);
	pthread_mutex_unlock(&watch->worker.lock);
	if (nvl_worker_stop(&watch->worker, deadline_ms - now_ms))
		watch_free(&watch->worker);
}

void nvl_adapter_watch_set_interval(struct nvl_adapter_watch *watch, s64 interval_ms)
{
	if (!watch)
		return;
	pthread_mutex_lock(&watch->worker.lock);
	watch->interval_ms = interval_ms;
	pthread_mutex_unlock(&watch->worker.lock);
	/* The last reading may be too old for a shorter interval. */
	nvl_adapter_watch_refresh(watch);
}

void nvl_adapter_watch_refresh(struct nvl_adapter_watch *watch)
{
	if (!watch || !watch->worker.started)
		return;
	pthread_mutex_lock(&watch->worker.lock);
	watch->refreshes_asked++;
	watch->busy_since_ms = nvl_monotonic_ms();
	watch->wait_until_ms = watch->busy_since_ms + ROUND_WAIT_MS;
	pthread_mutex_unlock(&watch->worker.lock);
	nvl_worker_wake(&watch->worker);
}

void nvl_adapter_watch_wait(struct nvl_adapter_watch *watch)
{
	if (!watch || !watch->wait_until_ms)
		return;
	pthread_mutex_lock(&watch->worker.lock);
	while (watch->refreshes_done != watch->refreshes_asked &&
	       nvl_cond_wait_until(&watch->worker.changed, &watch->worker.lock,
				   wait_deadline(watch, watch->wait_until_ms)))
		;
	pthread_mutex_unlock(&watch->worker.lock);
	watch->wait_until_ms = 0;
}

/* A GPU that the source cannot see keeps its address, and so its share of the traffic. */
static void name_gpus(const struct nvl_node *host, struct nvl_adapter *adapter)
{
	struct nvl_long_text addresses = nvl_textf("%s", adapter->gpus);
	char *rest = addresses.text, *address;

	adapter->gpus[0] = '\0';
	if (!*rest) {
		nvl_for_each_device(dev, host)
			if (dev->type == NVL_DEVICE_TYPE_GPU)
				nvl_text_join(adapter->gpus, " ", "%s", dev->name);
		return;
	}
	while ((address = strsep(&rest, " "))) {
		const struct nvl_device *gpu = nvl_device_find_pci(host, address);

		nvl_text_join(adapter->gpus, " ", "%s", gpu ? gpu->name : address);
	}
}

/* Returns whether its readings are fresh. If not, only what identifies it is reported. */
static bool report_adapter(struct nvl_node *host, const struct nvl_adapter *from, s64 oldest_ms)
{
	struct nvl_adapter *adapter = nvl_adapter_add(host, from->name, from->port);
	bool fresh = from->sample_ns != NVL_UNKNOWN && from->sample_ns / NSEC_PER_MSEC >= oldest_ms;

	if (fresh) {
		*adapter = *from;
		nvl_counters_unshare(&adapter->counters);
	} else {
		nvl_text_set(adapter->pci, from->pci);
		nvl_text_set(adapter->gpus, from->gpus);
		adapter->link_layer = from->link_layer;
		adapter->socket = from->socket;
		adapter->pairing = from->pairing;
		adapter->epoch = from->epoch;
	}
	name_gpus(host, adapter);
	return fresh;
}

/* A round that is planned stays, unless it is too late: samples may come faster than intervals. */
static bool plan_round(struct nvl_adapter_watch *watch, s64 clock_ms)
{
	s64 lead_ms = min(MARGIN_MS + 2 * watch->round_ms, watch->interval_ms / 2);
	s64 due_ms = clock_ms + watch->interval_ms - lead_ms;

	if (watch->due_ms <= due_ms)
		return false;
	watch->due_ms = due_ms;
	return true;
}

void nvl_adapter_watch_report(struct nvl_adapter_watch *watch, struct nvl_node *host, s64 clock_ms)
{
	bool fresh, planned;

	nvl_adapter_watch_start(watch);
	if (!watch || !watch->worker.started)
		return;
	nvl_adapter_watch_wait(watch);
	nvl_node_edit(host);

	pthread_mutex_lock(&watch->worker.lock);
	fresh = watch->nr_adapters || watch->refreshes_done;
	nvl_for_each_adapter(adapter, watch)
		fresh &=
			report_adapter(host, adapter, clock_ms - 2 * watch->interval_ms - GRACE_MS);
	/* No rule needs the adapters, so these gaps count as covered. */
	if (!fresh)
		nvl_gap_add(host, NVL_READING_ADAPTERS, NVL_GAP_FAILED, true,
			    "%s has not answered in time",
			    watch->busy_with[0] ? watch->busy_with : "sysfs");
	else if (watch->problem[0])
		nvl_gap_add(host, NVL_READING_ADAPTERS, NVL_GAP_FAILED, true, "%s", watch->problem);
	planned = plan_round(watch, clock_ms);
	pthread_mutex_unlock(&watch->worker.lock);
	if (planned)
		nvl_worker_wake(&watch->worker);
}
