// SPDX-License-Identifier: GPL-2.0
/*
 * A link's last month before a swap is compared with the first month after it: in the same slot
 * with the next GPU, and on the same GPU in its next slot. Errors that show up decide at once. Their
 * absence counts only after enough time under load.
 */
#include "link_history/swaps.h"

#include <string.h>

/* Fewer events than this may be chance, unless there were no more before the swap. */
#define MIN_EVENTS 3
/* A link is clean once it has been loaded this long, and would have had so many events before. */
#define MIN_LOADED_MS NVL_HISTORY_MS
#define MIN_EXPECTED_EVENTS 5

#define SLOT_ACTION "check the cable cartridge at that slot, then the switch port of that link"
#define ADD_JOURNAL "copy its /var/lib/nvlfabric/*.sqlite into a folder, and add --history DIR"

NVL_NAMES(nvl_follows_words, "unknown", "slot", "tray", "both");

/* One side of a swap. */
struct side {
	const struct nvl_stay *stay; /* NULL if it is not in view */
	struct nvl_evidence evidence;
	bool down;
};

struct comparison {
	const struct nvl_stays *stays;
	const char *port;
	struct side before, slot, tray;
	const struct nvl_ack *ack; /* stands in for the journal from before */
	const struct nvl_ack_cover *cover;
};

static bool share_place(const struct nvl_stay *a, const struct nvl_stay *b, bool by_gpu)
{
	return by_gpu ? nvl_stays_share_gpu(a, b) : nvl_stays_share_position(a, b);
}

/* The nearest stay before (@step -1) or after (1) @stay, in its position or of its GPU. */
static const struct nvl_stay *neighbour(const struct nvl_stays *stays, const struct nvl_stay *stay,
					int step, bool by_gpu)
{
	for (size_t i = stay - stays->list + step; i < stays->count; i += step)
		if (share_place(stay, &stays->list[i], by_gpu) &&
		    !nvl_stays_alike(stay, &stays->list[i]))
			return &stays->list[i];
	return NULL;
}

/* The stay's last month (@step -1) or its first (1), also where it spans several journals. */
static struct side side_of(const struct comparison *with, const struct nvl_stay *stay, int step)
{
	struct side side = { stay, nvl_no_evidence };
	const struct nvl_stays *stays = with->stays;

	for (size_t i = stay ? (size_t)(stay - stays->list) : SIZE_MAX; i < stays->count;
	     i += step) {
		const struct nvl_stay *other = &stays->list[i];
		const struct nvl_link_summary *link;

		if (!nvl_stays_alike(stay, other)) {
			if (nvl_stays_share_position(stay, other))
				break;
			continue;
		}
		link = nvl_stay_link(other, with->port);
		if (!link || (step < 0 ? stay->last_ms - other->last_ms :
					 other->first_ms - stay->first_ms) > NVL_MONTH_MS)
			continue;
		nvl_evidence_add(&side.evidence, step < 0 ? &link->last_month : &link->first_month);
		side.down |= link->down &&
			     (step < 0 || other->last_ms - stay->first_ms < NVL_MONTH_MS);
	}
	return side;
}

static bool has_high_ber(const struct comparison *with, const struct side *side)
{
	return side->evidence.effective_ber > with->stays->settings->limits.effective_ber;
}

static bool had_trouble(const struct comparison *with, const struct side *side)
{
	return nvl_evidence_events(&side->evidence) > 0 || side->down || has_high_ber(with, side);
}

static double events_per_day(const struct nvl_evidence *evidence)
{
	return (double)max(nvl_evidence_events(evidence), 0LL) * NVL_DAY_MS /
	       (double)max(evidence->watched_ms, 1LL);
}

static bool has_errors(const struct comparison *with, const struct side *side)
{
	s64 before = nvl_evidence_events(&with->before.evidence);
	s64 events = nvl_evidence_events(&side->evidence);

	if (side->down || has_high_ber(with, side))
		return true;
	return events >= (before > 0 ? min(before, (s64)MIN_EVENTS) : MIN_EVENTS) &&
	       events_per_day(&side->evidence) >=
		       fmin(1, events_per_day(&with->before.evidence) / 10);
}

/* How long a link must stay clean under load before that means something. */
static s64 needed_ms(const struct comparison *with)
{
	const struct nvl_evidence *before = &with->before.evidence;
	double events = (double)nvl_evidence_events(before);
	double span_ms = (double)(before->loaded_ms > 0 ? before->loaded_ms : before->watched_ms);

	/* An acknowledgement gives no rate. */
	if (events <= 0 || span_ms < 0)
		return with->ack ? NVL_DAY_MS : MIN_LOADED_MS;
	return (s64)fmax(MIN_LOADED_MS,
			 fmin(MIN_EXPECTED_EVENTS * span_ms / events, 7.0 * NVL_DAY_MS));
}

/* Whether the link's new GPU or driver gives each kind of count that showed the fault. */
static bool is_counted(const struct comparison *with, const struct nvl_evidence *after)
{
	const struct nvl_evidence *before = &with->before.evidence;

	return after->downs >= 0 && (before->retrains <= 0 || after->retrains >= 0) &&
	       ((before->errors <= 0 && !with->ack) || after->errors >= 0);
}

static bool is_clean(const struct comparison *with, const struct side *side)
{
	return side->stay && !has_errors(with, side) && is_counted(with, &side->evidence) &&
	       side->evidence.loaded_ms >= needed_ms(with);
}

static struct nvl_long_text side_text(const struct comparison *with, const struct side *side)
{
	const struct nvl_evidence *evidence = &side->evidence;
	struct nvl_long_text text = nvl_evidence_text(evidence);

	if (has_high_ber(with, side))
		nvl_text_join(text.text, ", ", "effective BER %.2g", evidence->effective_ber);
	if (side->down && evidence->downs <= 0)
		nvl_text_join(text.text, ", ", "%s", "link down");
	if (!text.text[0])
		nvl_text_set(text.text, evidence->errors ? "no error counts" : "no errors");
	if (evidence->watched_ms >= 0)
		nvl_text_join(text.text, " ", "in %s",
			      nvl_duration_text(evidence->watched_ms).text);
	return text;
}

static void list_evidence(const struct comparison *with, struct nvl_swap *swap)
{
	if (with->before.stay)
		nvl_text_setf(swap->evidence, "before: %s", side_text(with, &with->before).text);
	else if (with->cover)
		nvl_text_setf(swap->evidence, "before, as acknowledged: %s", with->cover->summary);
	else if (with->ack && with->ack->port[0])
		nvl_text_setf(swap->evidence, "before: acknowledged (%s)", with->ack->reason);
	if (with->slot.stay)
		nvl_text_join(swap->evidence, "; ", "the new GPU in %s: %s",
			      nvl_stay_position(with->slot.stay).text,
			      side_text(with, &with->slot).text);
	if (with->tray.stay)
		nvl_text_join(swap->evidence, "; ", "the old GPU in %s (%s/%s): %s",
			      nvl_stay_position(with->tray.stay).text, with->tray.stay->node,
			      with->tray.stay->device, side_text(with, &with->tray).text);
}

static void explain_wait(const struct comparison *with, struct nvl_swap *swap)
{
	const struct nvl_evidence *after = &with->slot.evidence;
	const char *why;

	if (!with->slot.stay)
		why = "the journal of the slot's new tray is not in view";
	else if (!is_counted(with, after))
		why = "the link's errors have not been counted since the swap";
	else if (after->watched_ms < needed_ms(with))
		why = "too little time since the swap";
	else if (after->loaded_ms < 0)
		why = "the load since the swap is not known";
	else
		why = "too little load since the swap";
	nvl_text_setf(swap->summary, "cannot tell yet: %s", why);
	if (!with->slot.stay)
		nvl_text_set(swap->action, "start nvld on that tray, or " ADD_JOURNAL);
	else
		nvl_text_setf(swap->action, "run a load for %s in all (%s so far), then look again",
			      nvl_duration_text(needed_ms(with)).text,
			      after->loaded_ms > 0 ? nvl_duration_text(after->loaded_ms).text :
						     "none");
}

/* Errors on the old GPU in a slot that had them already say nothing about that GPU. */
static bool brought_errors(const struct comparison *with, const struct side *side, bool by_gpu)
{
	struct side former;

	if (!side->stay || !has_errors(with, side))
		return false;
	former = side_of(with, neighbour(with->stays, side->stay, -1, by_gpu), -1);
	return !former.stay || former.stay == with->before.stay || !has_errors(with, &former);
}

static void decide(const struct comparison *with, struct nvl_swap *swap)
{
	bool slot = brought_errors(with, &with->slot, true);
	bool tray = brought_errors(with, &with->tray, false);

	if (slot && tray) {
		swap->follows = NVL_FOLLOWS_BOTH;
		nvl_text_set(swap->summary, "the errors are in both the slot and the old tray");
		nvl_text_set(swap->action, "inspect the connectors of that tray and of the cable "
					   "cartridge: a bent pin on one can damage the other");
	} else if (slot) {
		swap->follows = NVL_FOLLOWS_SLOT;
		nvl_text_set(swap->summary, "the errors stayed with the slot, which points to the "
					    "cable cartridge or the switch");
		nvl_text_set(swap->action, SLOT_ACTION);
	} else if (!tray && is_clean(with, &with->slot) && is_clean(with, &with->tray)) {
		nvl_text_set(swap->summary,
			     "the errors stopped with the swap, in the slot and on the old tray");
		nvl_text_set(swap->action, "none; reseating the tray may have fixed the link");
	} else if (tray || is_clean(with, &with->slot)) {
		swap->follows = NVL_FOLLOWS_TRAY;
		nvl_text_setf(swap->summary, "the errors moved with the tray%s",
			      tray ? "" : ": the slot has been clean since it left");
		nvl_text_set(swap->action, "return the old tray for repair");
	} else if (with->slot.stay && has_errors(with, &with->slot)) {
		nvl_text_set(swap->summary, "cannot tell: the slot and its new GPU both had errors "
					    "on this link before");
		nvl_text_set(swap->action, "try a tray with no such past in that slot");
	} else {
		explain_wait(with, swap);
	}
}

static void describe(struct nvl_swap *swap, const struct comparison *with,
		     const struct nvl_stay *position, const char *old_uuid)
{
	const struct nvl_stay *next = with->slot.stay ?: with->tray.stay ?: position;

	*swap = (struct nvl_swap){ .slot = position->slot, .time_ms = next->first_ms };
	nvl_text_set(swap->port, with->port);
	nvl_text_set(swap->node, position->node);
	nvl_text_set(swap->device, position->device);
	nvl_text_set(swap->old_uuid, old_uuid);
	nvl_text_set(swap->new_uuid, with->slot.stay ? with->slot.stay->uuid : "");
	list_evidence(with, swap);
}

/* The swap that ended @old. */
static bool judge_stay(const struct nvl_stays *stays, const struct nvl_stay *old, const char *port,
		       struct nvl_swap *swap)
{
	struct comparison with = { stays, port };

	with.before = side_of(&with, old, -1);
	if (!had_trouble(&with, &with.before))
		return false;
	with.slot = side_of(&with, neighbour(stays, old, 1, false), 1);
	with.tray = side_of(&with, neighbour(stays, old, 1, true), 1);
	if (!with.slot.stay && !with.tray.stay)
		return false;
	describe(swap, &with, old, old->uuid);
	decide(&with, swap);
	return true;
}

/* The first of the stays that continue in @stay. */
static const struct nvl_stay *first_alike(const struct nvl_stays *stays,
					  const struct nvl_stay *stay)
{
	const struct nvl_stay *before = neighbour(stays, stay, -1, false);
	const struct nvl_stay *from = before ?: stays->list;

	return array_find(other, from, stay - from, nvl_stays_alike(stay, other)) ?: stay;
}

/* The UUID that @ack recorded for the GPU in @stay's position, or for its tray; or "". */
static const char *recorded_uuid(const struct nvl_ack *ack, const struct nvl_ack_cover *cover)
{
	return cover && cover->uuid[0] ? cover->uuid : ack->uuid;
}

static bool has_left(const struct nvl_stays *stays, const struct nvl_stay *stay, const char *uuid)
{
	return uuid[0] && stay->uuid[0] &&
	       !array_find(other, stays->list, stays->count,
			   other->answer == stay->answer && other->slot == stay->slot &&
				   other->last_ms >= stay->first_ms && !strcmp(other->uuid, uuid));
}

/* The record that best shows another GPU here before @stay: one that names the link, or any. */
static void find_ack(struct comparison *with, const struct nvl_stay *stay)
{
	array_for_each(ack, with->stays->acks, with->stays->nr_acks) {
		const struct nvl_ack_cover *cover;

		if (ack->kind == NVL_ACK_CLEAR || !nvl_stay_is_named(stay, ack, with->port))
			continue;
		cover = array_find(item, ack->covers, ack->nr_covers,
				   !strcmp(item->port, with->port) &&
					   (ack->device[0] || !strcmp(item->device, stay->device)));
		if (!has_left(with->stays, stay, recorded_uuid(ack, cover)) ||
		    (with->ack && !cover && !ack->port[0]))
			continue;
		with->ack = ack;
		with->cover = cover;
		if (cover || ack->port[0])
			return;
	}
}

/* The old tray left with its journal, but a record on another tray knows its GPU. */
static bool judge_ack(const struct nvl_stays *stays, const struct nvl_stay *stay, const char *port,
		      struct nvl_swap *swap)
{
	struct comparison with = { stays, port, .before.evidence = nvl_no_evidence };
	const char *uuid;

	find_ack(&with, stay);
	if (!with.ack)
		return false;
	uuid = recorded_uuid(with.ack, with.cover);
	with.slot = side_of(&with, stay, 1);
	if (with.cover || with.ack->port[0]) {
		with.tray = side_of(&with,
				    array_find(other, stays->list, stays->count,
					       !strcmp(other->uuid, uuid) &&
						       other->last_ms > with.ack->time_ms),
				    1);
		describe(swap, &with, stay, uuid);
		decide(&with, swap);
		return true;
	}
	if (!has_errors(&with, &with.slot))
		return false;
	describe(swap, &with, stay, with.ack->device[0] ? uuid : "");
	nvl_text_set(swap->summary, "cannot tell yet: the old tray's journal is not in view");
	nvl_text_set(swap->action, ADD_JOURNAL);
	return true;
}

/* The slot was clean until @stay began. */
static bool judge_new_errors(const struct nvl_stays *stays, const struct nvl_stay *old,
			     const struct nvl_stay *stay, const char *port, struct nvl_swap *swap)
{
	struct comparison with = { stays, port };

	with.before = side_of(&with, old, -1);
	with.slot = side_of(&with, stay, 1);
	if (!has_errors(&with, &with.slot))
		return false;
	describe(swap, &with, old, old->uuid);
	nvl_text_set(swap->summary, "the errors began after the swap");
	nvl_text_set(swap->action, "reseat the new tray; if they go on, try it in another slot");
	return true;
}

size_t nvl_swaps_find(const struct nvl_stays *stays, const struct nvl_stay *stay, const char *port,
		      struct nvl_swap swaps[NVL_MAX_SWAPS])
{
	const struct nvl_stay *first = first_alike(stays, stay);
	const struct nvl_stay *here = neighbour(stays, first, -1, false);
	const struct nvl_stay *elsewhere = neighbour(stays, first, -1, true);
	size_t count = 0;

	count += here ? judge_stay(stays, here, port, swaps) : judge_ack(stays, first, port, swaps);
	if (elsewhere)
		count += judge_stay(stays, elsewhere, port, &swaps[count]);
	if (!count && here)
		count += judge_new_errors(stays, here, first, port, swaps);
	return count;
}

bool nvl_swaps_lack_past(const struct nvl_stays *stays, const struct nvl_stay *stay,
			 const char *port)
{
	struct comparison with = { stays, port, .before.evidence = nvl_no_evidence };
	const struct nvl_stay *first = first_alike(stays, stay);

	with.slot = side_of(&with, first, 1);
	return !neighbour(stays, first, -1, false) && first->first_ms > stays->since_ms &&
	       had_trouble(&with, &with.slot);
}
