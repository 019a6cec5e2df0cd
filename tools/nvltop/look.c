// SPDX-License-Identifier: GPL-2.0
#include "look.h"

#include <stdio.h>
#include <string.h>

#include "model/wiring.h"

#define MAX_REASON_WIDTH 24
#define VENDOR "NVIDIA "

const struct sign_info signs[NR_SIGNS] = {
	[SIGN_DOWN] = { { "X", STYLE_BADGE_FAIL }, "down", "down" },
	[SIGN_DISABLED] = { { "D", STYLE_BADGE_FAIL }, "disabled", "traffic disabled" },
	[SIGN_TRAINING] = { { "T", STYLE_BADGE_WARN }, "training", "training" },
	[SIGN_FAULTY] = { { "!", STYLE_BADGE_WARN }, "up", "up, but named in a finding" },
	[SIGN_LOST] = { { "L", STYLE_BADGE_FAIL }, "lost", "its GPU is lost" },
	[SIGN_STALE] = { { "~", STYLE_BADGE_UNKNOWN }, "stale", "stale: no fresh data" },
	[SIGN_UNKNOWN] = { { "?", STYLE_DIM }, "unknown", "state not known" },
	[SIGN_RELEASED] = { { "r", STYLE_BADGE_UNKNOWN }, "released", "released for a reset" },
	[SIGN_ASLEEP] = { { "z", STYLE_DIM }, "sleep", "asleep, which is healthy" },
	[SIGN_NO_VALUE] = { { "o", STYLE_GOOD }, "up", "up; value not supported" },
	[SIGN_UNUSED] = { { "-", STYLE_DIM }, "unused", "not wired, by design" },
	[SIGN_MIG] = { { "m", STYLE_DIM }, "mig", "off under MIG" },
};

const struct look acknowledged_cell = { "a", STYLE_BADGE_UNKNOWN };

static enum sign device_sign(const struct nvl_device *dev)
{
	switch (dev->state) {
	case NVL_DEVICE_STATE_STALE:
		return SIGN_STALE;
	case NVL_DEVICE_STATE_LOST:
		return SIGN_LOST;
	case NVL_DEVICE_STATE_RELEASED:
		return SIGN_RELEASED;
	case NVL_DEVICE_STATE_UNKNOWN:
		return SIGN_UNKNOWN;
	default:
		return SIGN_NONE;
	}
}

enum sign link_sign(const struct scene *scene, struct part link)
{
	if (device_sign(link.dev) != SIGN_NONE)
		return device_sign(link.dev);
	if (link.dev->state == NVL_DEVICE_STATE_MIG && !nvl_port_working(link.port))
		return SIGN_MIG;

	switch (link.port->state) {
	case NVL_PORT_STATE_DOWN:
		return SIGN_DOWN;
	case NVL_PORT_STATE_DISABLED:
		return SIGN_DISABLED;
	case NVL_PORT_STATE_TRAINING:
		return SIGN_TRAINING;
	case NVL_PORT_STATE_UNUSED:
		return SIGN_UNUSED;
	case NVL_PORT_STATE_UNKNOWN:
		return SIGN_UNKNOWN;
	default:
		if (scene_fault(scene, link))
			return SIGN_FAULTY;
		return link.port->state == NVL_PORT_STATE_SLEEP ? SIGN_ASLEEP : SIGN_NONE;
	}
}

static bool is_acknowledged(const struct scene *scene, struct part link, enum sign sign)
{
	const struct nvl_finding *finding = sign <= SIGN_LOST ? scene_fault(scene, link) : NULL;

	return finding && nvl_finding_acknowledged(finding);
}

struct look sign_look(const struct scene *scene, struct part link, enum sign sign)
{
	struct look look = signs[sign].cell;

	if (is_acknowledged(scene, link, sign))
		return acknowledged_cell;
	if (sign == SIGN_FAULTY)
		look.style = verdict_look(scene_fault(scene, link)->severity).style;
	return look;
}

struct look link_state(const struct scene *scene, struct part link)
{
	enum sign sign = link_sign(scene, link);

	if (sign == SIGN_NONE)
		return (struct look){ "up", STYLE_GOOD };
	if (sign == SIGN_FAULTY)
		return (struct look){ link.port->state == NVL_PORT_STATE_UP ? "up !" : "sleep !",
				      sign_look(scene, link, sign).style };
	return (struct look){ signs[sign].word, sign_look(scene, link, sign).style };
}

struct look verdict_look(enum nvl_verdict verdict)
{
	static const struct look looks[] = {
		[NVL_VERDICT_PASS] = { " PASS ", STYLE_BADGE_GOOD },
		[NVL_VERDICT_WARN] = { " WARN ", STYLE_BADGE_WARN },
		[NVL_VERDICT_FAIL] = { " FAIL ", STYLE_BADGE_FAIL },
		[NVL_VERDICT_UNKNOWN] = { " UNKNOWN ", STYLE_BADGE_UNKNOWN },
	};

	return looks[verdict];
}

struct look finding_look(const struct nvl_finding *finding)
{
	if (nvl_finding_acknowledged(finding))
		return (struct look){ " ACK ", acknowledged_cell.style };
	return verdict_look(finding->severity);
}

enum style finding_style(const struct nvl_finding *finding)
{
	if (nvl_finding_acknowledged(finding))
		return STYLE_STRONG;
	if (finding->severity == NVL_VERDICT_FAIL)
		return STYLE_FAIL;
	return finding->severity == NVL_VERDICT_WARN ? STYLE_WARN : STYLE_STRONG;
}

struct nvl_sentence acknowledged_text(const struct nvl_finding *finding)
{
	const struct nvl_acknowledged *ack = &finding->acknowledged;
	struct nvl_sentence out;

	nvl_text_setf(out.text, "Acknowledged%s%s until %s (%s left): %s", *ack->user ? " by " : "",
		      ack->user, nvl_time_text(ack->until_ms).text,
		      nvl_duration_text(ack->left_ms).text, ack->reason);
	return out;
}

double link_errors(struct part link)
{
	const struct nvl_counters *growth = link.port->recent.growth;
	bool counted = link.port->recent.errors_counted;
	double sum = 0;

	if (link.dev->window_ms < 0)
		return NAN;
	nvl_for_each_counter(info) {
		if (info->class != NVL_COUNTER_ERROR)
			continue;
		if (nvl_counter_known(growth, info->id))
			sum += (double)growth->values[info->id];
		counted |= nvl_counter_known(link.port->counters, info->id);
	}
	return sum > 0 || (counted && nvl_device_reporting(link.dev)) ? sum : NAN;
}

double link_ber(struct part link)
{
	if (!nvl_device_reporting(link.dev))
		return NAN;
	return fmax(link.port->effective_ber, link.port->symbol_ber);
}

struct nvl_short_text link_far_end(const struct nvl_domain *domain, struct part link)
{
	struct nvl_peer end;
	struct nvl_short_text far;

	if (!nvl_wiring_switch(domain, link.dev, link.port, &end))
		end = link.port->peer;
	if (!*end.name && end.type == NVL_DEVICE_TYPE_UNKNOWN)
		nvl_text_set(far.text, "-");
	else if (*end.name && end.port >= 0 && !end.inferred)
		nvl_text_setf(far.text, "%s:%lld", end.name, end.port);
	else
		nvl_text_setf(far.text, "%s%s",
			      *end.name ? end.name : nvl_name(&nvl_device_types, end.type),
			      end.inferred ? "*" : "");
	return far;
}

const char *domain_title(const struct nvl_domain *domain)
{
	const char *name = domain->summary ? domain->summary->system : "";
	const struct nvl_system *system = domain->system ?: nvl_system_find(name);

	if (system)
		return system->title;
	array_for_each(node, domain->nodes, domain->nr_nodes)
		nvl_for_each_device(dev, *node)
			if (dev->type == NVL_DEVICE_TYPE_GPU && *dev->model)
				return dev->model + (strncmp(dev->model, VENDOR, strlen(VENDOR)) ?
							     0 :
							     strlen(VENDOR));
	return name;
}

struct nvl_short_text count_text(double count)
{
	struct nvl_short_text out = { "-" };
	const char *prefix = " kMGTPE";

	if (count < 10000) {
		nvl_text_setf(out.text, "%.0f", count);
	} else if (!isnan(count)) {
		for (; count >= 999.5 && prefix[1]; prefix++)
			count /= 1000;
		nvl_text_setf(out.text, "%.3g%c", count, *prefix);
	}
	return out;
}

struct nvl_short_text ber_text(double ber)
{
	struct nvl_short_text out = { "-" };

	if (!isnan(ber))
		nvl_text_setf(out.text, "%.2g", ber);
	return out;
}

struct nvl_short_text percent_text(double share)
{
	struct nvl_short_text out = { "-" };

	if (share > 0 && share <= 0.005)
		nvl_text_set(out.text, "<1%");
	else if (!isnan(share))
		nvl_text_setf(out.text, "%.0f%%", share * 100);
	return out;
}

struct nvl_short_text number_text(s64 number)
{
	struct nvl_short_text out = {};

	if (number >= 0)
		nvl_text_setf(out.text, "%lld", number);
	return out;
}

struct nvl_short_text quantity_text(double value, const char *unit)
{
	struct nvl_short_text out = {};

	if (!isnan(value))
		nvl_text_setf(out.text, "%.0f %s", value, unit);
	return out;
}

struct nvl_short_text celsius_text(double celsius)
{
	struct nvl_short_text out = {};

	if (!isnan(celsius))
		nvl_text_setf(out.text, "%.0f%sC", celsius, glyph(GLYPH_DEGREE));
	return out;
}

void draw_look(struct area *line, struct look look)
{
	draw_text(line, look.style, "%s", look.text);
}

void draw_errors(struct area line, double errors)
{
	if (errors > 0)
		draw_right(&line, STYLE_WARN, "+%s", count_text(errors).text);
	else
		draw_right(&line, STYLE_DIM, "%s", count_text(errors).text);
}

void draw_acknowledged(struct area *line, const struct nvl_finding *finding)
{
	const struct nvl_acknowledged *ack = &finding->acknowledged;
	struct area reason;

	if (!nvl_finding_acknowledged(finding))
		return;
	draw_text(line, STYLE_DIM, "[");
	reason = cut_left(line,
			  min(text_width(ack->reason), max(line->width / 3, MAX_REASON_WIDTH)));
	draw_text(&reason, STYLE_PLAIN, "%s", ack->reason);
	draw_text(line, STYLE_DIM, ", %s left] ", nvl_duration_text(ack->left_ms).text);
}

void draw_finding(struct area *line, const struct nvl_finding *finding)
{
	draw_look(line, finding_look(finding));
	draw_text(line, finding_style(finding), " %s", finding->suspect);
	draw_text(line, STYLE_PLAIN, " ");
	draw_acknowledged(line, finding);
	draw_text(line, STYLE_PLAIN, "%s", finding->summary);
}

bool draw_no_data(struct area *line, struct part part)
{
	const char *word, *reason;
	enum style style;
	s64 age_ms;

	if (part.node->state != NVL_NODE_LIVE) {
		word = part.node->state == NVL_NODE_DOWN ? "silent" : "stale";
		style = STYLE_BADGE_UNKNOWN;
		reason = part.node->reason;
		age_ms = part.node->age_ms;
	} else if (part.dev && device_sign(part.dev) != SIGN_NONE) {
		word = signs[device_sign(part.dev)].word;
		style = signs[device_sign(part.dev)].cell.style;
		reason = part.dev->reason;
		age_ms = nvl_age_ms(part.node, part.dev->age_ms);
	} else {
		return false;
	}

	draw_text(line, style, " %s ", word);
	if (age_ms >= 0)
		draw_text(line, style, "%s ", nvl_duration_text(age_ms).text);
	if (*reason && line->width > 12)
		draw_text(line, STYLE_PLAIN, " %s ", reason);
	return true;
}
