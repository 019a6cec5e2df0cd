// SPDX-License-Identifier: GPL-2.0
/*
 * Look-alikes of Grace's C2C and SCF PMUs, for two sockets. They keep the real driver's rules: six
 * counters, which perf multiplexes; one owning CPU, which moves on hotplug; no sampling and no
 * tasks; and, without the port filter, a config1 that is silently ignored.
 */
#include <linux/cpuhotplug.h>
#include <linux/math64.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/sched/clock.h>

#include "fake.h"
#include "traffic.h"

#define NR_SOCKETS 2
#define NR_COUNTERS 6

enum kind {
	C2C0,
	C2C1,
	SCF,
	NR_KINDS
};
enum mode {
	MODE_NONE,
	MODE_FILTER,
	MODE_NOFILTER
};

struct fake_pmu {
	struct pmu pmu;
	char name[32];
	enum kind kind;
	unsigned int socket;
	unsigned int cpu;
	unsigned int counters_in_use;
	bool registered;
};

static const char *const mode_names[] = { "none", "filter", "nofilter" };
static const char *const kind_names[] = { "nvlink_c2c0", "nvlink_c2c1", "scf" };

static struct fake_pmu pmus[NR_SOCKETS * NR_KINDS];
static enum mode mode;
static bool loaded;
static int hotplug_state;

/* Open events, or -1 while the PMUs are being replaced. perf cannot remove a PMU that is in use. */
static atomic_t users;

static struct fake_pmu *to_fake(struct pmu *pmu)
{
	return container_of(pmu, struct fake_pmu, pmu);
}

static u64 c2c_rate(const struct fake_pmu *fake, const struct perf_event_attr *attr)
{
	unsigned int ports = mode == MODE_FILTER && (attr->config1 & 3) ? attr->config1 & 3 : 3;
	bool remote = attr->config & 1, c2c = fake->kind == C2C1;
	unsigned int port;
	u64 rate = 0;

	for (port = 0; port < 2; port++) {
		if (!(ports & BIT(port)))
			continue;
		if (attr->config <= 1)
			rate += FAKE_GPU_READS(fake->socket, port, c2c, remote);
		else if (attr->config <= 3)
			rate += FAKE_GPU_WRITES(fake->socket, port, c2c, remote);
	}
	return rate;
}

static u64 counts_per_sec(const struct perf_event *event)
{
	const struct fake_pmu *fake = to_fake(event->pmu);

	if (fake->kind != SCF)
		return c2c_rate(fake, &event->attr);
	if (event->attr.config == 0x16d)
		return FAKE_CPU_LOADS(fake->socket) / 32;
	return event->attr.config == 0x1a0 ? FAKE_CPU_STORES(fake->socket) : 0;
}

static void event_destroy(struct perf_event *event)
{
	atomic_dec(&users);
}

static int event_init(struct perf_event *event)
{
	struct fake_pmu *fake = to_fake(event->pmu);

	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (is_sampling_event(event))
		return -EOPNOTSUPP;
	if (event->cpu < 0 || (event->attach_state & PERF_ATTACH_TASK) ||
	    cpu_to_node(event->cpu) != fake->socket || fake->cpu >= nr_cpu_ids)
		return -EINVAL;
	if (!atomic_inc_unless_negative(&users))
		return -ENODEV;
	event->destroy = event_destroy;
	event->cpu = fake->cpu;
	return 0;
}

static void event_read(struct perf_event *event)
{
	u64 now = local_clock();

	if (event->hw.state & PERF_HES_STOPPED)
		return;
	local64_add(mul_u64_u64_div_u64(now - local64_xchg(&event->hw.prev_count, now),
					counts_per_sec(event), NSEC_PER_SEC),
		    &event->count);
}

static void event_start(struct perf_event *event, int flags)
{
	local64_set(&event->hw.prev_count, local_clock());
	event->hw.state = 0;
}

static void event_stop(struct perf_event *event, int flags)
{
	event_read(event);
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static int event_add(struct perf_event *event, int flags)
{
	struct fake_pmu *fake = to_fake(event->pmu);

	if (fake->counters_in_use == NR_COUNTERS)
		return -EAGAIN;
	fake->counters_in_use++;
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	if (flags & PERF_EF_START)
		event_start(event, flags);
	return 0;
}

static void event_del(struct perf_event *event, int flags)
{
	event_stop(event, flags);
	to_fake(event->pmu)->counters_in_use--;
}

PMU_FORMAT_ATTR(event, "config:0-32");
PMU_FORMAT_ATTR(port, "config1:0-1");

static struct attribute *plain_format[] = { &format_attr_event.attr, NULL };
static struct attribute *filter_format[] = { &format_attr_event.attr, &format_attr_port.attr,
					     NULL };
static const struct attribute_group plain_group = { .name = "format", .attrs = plain_format };
static const struct attribute_group filter_group = { .name = "format", .attrs = filter_format };
static const struct attribute_group *plain_groups[] = { &plain_group, NULL };
static const struct attribute_group *filter_groups[] = { &filter_group, NULL };

static void unregister_pmus(void)
{
	struct fake_pmu *fake;

	for (fake = pmus; fake < pmus + ARRAY_SIZE(pmus); fake++) {
		if (fake->registered)
			perf_pmu_unregister(&fake->pmu);
		fake->registered = false;
	}
}

static int register_pmus(void)
{
	struct fake_pmu *fake;
	int err;

	for (fake = pmus; mode != MODE_NONE && fake < pmus + ARRAY_SIZE(pmus); fake++) {
		bool filter = mode == MODE_FILTER && fake->kind != SCF;

		fake->pmu = (struct pmu){
			.module = THIS_MODULE,
			.task_ctx_nr = perf_invalid_context,
			.capabilities = PERF_PMU_CAP_NO_EXCLUDE,
			.attr_groups = filter ? filter_groups : plain_groups,
			.event_init = event_init,
			.add = event_add,
			.del = event_del,
			.start = event_start,
			.stop = event_stop,
			.read = event_read,
		};
		err = perf_pmu_register(&fake->pmu, fake->name, -1);
		if (err) {
			unregister_pmus();
			mode = MODE_NONE;
			return err;
		}
		fake->registered = true;
	}
	return 0;
}

static int cpu_came(unsigned int cpu)
{
	struct fake_pmu *fake;

	for (fake = pmus; fake < pmus + ARRAY_SIZE(pmus); fake++)
		if (fake->socket == cpu_to_node(cpu) && fake->cpu >= nr_cpu_ids)
			fake->cpu = cpu;
	return 0;
}

static int cpu_goes(unsigned int cpu)
{
	unsigned int other, heir = nr_cpu_ids;
	struct fake_pmu *fake;

	for_each_online_cpu(other)
		if (other != cpu && cpu_to_node(other) == cpu_to_node(cpu))
			heir = other;

	for (fake = pmus; fake < pmus + ARRAY_SIZE(pmus); fake++) {
		if (fake->cpu != cpu)
			continue;
		if (fake->registered && heir < nr_cpu_ids)
			perf_pmu_migrate_context(&fake->pmu, cpu, heir);
		fake->cpu = heir;
	}
	return 0;
}

static int mode_set(const char *text, const struct kernel_param *kp)
{
	int new_mode = sysfs_match_string(mode_names, text);
	int err;

	if (new_mode < 0)
		return new_mode;
	if (atomic_cmpxchg(&users, 0, -1))
		return -EBUSY;
	unregister_pmus();
	mode = new_mode;
	err = loaded ? register_pmus() : 0;
	atomic_set(&users, 0);
	return err;
}

static int mode_get(char *buf, const struct kernel_param *kp)
{
	return sysfs_emit(buf, "%s\n", mode_names[mode]);
}

static const struct kernel_param_ops mode_ops = { .set = mode_set, .get = mode_get };

module_param_cb(pmu, &mode_ops, NULL, 0644);
MODULE_PARM_DESC(pmu, "Grace's PMUs: none (default), filter or nofilter");

static int events_get(char *buf, const struct kernel_param *kp)
{
	return sysfs_emit(buf, "%d\n", atomic_read(&users));
}

static int events_set(const char *text, const struct kernel_param *kp)
{
	return -EPERM;
}

static const struct kernel_param_ops events_ops = { .set = events_set, .get = events_get };

module_param_cb(open_events, &events_ops, NULL, 0444);
MODULE_PARM_DESC(open_events, "Read-only: how many perf events are open on the PMUs");

int fake_pmu_init(void)
{
	unsigned int i;
	int err;

	for (i = 0; i < ARRAY_SIZE(pmus); i++) {
		pmus[i].socket = i / NR_KINDS;
		pmus[i].kind = i % NR_KINDS;
		pmus[i].cpu = nr_cpu_ids;
		snprintf(pmus[i].name, sizeof(pmus[i].name), "nvidia_%s_pmu_%u",
			 kind_names[pmus[i].kind], pmus[i].socket);
	}
	hotplug_state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "perf/nvlfabric_fake:online",
					  cpu_came, cpu_goes);
	if (hotplug_state < 0)
		return hotplug_state;

	kernel_param_lock(THIS_MODULE);
	err = register_pmus();
	loaded = !err;
	kernel_param_unlock(THIS_MODULE);
	if (err)
		cpuhp_remove_state_nocalls(hotplug_state);
	return err;
}

void fake_pmu_exit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
	kernel_param_lock(THIS_MODULE);
	loaded = false;
	unregister_pmus();
	kernel_param_unlock(THIS_MODULE);
}
