// SPDX-License-Identifier: GPL-2.0
/* What growth cannot show: for how long a device was watched and loaded, and its links' BER. */
#include "base/clock.h"
#include "journal/calendar.h"
#include "journal/journal.h"
#include "model/rates.h"

/* The ports are looked at this often, and whenever the sample changed anything in the journal. */
#define READ_EVERY_SAMPLES 10
#define READ_EVERY_MS (10 * MSEC_PER_SEC)
/* Below this share of their capacity, links carry little more than the driver's own traffic. */
#define MIN_LOAD 0.01
/* A higher effective BER is saved when it doubles. Other readings wait for the next write. */
#define NEWSWORTHY_BER 1e-14

static s64 day_number(const struct nvl_journal *journal, s64 clock_ms)
{
	return (clock_ms + journal->boots[journal->nr_boots - 1].time_ms) / NVL_DAY_MS;
}

static void begin_watch(const struct nvl_journal *journal, struct nvl_device_record *record)
{
	record->watches[1] = record->watches[0];
	record->watches[0] = (struct nvl_device_watch){
		.begun = true,
		.first_ms = journal->clock_ms,
		.read_ms = journal->clock_ms,
		.loaded_ms = NVL_UNKNOWN,
	};
	array_for_each(link, record->links, record->nr_links) {
		link->readings[1] = link->readings[0];
		link->readings[0] = (struct nvl_link_readings){};
	}
}

static void read_link(struct nvl_journal *journal, struct nvl_link_readings *readings,
		      const struct nvl_port *port)
{
	if (!readings->taken)
		*readings = (struct nvl_link_readings){ .taken = true,
							.effective_ber = NAN,
							.symbol_ber = NAN,
							.raw_ber = NAN };
	if (port->effective_ber >= NEWSWORTHY_BER &&
	    !(port->effective_ber < 2 * readings->effective_ber))
		nvl_journal_change(journal, false);
	readings->has_state |= port->state != NVL_PORT_STATE_UNKNOWN;
	readings->has_retrains |=
		nvl_counter_known(port->counters, NVLFABRIC_A_COUNTER_LINK_RECOVERIES);
	readings->has_errors |= !!(port->counters->present & nvl_link_error_counters);
	readings->effective_ber = fmax(readings->effective_ber, port->effective_ber);
	readings->symbol_ber = fmax(readings->symbol_ber, port->symbol_ber);
	readings->raw_ber = fmax(readings->raw_ber, port->raw_ber);
}

static void read_links(struct nvl_journal *journal, struct nvl_device_record *record,
		       const struct nvl_device *dev)
{
	struct nvl_device_watch *watch = record->watches;
	double rate = 0, capacity = 0;

	nvl_for_each_port(port, dev) {
		struct nvl_link_record *link = nvl_record_link(record, port->kind, port->index);

		if (port->state == NVL_PORT_STATE_UNUSED ||
		    (!port->state && !nvl_port_counts_errors(port)))
			continue;
		read_link(journal, link->readings, port);
		if (nvl_port_info(port)->fabric && link->rate_samples &&
		    port->capacity_bytes_per_sec > 0) {
			rate += fmax(link->tx, link->rx);
			capacity += port->capacity_bytes_per_sec;
		}
	}
	if (capacity)
		watch->loaded_ms = max(watch->loaded_ms, 0LL);
	watch->loaded = capacity && rate >= MIN_LOAD * capacity;
	watch->read_ms = journal->clock_ms;
}

void nvl_journal_watch(struct nvl_journal *journal, struct nvl_device_record *record,
		       const struct nvl_device *dev, bool changed)
{
	struct nvl_device_watch *watch = record->watches;
	bool continues = watch->begun && watch->last_ms == journal->previous_ms;
	s64 step_ms = continues ? journal->clock_ms - journal->previous_ms : 0;
	bool new_day = !watch->begun || day_number(journal, watch->first_ms) !=
						day_number(journal, journal->clock_ms);

	if (new_day)
		begin_watch(journal, record);
	if (new_day || changed ||
	    journal->clock_ms - watch->read_ms >= min(READ_EVERY_SAMPLES * step_ms, READ_EVERY_MS))
		read_links(journal, record, dev);
	watch->last_ms = journal->clock_ms;
	watch->watched_ms += step_ms;
	if (watch->loaded)
		watch->loaded_ms += step_ms;
}

void nvl_journal_want_watches(struct nvl_journal *journal)
{
	if (journal->clock_ms - journal->watches_wanted_ms <
	    min(READ_EVERY_SAMPLES * journal->interval_ms, READ_EVERY_MS))
		return;
	journal->watches_wanted_ms = journal->clock_ms;
	nvl_journal_change(journal, false);
}
