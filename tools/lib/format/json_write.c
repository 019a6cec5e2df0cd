// SPDX-License-Identifier: GPL-2.0
/* Snapshots, written straight from their structs. The text is the same as json-c would give. */
#include <stdio.h>
#include <stdlib.h>

#include "format/json.h"
#include "model/domain.h"

static void write_real(struct nvl_buffer *out, double value)
{
	size_t start = out->len;

	if (value == trunc(value)) {
		nvl_buffer_add(out, "-");
		nvl_buffer_add_u64(out, (u64)-value);
		return;
	}
	/* Rounded to 15 digits it may look like an integer, which a delta would take it for. */
	nvl_buffer_add_real(out, value);
	if (!strpbrk(nvl_buffer_text(out) + start, ".e"))
		nvl_buffer_add(out, ".0");
}

static void write_bits(struct nvl_buffer *out, const struct nvl_names *bits, u64 mask)
{
	nvl_buffer_add(out, "[");
	for (; mask; mask &= mask - 1) {
		nvl_buffer_comma(out);
		nvl_buffer_add_quoted(out, nvl_name(bits, __builtin_ctzll(mask)));
	}
	nvl_buffer_add(out, "]");
}

static void write_words(struct nvl_buffer *out, const char *text)
{
	char copy[NVL_TEXT_SIZE], *rest = copy;

	nvl_text_set(copy, text);
	nvl_buffer_add(out, "[");
	for (const char *word; (word = strsep(&rest, " "));) {
		nvl_buffer_comma(out);
		nvl_buffer_add_quoted(out, word);
	}
	nvl_buffer_add(out, "]");
}

static void write_member(struct nvl_buffer *out, const struct nvl_field *field,
			 struct nvl_object object, enum nvl_json_detail detail);

static void write_object(struct nvl_buffer *out, const struct nvl_field *table,
			 struct nvl_object object, enum nvl_json_detail detail)
{
	nvl_buffer_add(out, "{");
	for_each_member(field, table)
		write_member(out, field, object, detail);
	nvl_buffer_add(out, "}");
}

void nvl_json_write_field(struct nvl_buffer *out, const struct nvl_field *field,
			  struct nvl_object object, enum nvl_json_detail detail)
{
	struct nvl_value value = nvl_field_value(field, object);

	if (value.kind && field->bits) {
		write_bits(out, field->bits, value.count);
	} else if (value.kind && field->words) {
		write_words(out, value.text);
	} else if (value.kind == NVL_VALUE_COUNT) {
		nvl_buffer_add_u64(out, value.count);
	} else if (value.kind == NVL_VALUE_REAL) {
		write_real(out, value.real);
	} else if (value.kind == NVL_VALUE_TEXT) {
		nvl_buffer_add_quoted(out, value.text);
	} else if (value.kind != NVL_VALUE_CHILDREN) {
		nvl_buffer_add(out, value.kind == NVL_VALUE_TRUE ? "true" : "null");
	} else if (field->type != NVL_FIELD_LIST) {
		write_object(out, field->fields, nvl_object_child(object, field, 0), detail);
	} else {
		nvl_buffer_add(out, "[");
		for (size_t i = 0; i < value.count; i++) {
			nvl_buffer_comma(out);
			write_object(out, field->fields, nvl_object_child(object, field, i),
				     detail);
		}
		nvl_buffer_add(out, "]");
	}
}

static void write_member(struct nvl_buffer *out, const struct nvl_field *field,
			 struct nvl_object object, enum nvl_json_detail detail)
{
	if ((field->bulky && detail == NVL_JSON_BRIEF) || !nvl_field_value(field, object).kind)
		return;
	nvl_buffer_key(out, field->name);
	nvl_json_write_field(out, field, object, detail);
}

static void write_text(struct nvl_buffer *out, const char *key, const char *text)
{
	if (text && *text) {
		nvl_buffer_key(out, key);
		nvl_buffer_add_quoted(out, text);
	}
}

static void write_domain(struct nvl_buffer *out, const struct nvl_domain *domain)
{
	struct nvl_totals totals = nvl_totals_for_output(&domain->totals);

	nvl_buffer_comma(out);
	nvl_buffer_add(out, "{");
	write_text(out, "id", domain->id);
	write_text(out, "cluster_uuid", domain->cluster_uuid);
	write_text(out, "rack_name", domain->name);
	if (domain->declared_trays > 0) {
		nvl_buffer_key(out, "rack_trays");
		nvl_buffer_add_u64(out, domain->declared_trays);
	}
	write_text(out, "system", domain->system ? domain->system->name : NULL);
	nvl_buffer_key(out, "nodes");
	nvl_buffer_add(out, "[");
	array_for_each(node, domain->nodes, domain->nr_nodes) {
		nvl_buffer_comma(out);
		nvl_buffer_add_quoted(out, (*node)->name);
	}
	array_for_each(missing, domain->missing_trays, domain->nr_missing_trays) {
		nvl_buffer_add(out,
			       missing == domain->missing_trays ? "],\"missing_trays\":[{" : ",{");
		write_text(out, "chassis_serial", missing->chassis_serial);
		if (missing->tray >= 0) {
			nvl_buffer_key(out, "tray");
			nvl_buffer_add_u64(out, missing->tray);
		}
		nvl_buffer_add(out, "}");
	}
	nvl_buffer_add(out, "],\"totals\":");
	write_object(out, nvl_totals_fields, (struct nvl_object){ &totals }, NVL_JSON_FULL);
	nvl_buffer_add(out, "}");
}

void nvl_json_write_domains(struct nvl_buffer *out, const struct nvl_snapshot *snap)
{
	struct nvl_domains domains;

	nvl_domains_build(&domains, snap);
	nvl_buffer_add(out, "[");
	nvl_for_each_domain(domain, &domains)
		write_domain(out, domain);
	nvl_buffer_add(out, "]");
	nvl_domains_free(&domains);
}

void nvl_json_write_head(struct nvl_buffer *out, const struct nvl_snapshot *snap)
{
	nvl_buffer_add(out, "{\"schema\":");
	nvl_buffer_add_u64(out, NVL_JSON_SCHEMA);
	nvl_buffer_key(out, "simulated");
	nvl_buffer_add(out, nvl_snapshot_simulated(snap) ? "true" : "false");
}

void nvl_json_write_snapshot(struct nvl_buffer *out, const struct nvl_snapshot *snap,
			     enum nvl_json_detail detail)
{
	nvl_json_write_head(out, snap);
	for_each_member(field, nvl_snapshot_fields) {
		if (field->fields == nvl_summary_fields) {
			nvl_buffer_key(out, "domains");
			nvl_json_write_domains(out, snap);
		}
		write_member(out, field, (struct nvl_object){ (void *)snap }, detail);
	}
}

char *nvl_json_finish_line(struct nvl_buffer *out, const char *base)
{
	write_text(out, "base", base);
	nvl_buffer_add(out, "}\n");
	return nvl_buffer_text(out);
}

char *nvl_json_snapshot_line(const struct nvl_snapshot *snap, enum nvl_json_detail detail,
			     const char *base)
{
	struct nvl_buffer out = {};

	nvl_json_write_snapshot(&out, snap, detail);
	return nvl_json_finish_line(&out, base);
}

static void start_line(int depth)
{
	printf("\n%*s", 2 * depth, "");
}

void nvl_json_print_snapshot(const struct nvl_snapshot *snap)
{
	char *line = nvl_json_snapshot_line(snap, NVL_JSON_FULL, NULL);
	bool quoted = false;
	int depth = 0;

	flockfile(stdout);
	for (const char *at = line; *at; at++) {
		if (!quoted && (*at == '}' || *at == ']'))
			start_line(--depth);
		putchar_unlocked(*at);
		if (*at == '"')
			quoted = !quoted;
		else if (*at == '\\')
			putchar_unlocked(*++at);
		else if (!quoted && *at == ':')
			putchar_unlocked(' ');
		else if (!quoted && (*at == ',' || *at == '{' || *at == '[')) {
			depth += *at != ',';
			if (at[1] != '}' && at[1] != ']')
				start_line(depth);
		}
	}
	funlockfile(stdout);
	free(line);
}
