// SPDX-License-Identifier: GPL-2.0
/* The past and the service list as text, in 80 columns. */
#include <string.h>

#include "link_history/past.h"

#define WIDTH 80
#define PLOT_COLUMNS 46
#define PLOT_LEVELS 7
#define MAX_LINKS_OF_PART 10
#define MAX_SWAPS_SHOWN 6
/* A BER plot spans this many powers of ten below its peak. */
#define BER_DECADES 6
/* NVML's value for a link with no errors is 15e-255. */
#define NO_BER 1e-200

/* Print @text after @label, with further lines indented as far. */
static void print_wrapped(FILE *out, const char *label, const char *text)
{
	int indent = (int)strlen(label);
	size_t room = WIDTH - min(indent, WIDTH / 2);

	fputs(label, out);
	while (strlen(text) > room) {
		const char *space = memrchr(text, ' ', room + 1) ?: strchr(text, ' ');

		if (!space)
			break;
		fprintf(out, "%.*s\n%*s", (int)(space - text), text, indent, "");
		text = space + 1;
	}
	fprintf(out, "%s\n", text);
}

static void print_link(FILE *out, const struct nvl_service_link *link, size_t rank)
{
	fprintf(out, "%3zu  %s%s%s/%s/%s", rank, link->rack, link->rack[0] ? " " : "",
		link->at.node, link->at.device, link->at.port);
	if (link->at.slot >= 0)
		fprintf(out, ", slot %lld", link->at.slot);
	fprintf(out, ": %s (score %.0f)%s\n", nvl_name(&nvl_trends, link->trend), link->score,
		link->acknowledged ? ", acknowledged" : "");
	print_wrapped(out, "     ", link->reason);
	if (link->follows)
		fprintf(out, "     after a swap, the errors %s\n",
			!strcmp(link->follows, "slot") ? "stayed with the slot" :
			!strcmp(link->follows, "tray") ? "moved with the tray" :
							 "are in both the slot and the old tray");
	if (link->acknowledged)
		print_wrapped(out, "     ",
			      nvl_textf("until %s: %s", nvl_time_text(link->ack_until_ms).text,
					link->ack_reason)
				      .text);
}

void nvl_service_print(FILE *out, const struct nvl_service_list *list, size_t limit)
{
	for (size_t i = 0; i < min(list->nr_links, limit); i++)
		print_link(out, &list->links[i], i + 1);
	if (list->nr_links > limit)
		fprintf(out, "     and %zu more, which --json lists\n", list->nr_links - limit);
}

static struct nvl_short_text count_text(s64 count)
{
	struct nvl_short_text text = { "-" };

	if (count >= 1000000000)
		nvl_text_setf(text.text, "%.2e", (double)count);
	else if (count >= 0)
		nvl_text_setf(text.text, "%lld", count);
	return text;
}

static struct nvl_short_text ber_text(double ber)
{
	struct nvl_short_text text = { "-" };

	if (!isnan(ber))
		nvl_text_setf(text.text, "%.2g", ber < NO_BER ? 0 : ber);
	return text;
}

enum series {
	DOWNS,
	RETRAINS,
	ERRORS,
	EFFECTIVE_BER,
	RAW_BER,
	NR_SERIES
};

static double value_of(const struct nvl_evidence *day, enum series series)
{
	const s64 counts[] = { day->downs, day->retrains, day->errors };
	double ber = series == RAW_BER ? day->raw_ber : day->effective_ber;

	if (series >= EFFECTIVE_BER)
		return ber < NO_BER ? 0 : ber;
	return counts[series] < 0 ? NAN : (double)counts[series];
}

/* The highest of @count days from @first, or NaN. */
static double peak_of(const struct nvl_link_past *past, enum series series, size_t first,
		      size_t count)
{
	double peak = NAN;

	for (size_t i = first; i < min(first + count, past->nr_days); i++)
		peak = fmax(peak, value_of(&past->days[i].evidence, series));
	return peak;
}

static const char *glyph(double value, double peak, enum series series, bool utf8)
{
	static const char *const glyphs[2][PLOT_LEVELS + 2] = {
		{ "?", "_", ".", ":", "-", "=", "+", "*", "#" },
		{ "·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" },
	};
	double share;

	if (!(value > 0))
		return glyphs[utf8][!isnan(value)];
	share = series >= EFFECTIVE_BER ? 1 + log10(value / peak) / BER_DECADES : value / peak;
	return glyphs[utf8][1 + (int)fmin(fmax(ceil(share * PLOT_LEVELS), 1), PLOT_LEVELS)];
}

static void print_plots(FILE *out, const struct nvl_link_past *past, bool utf8)
{
	static const char *const labels[] = { "downs", "retrains", "errors", "effective BER",
					      "raw BER" };
	size_t step = (past->nr_days + PLOT_COLUMNS - 1) / PLOT_COLUMNS;

	for (enum series series = 0; series < NR_SERIES; series++) {
		double peak = peak_of(past, series, 0, past->nr_days);

		fprintf(out, "%-15s", labels[series]);
		if (isnan(peak)) {
			fputs("unknown\n", out);
			continue;
		}
		for (size_t i = 0; i < past->nr_days; i += step)
			fputs(glyph(peak_of(past, series, i, step), peak, series, utf8), out);
		fprintf(out, "  peak %s\n",
			series >= EFFECTIVE_BER ? ber_text(peak).text :
						  count_text((s64)fmin(peak, 9e18)).text);
	}
	fprintf(out, "%-15s%s to today, %s; %s is unknown\n", "",
		nvl_date_text(past->days->time_ms).text,
		step == 1 ? "by day" : nvl_textf("the worst of each %zu days", step).text,
		glyph(NAN, 0, DOWNS, utf8));
}

#define ROW "%-10s %8s %6s %9s %10s %9s %10s %9s\n"

static void print_row(FILE *out, const char *label, const struct nvl_evidence *day)
{
	/* A whole day lacks a sample or two, and must not show as 23 h. */
	s64 watched_ms =
		day->watched_ms + (day->watched_ms > 2 * NVL_HISTORY_MS ? NVL_HISTORY_MS / 60 : 0);

	fprintf(out, ROW, label, nvl_duration_text(watched_ms).text, count_text(day->downs).text,
		count_text(day->retrains).text, count_text(day->errors).text,
		ber_text(day->effective_ber).text, ber_text(day->symbol_ber).text,
		ber_text(day->raw_ber).text);
}

static bool is_unknown(const struct nvl_evidence *day)
{
	return day->watched_ms < 0 && nvl_evidence_events(day) < 0;
}

static void print_days(FILE *out, const struct nvl_link_past *past)
{
	fprintf(out, ROW, "day (UTC)", "watched", "downs", "retrains", "errors", "eff. BER",
		"symbol BER", "raw BER");
	for (size_t i = 0; i < past->nr_days; i++) {
		const struct nvl_past_day *day = &past->days[i];

		if (!is_unknown(&day->evidence)) {
			print_row(out, nvl_date_text(day->time_ms).text, &day->evidence);
			continue;
		}
		while (i + 1 < past->nr_days && is_unknown(&past->days[i + 1].evidence))
			i++;
		fprintf(out, "%s%s%s: not watched\n", nvl_date_text(day->time_ms).text,
			day == &past->days[i] ? "" : " to ",
			day == &past->days[i] ? "" : nvl_date_text(past->days[i].time_ms).text);
	}
	print_row(out, "total", &past->total);
}

static void print_stay(FILE *out, const struct nvl_past_stay *entry)
{
	const struct nvl_stay *stay = &entry->stay;
	struct nvl_long_text counts = nvl_evidence_text(&entry->total);

	fprintf(out, "  %s%s%s/%s", stay->uuid, stay->uuid[0] ? " as " : "", stay->node,
		stay->device);
	if (stay->slot >= 0)
		fprintf(out, ", slot %lld", stay->slot);
	if (stay->module_id >= 0)
		fprintf(out, ", module %lld", stay->module_id);
	if (!counts.text[0])
		nvl_text_set(counts.text, !entry->nr_days ?
						  "before this span; use a longer --since" :
					  entry->total.errors ? "no error counts" :
								"no errors");
	fputc('\n', out);
	print_wrapped(out, "    ",
		      nvl_textf("%s to %s%s: %s", nvl_date_text(stay->first_ms).text,
				stay->live ? "now" : nvl_date_text(stay->last_ms).text,
				entry->elsewhere ? ", in another position" : "", counts.text)
			      .text);
}

static void print_swap(FILE *out, const struct nvl_swap *swap)
{
	fprintf(out, "\nSwap on %s: %s/%s/%s", nvl_date_text(swap->time_ms).text, swap->node,
		swap->device, swap->port);
	if (swap->slot >= 0)
		fprintf(out, ", slot %lld", swap->slot);
	fputc('\n', out);
	print_wrapped(out, "  ", swap->summary);
	print_wrapped(out, "  evidence: ", swap->evidence);
	print_wrapped(out, "  action:   ", swap->action);
}

static void print_conclusions(FILE *out, const struct nvl_link_past *past)
{
	array_for_each(swap, past->swaps, min(past->nr_swaps, (size_t)MAX_SWAPS_SHOWN))
		print_swap(out, swap);
	if (past->nr_swaps > MAX_SWAPS_SHOWN)
		fprintf(out, "\nand %zu more links, which --json lists\n",
			past->nr_swaps - MAX_SWAPS_SHOWN);
	if (past->unknown_before_ms >= 0) {
		fputc('\n', out);
		print_wrapped(
			out, "",
			nvl_textf(
				"Nothing is known from before %s. If the tray was swapped then, copy the old one's /var/lib/nvlfabric/*.sqlite into a folder and add --history DIR, to see which part the errors follow.",
				nvl_date_text(past->unknown_before_ms).text)
				.text);
	}
	array_for_each(repair, past->repairs, past->nr_repairs) {
		fprintf(out, "%sRepaired at %s: %s\n", repair == past->repairs ? "\n" : "",
			nvl_time_text(repair->time_ms).text, repair->part);
		if (repair->reason[0])
			print_wrapped(out, "  ", repair->reason);
	}
	if (past->service.nr_links)
		fputs("\nTo service:\n", out);
	nvl_service_print(out, &past->service, MAX_LINKS_OF_PART);
}

void nvl_link_past_print(FILE *out, const struct nvl_link_past *past, bool utf8)
{
	print_plots(out, past, utf8);
	fputc('\n', out);
	print_days(out, past);
	fputs("\nGPUs:\n", out);
	array_for_each(entry, past->stays, past->nr_stays)
		print_stay(out, entry);
	print_conclusions(out, past);
}
