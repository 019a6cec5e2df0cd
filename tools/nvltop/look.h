/* SPDX-License-Identifier: GPL-2.0 */
/* How links, devices and findings are shown, so that they look the same in every view. */
#ifndef NVLTOP_LOOK_H
#define NVLTOP_LOOK_H

#include "draw.h"
#include "scene.h"

struct look {
	const char *text;
	enum style style;
};

/* What replaces the load in a link's cell, in the order of the legend. */
enum sign {
	SIGN_DOWN,
	SIGN_DISABLED,
	SIGN_TRAINING,
	SIGN_FAULTY,
	SIGN_LOST,
	SIGN_STALE,
	SIGN_UNKNOWN,
	SIGN_RELEASED,
	LAST_FAULT_SIGN = SIGN_RELEASED,
	SIGN_ASLEEP,
	SIGN_NO_VALUE,
	SIGN_UNUSED,
	SIGN_MIG,
	NR_SIGNS,
	SIGN_NONE = NR_SIGNS,
};

struct sign_info {
	struct look cell;
	const char *word;
	const char *meaning;
};

extern const struct sign_info signs[NR_SIGNS];
/* Replaces the sign of a link's fault, if that is acknowledged. */
extern const struct look acknowledged_cell;

enum sign link_sign(const struct scene *scene, struct part link);
/* The cell of a link that has a sign, in the colour of its finding. */
struct look sign_look(const struct scene *scene, struct part link, enum sign sign);
/* "up", "down"; but "stale" or "lost" if that is only the last state known. */
struct look link_state(const struct scene *scene, struct part link);
struct look verdict_look(enum nvl_verdict verdict);
/* The badge of its severity, or a grey one if it is acknowledged; and the style of its suspect. */
struct look finding_look(const struct nvl_finding *finding);
enum style finding_style(const struct nvl_finding *finding);
/* "Acknowledged by ann until 2026-03-15T12:00:00Z (13 days left): RMA-123" */
struct nvl_sentence acknowledged_text(const struct nvl_finding *finding);

/* Growth of the error counters within the window. NaN if the link has none, or no history. */
double link_errors(struct part link);
double link_ber(struct part link);
/* "switch5*" where the wiring is inferred, "gpu2:7", "cpu0"; "-" if not known. */
struct nvl_short_text link_far_end(const struct nvl_domain *domain, struct part link);
const char *domain_title(const struct nvl_domain *domain);

/* "-" for NaN, in each case. */
struct nvl_short_text count_text(double count); /* "505", "12.3M" */
struct nvl_short_text ber_text(double ber); /* "2e-12" */
struct nvl_short_text percent_text(double share);
/* "" for what is unknown, which draw_fact() then leaves out. */
struct nvl_short_text number_text(s64 number);
struct nvl_short_text quantity_text(double value, const char *unit);
struct nvl_short_text celsius_text(double celsius);

void draw_look(struct area *line, struct look look);
void draw_errors(struct area line, double errors);
/* "[RMA-123, 13 days left] ", or nothing if it is not acknowledged. */
void draw_acknowledged(struct area *line, const struct nvl_finding *finding);
/* "FAIL tray01 gpu1 nvlink5 down for 42 s" */
void draw_finding(struct area *line, const struct nvl_finding *finding);
/* Why a host, or else a device, gives no data, and for how long. Nothing if it does. */
bool draw_no_data(struct area *line, struct part part);

#endif
