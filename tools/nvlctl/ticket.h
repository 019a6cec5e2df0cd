/* SPDX-License-Identifier: GPL-2.0 */
/* nvlctl report --node or --incident: what a vendor asks for about one tray or one fault. */
#ifndef NVLCTL_TICKET_H
#define NVLCTL_TICKET_H

#include "journals.h"

#define TICKET_MAX_FAULTS 3

/* An incident that is told in full. */
struct ticket_fault {
	const struct nvl_incident *incident;
	/* The tray at the incident's worst; NULL if the journals no longer hold it. */
	struct nvl_snapshot *then;
};

struct ticket {
	bool of_incident; /* it is about faults[0], and not about the tray as it is */
	struct nvl_part tray; /* for a fault of a switch or the rack, its first victim's */
	bool simulated;
	s64 time_ms;
	char rack_name[NVL_TEXT_SIZE];

	struct nvl_snapshot *rack; /* now, or NULL */
	struct nvl_snapshot *now; /* the tray alone; NULL if it is not in view */
	struct nvl_health health; /* of that */

	struct journals journals;
	struct nvl_error no_journals; /* why no incident could be read, or "" */
	s64 span_ms; /* of the incidents that were asked for, or NVL_UNKNOWN for all */
	const struct nvl_incident **incidents; /* that concern the tray, latest first */
	size_t nr_incidents;
	struct ticket_fault faults[TICKET_MAX_FAULTS];
	size_t nr_faults;

	struct nvl_period period;
	struct nvl_link_past past; /* of the link at fault, or else of its GPU or the tray */
	struct nvl_error no_past; /* or "" */
};

/* Free it whatever the result. */
int ticket_collect(struct ticket *ticket, const struct nvl_settings *settings,
		   struct nvl_error *err);
void ticket_free(struct ticket *ticket);

/* The finding that the ticket is mainly about, or NULL. */
static inline const struct nvl_finding *ticket_finding(const struct ticket *ticket)
{
	if (ticket->nr_faults)
		return &ticket->faults->incident->finding;
	return ticket->health.nr_findings ? ticket->health.findings : NULL;
}

void ticket_print(FILE *out, const struct ticket *ticket);
void ticket_print_json(FILE *out, const struct ticket *ticket);

#endif
