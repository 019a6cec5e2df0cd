// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "config/config.h"
#include "config/file.h"

struct parser {
	struct nvl_config *config;
	struct nvl_error *err;
	char *cursor;
	char *text; /* of the current line */
	unsigned int line;
	bool maybe_cut;
	bool failed;
};

/* Where the line's comment begins, or its end. A value in quotes may hold '#' and ';'. */
static char *find_comment(char *line)
{
	char *value = line + strcspn(line, "=:#;"), *closing;

	if (*value != '=' && *value != ':')
		return value;
	value += 1 + strspn(value + 1, " \t");
	closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
	value = closing ?: value;
	return value + strcspn(value, "#;");
}

/*
 * inih cuts lines at 200 bytes, which a list of hosts soon passes, so values are taken from the
 * current line. It would also read an indented line as a continuation, so lines come trimmed.
 */
static char *next_line(char *buffer, int size, void *context)
{
	struct parser *parser = context;
	char *line = parser->failed ? NULL : strsep(&parser->cursor, "\n"), *comment;

	if (!line)
		return NULL;
	comment = find_comment(line);
	parser->maybe_cut = *comment && isdigit((u8)comment[1]);
	*comment = '\0';
	parser->text = nvl_text_trim(line);
	parser->line++;
	snprintf(buffer, size, "%.*s\n", size - 3, parser->text);
	return buffer;
}

static const struct nvl_config_section *find_section(const char *name, struct nvl_error *err)
{
	size_t count = __stop_nvl_config_sections - __start_nvl_config_sections;
	struct nvl_long_text wanted = nvl_textf("%s", name);
	char choices[NVL_TEXT_SIZE] = "";

	name = nvl_text_trim(wanted.text);
	array_for_each(entry, __start_nvl_config_sections, count) {
		if (!strcasecmp((*entry)->name, name))
			return *entry;
		nvl_text_join(choices, ", ", "%s", (*entry)->name);
	}
	if (name[0])
		nvl_error_set(err, "there is no section [%s]; the sections are %s", name, choices);
	else
		nvl_error_set(err, "put a [section] line first; the sections are %s", choices);
	return NULL;
}

static const char *find_key(const struct nvl_config_section *section, const char *name,
			    struct nvl_error *err)
{
	char choices[NVL_SENTENCE_SIZE] = "";

	for (const char *const *key = section->keys; *key; key++) {
		if (!strcasecmp(*key, name))
			return *key;
		nvl_text_join(choices, ", ", "%s", *key);
	}
	nvl_error_set(err, "[%s] has no setting '%s'; it has %s", section->name, name, choices);
	return NULL;
}

static int add_setting(void *context, const char *section_name, const char *name, const char *value)
{
	struct parser *parser = context;
	const struct nvl_config_section *section = find_section(section_name, parser->err);
	const char *key = section ? find_key(section, name, parser->err) : NULL;
	struct nvl_config *config = parser->config;
	char *untruncated = strpbrk(parser->text, "=:") + 1;

	if (!key) {
		parser->failed = true;
		return 0;
	}
	*array_add(config->settings, config->nr_settings) = (struct nvl_setting){
		.section = section->name,
		.key = key,
		.value = xstrdup(nvl_unquote(nvl_text_trim(untruncated))),
		.line = parser->line,
		.maybe_cut = parser->maybe_cut,
	};
	return 1;
}

const char *nvl_config_path(const struct nvl_args *args)
{
	const char *path = nvl_arg(args, "config");

	if (path)
		return path;
	path = getenv("NVLFABRIC_CONFIG");
	return path && path[0] ? path : NVL_CONFIG_PATH;
}

int nvl_config_load(struct nvl_config *config, const char *path, struct nvl_error *err)
{
	struct parser parser = { .config = config, .err = err };
	struct stat status;
	char *text = NULL;
	int ret, line;

	*config = (struct nvl_config){};
	/* The file is read again when it changes, which a pipe does not allow. */
	if (!stat(path, &status) && S_ISFIFO(status.st_mode))
		return nvl_fail(err, EBADMSG, "%s is a pipe; save the configuration in a file",
				path);
	nvl_watch_add(&config->watch, path);
	ret = nvl_file_read(path, &text, err);
	/* Not -ENOENT: callers that open a source take that to mean "no such source here". */
	if (ret && (ret != -ENOENT || strcmp(path, NVL_CONFIG_PATH) != 0)) {
		nvl_config_free(config);
		return -EBADMSG;
	}

	config->path = xstrdup(path);
	parser.cursor = text;
	line = ini_parse_stream(next_line, &parser, add_setting, &parser);
	free(text);
	if (!line)
		return 0;

	nvl_config_free(config);
	if (!parser.failed || (unsigned int)line != parser.line)
		nvl_error_set(err, "expected '[section]' or 'key = value'");
	return nvl_fail(err, EBADMSG, "%s:%d: %s", path, line, err->text);
}

void nvl_config_free(struct nvl_config *config)
{
	array_for_each(setting, config->settings, config->nr_settings)
		free(setting->value);
	free(config->settings);
	free(config->path);
	nvl_watch_free(&config->watch);
	*config = (struct nvl_config){};
}

const struct nvl_setting *nvl_config_next(const struct nvl_config *config, const char *section,
					  const char *key, const struct nvl_setting *previous)
{
	for (size_t i = previous ? previous - config->settings + 1 : 0; i < config->nr_settings;
	     i++)
		if (!strcmp(config->settings[i].section, section) &&
		    !strcmp(config->settings[i].key, key))
			return &config->settings[i];
	return NULL;
}

const struct nvl_setting *nvl_config_find(const struct nvl_config *config, const char *section,
					  const char *key)
{
	const struct nvl_setting *last = NULL, *next;

	while ((next = nvl_config_next(config, section, key, last)))
		last = next;
	return last;
}

int nvl_config_fail(const struct nvl_config *config, const struct nvl_setting *setting,
		    struct nvl_error *err, const char *fmt, ...)
{
	char cause[sizeof(err->text)];
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(cause, sizeof(cause), fmt, ap);
	va_end(ap);
	return nvl_fail(err, EBADMSG, "%s:%u: %s: %s", config->path, setting->line, setting->key,
			cause);
}

int nvl_config_bool(const struct nvl_config *config, const char *section, const char *key,
		    bool *value, struct nvl_error *err)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };
	const struct nvl_setting *setting = nvl_config_find(config, section, key);

	if (!setting)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strcasecmp(setting->value, words[i])) {
			*value = i % 2;
			return 0;
		}
	}
	return nvl_config_fail(config, setting, err, "write yes or no, not '%s'", setting->value);
}

int nvl_config_integer(const struct nvl_config *config, const char *section, const char *key,
		       s64 min, s64 max, s64 *value, struct nvl_error *err)
{
	const struct nvl_setting *setting = nvl_config_find(config, section, key);
	s64 number;

	if (!setting)
		return 0;
	if (!nvl_parse_s64(setting->value, &number) || number < min || number > max)
		return nvl_config_fail(config, setting, err,
				       "write an integer from %lld to %lld, not '%s'", min, max,
				       setting->value);
	*value = number;
	return 0;
}

int nvl_config_duration(const struct nvl_config *config, const char *section, const char *key,
			s64 min_ms, s64 max_ms, s64 *value_ms, struct nvl_error *err)
{
	const struct nvl_setting *setting = nvl_config_find(config, section, key);
	s64 ms;

	if (!setting)
		return 0;
	if (!nvl_parse_duration(setting->value, &ms) || ms < min_ms || ms > max_ms)
		return nvl_config_fail(config, setting, err, "write a time from %s to %s, not '%s'",
				       nvl_duration_text(min_ms).text,
				       nvl_duration_text(max_ms).text, setting->value);
	*value_ms = ms;
	return 0;
}

char *nvl_config_file(const struct nvl_config *config, const char *section, const char *key,
		      const char *fallback)
{
	const struct nvl_setting *setting = nvl_config_find(config, section, key);

	if (setting && setting->value[0])
		return nvl_path_beside(config->path, setting->value);
	return fallback ? xstrdup(fallback) : NULL;
}
