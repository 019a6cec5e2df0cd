// SPDX-License-Identifier: GPL-2.0
/* nvidia-imex-ctl -N, as text or with -j as JSON: the nodes of a domain, and their connections. */
#include <ctype.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <strings.h>

#include "model/fields.h"
#include "source/saved/date.h"
#include "source/saved/format.h"

#define MAX_NODES 1024
#define MAX_VERSIONS 8
/* A version that more nodes run is given with their number instead of their addresses. */
#define MAX_NAMED_NODES 3
#define BLANKS " \t"

struct imex_node {
	s64 number;
	char address[64];
	char version[32];
	bool ready;
};

struct domain {
	struct nvl_imex imex;
	struct imex_node *nodes;
	size_t nr_nodes;
	bool started;
	bool in_table;
	bool ended;
	struct json_tokener *tokener;
	size_t size;
};

enum connection {
	CONNECTED,
	NOT_CONNECTED,
	WRONG_VERSION,
	WRONG_NODE_MAP,
	NOT_AUTHENTICATED,
};

static struct domain *domain_of(struct saved_output *output)
{
	struct domain *domain = output->state;

	if (!domain->started) {
		nvl_fields_init(nvl_imex_fields, &domain->imex);
		domain->started = true;
	}
	return domain;
}

static void add_node(struct saved_output *output, s64 number, const char *address,
		     const char *status, const char *version)
{
	struct domain *domain = output->state;
	struct imex_node *node;

	if (domain->nr_nodes == MAX_NODES) {
		nvl_error_set(&output->problem, "is past the limit of %d IMEX nodes", MAX_NODES);
		return;
	}
	node = array_add(domain->nodes, domain->nr_nodes);
	node->number = number;
	node->ready = !strcmp(status, "READY");
	nvl_text_set(node->address, address);
	nvl_text_set(node->version, version);
}

static bool is_ready(const struct domain *domain, s64 number)
{
	/* The text lists them in order, which spares a search for each cell of its table. */
	if ((size_t)number < domain->nr_nodes && domain->nodes[number].number == number)
		return domain->nodes[number].ready;
	array_for_each(node, domain->nodes, domain->nr_nodes)
		if (node->number == number)
			return node->ready;
	return false;
}

static void add_connection(struct domain *domain, s64 from, s64 to, enum connection connection)
{
	static const char *const mismatches[] = {
		[WRONG_VERSION] = "version",
		[WRONG_NODE_MAP] = "node map",
		[NOT_AUTHENTICATED] = "authentication",
	};
	struct nvl_imex *imex = &domain->imex;

	imex->broken_connections = max(imex->broken_connections, 0LL);
	if (connection == CONNECTED)
		return;
	if (mismatches[connection] && !imex->mismatch[0])
		nvl_text_set(imex->mismatch, mismatches[connection]);
	imex->broken_connections += is_ready(domain, from) && is_ready(domain, to);
}

static void set_state(struct nvl_imex *imex, const char *word)
{
	static const char *const states[] = { "up", "degraded", "down" };

	array_for_each(state, states, ARRAY_SIZE(states))
		if (!strcasecmp(word, *state))
			nvl_text_set(imex->state, *state);
}

static void set_time(struct saved_output *output, const char *text)
{
	struct saved_date date;

	if (saved_date_parse(text, &date))
		output->sample.time_ms = date.local_ms;
}

static void describe_version(struct domain *domain, const char *version)
{
	char names[NVL_TEXT_SIZE] = "";
	size_t count = 0;

	array_for_each(node, domain->nodes, domain->nr_nodes)
		if (!strcmp(node->version, version) && count++ < MAX_NAMED_NODES)
			nvl_text_setf(names, "%s %s", names, node->address);
	if (count > MAX_NAMED_NODES)
		nvl_text_setf(names, " %zu nodes", count);
	nvl_text_join(domain->imex.versions, "; ", "%s on%s", version, names);
}

static void describe_versions(struct domain *domain)
{
	const char *seen[MAX_VERSIONS];
	size_t count = 0;

	array_for_each(node, domain->nodes, domain->nr_nodes) {
		if (!node->version[0] || count == MAX_VERSIONS ||
		    array_find(known, seen, count, !strcmp(*known, node->version)))
			continue;
		seen[count++] = node->version;
		describe_version(domain, node->version);
	}
}

static void imex_end(struct saved_output *output)
{
	struct domain *domain = output->state;
	struct nvl_imex *imex = &domain->imex;
	char addresses[NVL_IMEX_LIST_SIZE + NVL_TEXT_SIZE] = "";

	imex->nodes = (s64)domain->nr_nodes;
	imex->nodes_ready = 0;
	array_for_each(node, domain->nodes, domain->nr_nodes) {
		imex->nodes_ready += node->ready;
		if (!node->ready)
			nvl_text_join(addresses, " ", "%s", node->address);
	}
	if (!nvl_text_set(imex->not_ready, addresses)) {
		/* Half an address would name another node. */
		*strchrnul(strrchr(imex->not_ready, ' ') ?: imex->not_ready, ' ') = '\0';
		imex->all_not_ready = xzalloc(NVL_IMEX_LIST_SIZE);
		nvl_text_shorten(imex->all_not_ready, NVL_IMEX_LIST_SIZE, addresses);
	}
	describe_versions(domain);
	if (domain->nr_nodes)
		output->sample.imex = array_dup(imex, 1);
	else
		output->sample.time_ms = NVL_UNKNOWN;
	if (domain->tokener)
		json_tokener_free(domain->tokener);
	free(domain->nodes);
}

static bool text_starts(const char *line)
{
	return skip_prefix(line, "Connectivity Table Legend") || skip_prefix(line, "Node #0 ");
}

/* "0   * 10.0.0.1 *   - READY   - Version: 580.30", where stars mark the node that was asked. */
static void read_node(struct saved_output *output, char *text)
{
	const char *words[5] = { "", "", "", "", "" };
	size_t count = 0;
	s64 number;

	for (char *word; count < ARRAY_SIZE(words) && (word = strsep(&text, BLANKS "*"));)
		if (*word && strcmp(word, "-"))
			words[count++] = word;
	if (count < 3 || !isupper((u8)*words[2]) || !nvl_parse_s64(words[0], &number) || number < 0)
		return;
	/* The line may have ended within "READY", or within the version. */
	if (count > 3 || !output->unfinished)
		add_node(output, number, words[1], words[2],
			 strcmp(words[3], "Version:") || output->unfinished ? "" : words[4]);
}

static enum connection cell_connection(const char *cell)
{
	if (!strcmp(cell, "!V!"))
		return WRONG_VERSION;
	if (!strcmp(cell, "!M!"))
		return WRONG_NODE_MAP;
	if (!strcmp(cell, "!A!"))
		return NOT_AUTHENTICATED;
	return strcmp(cell, "C") ? NOT_CONNECTED : CONNECTED;
}

/* "2   !V! !V!  C   C" */
static bool read_table_row(struct domain *domain, char *line)
{
	const char *at = line;
	s64 from, to = 0;

	if (!saved_read_number(&at, &from) || !*at || !strchr(BLANKS, *at))
		return false;
	line += at - line;
	for (char *cell; to < MAX_NODES && (cell = strsep(&line, BLANKS "*"));)
		if (isupper((u8)*cell) || (*cell == '!' && strlen(cell) == strlen("!V!")))
			add_connection(domain, from, to++, cell_connection(cell));
	return true;
}

static bool text_read(struct saved_output *output, char *line)
{
	struct domain *domain = domain_of(output);
	const char *state = skip_prefix(line, "Domain State:");

	if (domain->ended || (domain->nr_nodes && text_starts(line)))
		return false;
	if (skip_prefix(line, "Node #")) {
		read_node(output, line + strlen("Node #"));
	} else if (skip_prefix(line, "Nodes From")) {
		domain->in_table = true;
	} else if (state) {
		set_state(&domain->imex, state + strspn(state, BLANKS));
		domain->ended = true;
	} else if (domain->in_table) {
		return read_table_row(domain, line);
	} else if (isdigit((u8)*line) && strchr(line, '/')) {
		set_time(output, line);
	} else {
		return text_starts(line);
	}
	return true;
}

const struct saved_format saved_imex_text_format = { text_starts, sizeof(struct domain), text_read,
						     imex_end };

static bool json_starts(const char *line)
{
	return *line == '{' && (!line[1] || strstr(line, "\"nodes\""));
}

static const char *member(struct json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key)) ?: "";
}

static enum connection json_connection(const char *status)
{
	if (strstr(status, "VERSION"))
		return WRONG_VERSION;
	if (strstr(status, "MAP"))
		return WRONG_NODE_MAP;
	if (strstr(status, "AUTH") && strcmp(status, "AUTHENTICATING"))
		return NOT_AUTHENTICATED;
	return strcmp(status, "CONNECTED") ? NOT_CONNECTED : CONNECTED;
}

static void read_connections(struct domain *domain, s64 from, struct json_object *connections)
{
	s64 to;

	if (!json_object_is_type(connections, json_type_object))
		return;
	json_object_object_foreach(connections, key, connection)
		if (nvl_parse_s64(key, &to))
			add_connection(domain, from, to,
				       json_connection(member(connection, "status")));
}

static void read_nodes(struct saved_output *output, struct json_object *nodes)
{
	s64 number;

	json_object_object_foreach(nodes, key, node)
		if (nvl_parse_s64(key, &number) && *member(node, "status"))
			add_node(output, number, member(node, "host"), member(node, "status"),
				 member(node, "version"));
}

static void read_document(struct saved_output *output, struct json_object *root)
{
	struct json_object *nodes = json_object_object_get(root, "nodes");
	struct domain *domain = output->state;
	s64 number;

	if (!json_object_is_type(nodes, json_type_object))
		return;
	read_nodes(output, nodes);
	json_object_object_foreach(nodes, key, node)
		if (nvl_parse_s64(key, &number))
			read_connections(domain, number,
					 json_object_object_get(node, "connections"));
	set_state(&domain->imex, member(root, "status"));
	set_time(output, member(root, "timestamp"));
}

static bool json_read(struct saved_output *output, char *line)
{
	struct domain *domain = domain_of(output);
	struct json_object *root;

	if (domain->ended)
		return false;
	domain->tokener = domain->tokener ?: json_tokener_new();
	domain->size += strlen(line);
	if (!domain->tokener || domain->size > SAVED_MAX_DOCUMENT) {
		domain->ended = true;
		return false;
	}
	root = json_tokener_parse_ex(domain->tokener, line, (int)strlen(line));
	domain->ended = json_tokener_get_error(domain->tokener) != json_tokener_continue;
	if (root)
		read_document(output, root);
	json_object_put(root);
	return root || !domain->ended;
}

const struct saved_format saved_imex_json_format = { json_starts, sizeof(struct domain), json_read,
						     imex_end };
