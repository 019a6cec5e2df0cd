// SPDX-License-Identifier: GPL-2.0
#include "base/args.h"

#include <errno.h>
#include <getopt.h>
#include <string.h>

#include "base/text.h"

/* getopt_long() returns this plus the row's index for an option without a letter. */
#define FIRST_ROW_CODE 256
#define HELP_COLUMN 28
#define HELP_WIDTH 79

static const struct nvl_option builtin_options[] = {
	{ "help", NULL, "show this help", 'h' },
	{ "version", NULL, "show the version" },
	{},
};

struct option_list {
	struct nvl_option *rows;
	size_t count;
};

static void list_add_table(struct option_list *list, const struct nvl_option *table)
{
	for (; table->name; table++)
		if (!array_find(row, list->rows, list->count, !strcmp(row->name, table->name)))
			*array_add(list->rows, list->count) = *table;
}

static void print_wrapped(const char *text, int column)
{
	while (*text) {
		int len = strcspn(text, " ");

		if (column > HELP_COLUMN && column + 1 + len > HELP_WIDTH) {
			putchar('\n');
			column = 0;
		}
		column += printf("%*s%.*s", max(HELP_COLUMN - column, 1), "", len, text);
		text += len + strspn(text + len, " ");
	}
	putchar('\n');
}

static void print_help(const struct nvl_command *command, const struct option_list *list)
{
	printf("Usage: %s [OPTION...]%s%s\n%s\n\n", command->name, command->operands ? " " : "",
	       command->operands ?: "", command->summary);
	array_for_each(row, list->rows, list->count) {
		int column = row->letter ? printf("  -%c, ", row->letter) : printf("%6s", "");

		column += printf("--%s %s", row->name, row->value ?: "");
		if (column >= HELP_COLUMN) {
			putchar('\n');
			column = 0;
		}
		print_wrapped(row->help, column);
	}
}

static const struct nvl_option *row_of_code(const struct option_list *list, int code)
{
	if (code >= FIRST_ROW_CODE)
		return &list->rows[code - FIRST_ROW_CODE];
	return array_find(row, list->rows, list->count, code && row->letter == code);
}

static int fail_bad_option(const struct nvl_command *command, const struct option_list *list,
			   const char *word, struct nvl_error *err)
{
	const struct nvl_option *row = row_of_code(list, optopt);

	if (row && row->value)
		return nvl_fail(err, EINVAL, "--%s needs a value: --%s %s", row->name, row->name,
				row->value);
	if (row)
		return nvl_fail(err, EINVAL, "--%s takes no value", row->name);
	if (optopt)
		return nvl_fail(err, EINVAL, "unknown option -%c; see '%s --help'", optopt,
				command->name);
	/* What follows '=' may be a secret. */
	return nvl_fail(err, EINVAL, "unknown option %.*s; see '%s --help'",
			(int)strcspn(word, "="), word, command->name);
}

/* Call it before parsing, which moves the other operands behind the dashes too. */
static char **find_after_dashes(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		if (!strcmp(argv[i], "--"))
			return argv + i + 1;
	return NULL;
}

static int read_options(struct nvl_args *args, const struct nvl_command *command,
			const struct option_list *list, int argc, char **argv,
			struct nvl_error *err)
{
	struct option *longs = xzalloc((list->count + 1) * sizeof(*longs));
	char *letters = xzalloc(2 * list->count + 1), *letter = letters;
	int code, ret = 0;

	for (size_t i = 0; i < list->count; i++) {
		const struct nvl_option *row = &list->rows[i];

		longs[i] = (struct option){ row->name, !!row->value, NULL, FIRST_ROW_CODE + i };
		if (row->letter)
			*letter++ = row->letter;
		if (row->letter && row->value)
			*letter++ = ':';
	}

	opterr = 0;
	optind = 0;
	while (!ret && (code = getopt_long(argc, argv, letters, longs, NULL)) != -1) {
		const struct nvl_option *row = row_of_code(list, code);

		if (row)
			nvl_args_add(args, row->name, optarg ?: "");
		else
			ret = fail_bad_option(command, list, argv[optind - 1], err);
	}
	args->operands = argv + optind;
	args->nr_operands = argc - optind;

	free(letters);
	free(longs);
	return ret;
}

int nvl_args_parse(struct nvl_args *args, const struct nvl_command *command, int argc, char **argv,
		   struct nvl_error *err)
{
	struct option_list list = {};
	int ret;

	for (const struct nvl_option *const *table = command->tables; *table; table++)
		list_add_table(&list, *table);
	list_add_table(&list, builtin_options);

	*args = (struct nvl_args){ .after_dashes = find_after_dashes(argc, argv) };
	ret = read_options(args, command, &list, argc, argv, err);
	if (ret)
		goto out;

	if (nvl_arg(args, "help")) {
		print_help(command, &list);
		ret = 1;
	} else if (nvl_arg(args, "version")) {
		printf("%s (nvlfabric) %s\n", program_invocation_short_name, NVL_VERSION);
		ret = 1;
	} else if (args->nr_operands && !command->operands) {
		ret = nvl_fail(err, EINVAL, "unexpected argument '%s'; see '%s --help'",
			       args->operands[0], command->name);
	}
out:
	if (ret)
		nvl_args_free(args);
	free(list.rows);
	return ret;
}

void nvl_args_add(struct nvl_args *args, const char *name, const char *value)
{
	*array_add(args->given, args->nr_given) = (struct nvl_arg){ name, value };
}

void nvl_args_free(struct nvl_args *args)
{
	free(args->given);
	*args = (struct nvl_args){};
}

const char *nvl_arg(const struct nvl_args *args, const char *name)
{
	for (size_t i = args->nr_given; i--;)
		if (!strcmp(args->given[i].name, name))
			return args->given[i].value;
	return NULL;
}

const char *nvl_arg_nth(const struct nvl_args *args, const char *name, size_t nth)
{
	array_for_each(arg, args->given, args->nr_given)
		if (!strcmp(arg->name, name) && !nth--)
			return arg->value;
	return NULL;
}

int nvl_arg_integer(const struct nvl_args *args, const char *name, s64 min, s64 max, s64 *value,
		    struct nvl_error *err)
{
	const char *text = nvl_arg(args, name);
	s64 parsed;

	if (!text)
		return 0;
	if (!nvl_parse_s64(text, &parsed) || parsed < min || parsed > max)
		return nvl_fail(err, EINVAL, "--%s takes an integer from %lld to %lld, not '%s'",
				name, min, max, text);
	*value = parsed;
	return 0;
}

int nvl_arg_duration(const struct nvl_args *args, const char *name, s64 min_ms, s64 max_ms,
		     s64 *value_ms, struct nvl_error *err)
{
	const char *text = nvl_arg(args, name);
	s64 parsed;

	if (!text)
		return 0;
	if (!nvl_parse_duration(text, &parsed) || parsed < min_ms || parsed > max_ms)
		return nvl_fail(
			err, EINVAL,
			"--%s takes seconds, or a number with ms, s, m, h or d, from %s to %s, not '%s'",
			name, nvl_duration_text(min_ms).text, nvl_duration_text(max_ms).text, text);
	*value_ms = parsed;
	return 0;
}
