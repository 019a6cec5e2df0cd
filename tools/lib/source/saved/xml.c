// SPDX-License-Identifier: GPL-2.0
/* nvidia-smi -q -x, and NCCL's topology file. Reading starts at the root, so no DTD is seen. */
#include <ctype.h>
#include <expat.h>

#include "base/dynamic.h"
#include "source/saved/format.h"

#define MAX_DEPTH 32
#define NAME_SIZE 48

#define EXPAT_FUNCTIONS(X)             \
	X(XML_ParserCreate)            \
	X(XML_ParserFree)              \
	X(XML_SetUserData)             \
	X(XML_SetElementHandler)       \
	X(XML_SetCharacterDataHandler) \
	X(XML_Parse)                   \
	X(XML_StopParser)              \
	X(XML_GetErrorCode)            \
	X(XML_ErrorString)

static struct {
	EXPAT_FUNCTIONS(NVL_DYNAMIC_POINTER)
} expat;

static const char *const expat_names[] = { EXPAT_FUNCTIONS(NVL_DYNAMIC_NAME) NULL };

struct document {
	XML_Parser parser;
	bool started;
	bool stopped;
	bool complete;
	bool skipping; /* what is left of one that is too large */
	bool is_nccl;
	struct saved_nccl *nccl;
	size_t size;
	int depth;
	char path[MAX_DEPTH][NAME_SIZE];
	char text[NVL_TEXT_SIZE];
	size_t text_len;
};

static const char *find_root(const char *line)
{
	if (*line != '<')
		return NULL;
	return skip_prefix(line, "<system version=") ? line : strstr(line, "<nvidia_smi_log>");
}

static bool xml_starts(const char *line)
{
	return find_root(line);
}

static void stop(struct document *document)
{
	document->stopped = true;
	expat.XML_StopParser(document->parser, XML_FALSE);
}

static void start_gpu(struct saved_output *output, const char **attributes)
{
	struct saved_gpu *gpu = saved_output_add_gpu(output, -1);

	if (!gpu)
		return;
	gpu->parts = PART_QUERY;
	if (attributes[0] && !strcmp(attributes[0], "id"))
		saved_read_pci(attributes[1], gpu->dev.pci);
}

static void on_start(void *data, const char *name, const char **attributes)
{
	struct saved_output *output = data;
	struct document *document = output->state;

	if (document->depth == MAX_DEPTH) {
		nvl_error_set(&output->problem, "has XML nested past the limit of %d", MAX_DEPTH);
		stop(document);
		return;
	}
	nvl_text_set(document->path[document->depth], name);
	document->depth++;
	document->text_len = 0;
	if (document->is_nccl)
		saved_nccl_element(&document->nccl, output, name, attributes);
	else if (document->depth == 2 && !strcmp(name, "gpu"))
		start_gpu(output, attributes);
}

static void on_text(void *data, const char *text, int len)
{
	struct document *document = ((struct saved_output *)data)->state;
	size_t kept = min((size_t)len, sizeof(document->text) - 1 - document->text_len);

	memcpy(document->text + document->text_len, text, kept);
	document->text_len += kept;
}

static void on_end(void *data, const char *name)
{
	struct saved_output *output = data;
	struct document *document = output->state;

	if (document->stopped)
		return;
	document->text[document->text_len] = '\0';
	if (!--document->depth) {
		document->complete = true;
		stop(document);
	} else if (document->text_len && !document->is_nccl) {
		saved_query_store(output, true, document->path[document->depth - 1], name,
				  document->text);
	}
	document->text_len = 0;
}

static void start_document(struct saved_output *output, const char *root)
{
	struct document *document = output->state;

	document->started = true;
	document->is_nccl = skip_prefix(root, "<system");
	if (!nvl_dynamic_load("libexpat.so.1", expat_names, &expat, &output->problem))
		document->parser = expat.XML_ParserCreate("UTF-8");
	document->stopped = !document->parser;
	if (!document->parser)
		return;
	expat.XML_SetUserData(document->parser, output);
	expat.XML_SetElementHandler(document->parser, on_start, on_end);
	expat.XML_SetCharacterDataHandler(document->parser, on_text);
}

static void feed(struct saved_output *output, const char *text)
{
	struct document *document = output->state;
	size_t len = strlen(text);

	document->size += len;
	if (document->size > SAVED_MAX_DOCUMENT) {
		nvl_error_set(&output->problem, "has XML past the limit of %d MiB",
			      SAVED_MAX_DOCUMENT >> 20);
		document->stopped = document->skipping = true;
	} else if (!expat.XML_Parse(document->parser, text, (int)len, false) &&
		   !document->stopped) {
		nvl_error_set(&output->problem, "has damaged XML (%s) at \"%.60s\"",
			      expat.XML_ErrorString(expat.XML_GetErrorCode(document->parser)),
			      text);
		document->stopped = true;
	}
}

/* Lines that are not taken are searched for messages, which is slow. "<4>" begins a log's line. */
static bool skip_element(struct document *document, const char *line)
{
	line += strspn(line, " \t");
	document->skipping = line[0] == '<' &&
			     (line[1] == '/' || isalpha((unsigned char)line[1])) &&
			     !strstr(line, "</nvidia_smi_log>") && !strstr(line, "</system>");
	return document->skipping;
}

static bool xml_read(struct saved_output *output, char *line)
{
	struct document *document = output->state;
	const char *root = find_root(line);

	if (document->started && (root || skip_prefix(line, "<?xml")))
		return false;
	if (document->stopped)
		return document->skipping && skip_element(document, line);
	if (!document->started)
		start_document(output, root);
	if (!document->stopped)
		feed(output, root ?: line);
	return true;
}

static void xml_end(struct saved_output *output)
{
	struct document *document = output->state;

	/* Expat may hold back the last elements until it is told that no more will come. */
	if (!document->stopped)
		expat.XML_Parse(document->parser, "", 0, true);
	if (document->parser)
		expat.XML_ParserFree(document->parser);
	if (document->is_nccl)
		saved_nccl_end(document->nccl, output, document->complete);
	else
		saved_query_end(output);
}

const struct saved_format saved_xml_format = { xml_starts, sizeof(struct document), xml_read,
					       xml_end };
