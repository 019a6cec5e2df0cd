// SPDX-License-Identifier: GPL-2.0
#include "source/saved/shell.h"

#include <ctype.h>
#include <stdio.h>

#include "source/saved/format.h"

#define LONGEST_NAME 128

static size_t name_length(const char *text)
{
	size_t len = 0;

	while (len < LONGEST_NAME &&
	       (isalnum((u8)text[len]) || text[len] == '-' || text[len] == '.' || text[len] == '_'))
		len++;
	return len;
}

/* What follows the first word of @command, if that word or its last path element is @program. */
static const char *skip_program(const char *command, const char *program)
{
	size_t len = strcspn(command, " \t;");
	const char *slash = memrchr(command, '/', len);
	const char *end = skip_prefix(slash ? slash + 1 : command, program);

	return end == command + len ? end + strspn(end, " \t") : NULL;
}

static const char *skip_sudo(const char *command)
{
	return skip_program(command, "sudo") ?: command;
}

static bool runs_nvidia_tool(const char *command)
{
	return skip_program(command, "nvidia-smi") || skip_program(command, "nvidia-imex-ctl");
}

static void find_host(const char *command, const char *own, char host[NVL_TEXT_SIZE])
{
	static const char *const local[] = { "dmesg", "journalctl", "date", "sleep", "hostname" };
	const char *remote = skip_program(command, "ssh"), *name = NULL;

	if (remote && *remote != '-') {
		name = remote[name_length(remote)] == '@' ? remote + name_length(remote) + 1 :
							    remote;
	} else if (!strstr(command, "ssh ") && !strstr(command, "pdsh ")) {
		name = runs_nvidia_tool(command) ? own : NULL;
		array_for_each(program, local, ARRAY_SIZE(local))
			if (skip_program(command, *program))
				name = own;
	}
	if (name && name != own && !strchr(" \t", name[name_length(name)]))
		name = NULL;
	nvl_text_format(host, NVL_TEXT_SIZE, "%.*s", name ? (int)name_length(name) : 0, name ?: "");
}

const char *saved_read_prompt(const char *line, char host[NVL_TEXT_SIZE])
{
	const char *own, *command;

	/* "(base) [user@host dir]$ " */
	if (*line == '(' && strstr(line, ") "))
		line = strstr(line, ") ") + 2;
	line += *line == '[';
	own = line + name_length(line);
	if (own == line || *own++ != '@' || !name_length(own))
		return NULL;
	command = own + name_length(own);
	if (!*command || !strchr(": ]$#%>", *command))
		return NULL;
	command += strcspn(command, "$#%>");
	if (!*command || (command[1] && command[1] != ' '))
		return NULL;
	command += 1 + strspn(command + 1, " ");
	find_host(skip_sudo(command), own, host);
	return command;
}

bool saved_is_command(const char *line)
{
	if (!*line || !strchr("/ns$#%+", *line))
		return false;
	return runs_nvidia_tool(skip_sudo(line + strspn(line, "$#%+ ")));
}

bool saved_asks_link_states(const char *command)
{
	return (strstr(command, "nvlink -s") || strstr(command, "nvlink --status")) &&
	       !strpbrk(command, "|>");
}

size_t saved_label_length(const char *line)
{
	size_t len = name_length(line);

	return line[len] == ':' && (!line[len + 1] || isblank((u8)line[len + 1])) ? len : 0;
}

bool saved_is_host_rule(const char *line)
{
	size_t len = strspn(line, "-");

	return !line[len] && len >= 15 && len <= 16;
}

bool saved_read_host_heading(const char *line, char host[NVL_TEXT_SIZE])
{
	size_t len = strcspn(line, " ");

	if (!name_length(line) || *line == '-' || (line[len] && line[len + 1] != '('))
		return false;
	nvl_text_format(host, NVL_TEXT_SIZE, "%.*s", (int)min(len, (size_t)LONGEST_NAME), line);
	return true;
}

/* "tray03 | CHANGED | rc=0 >>" or "[3] 10:05:20 [SUCCESS] root@tray03" */
bool saved_read_result_heading(const char *line, char host[NVL_TEXT_SIZE])
{
	const char *name = line, *end = line + name_length(line);
	int len = 0;

	if (*line == '[' && line[1 + strspn(line + 1, "0123456789")] == ']') {
		if (sscanf(line, "[%*[0-9]] %*[0-9:] [%*[A-Z]] %n", &len) < 0 || !len)
			return false;
		name = line + len;
		if (name[name_length(name)] == '@')
			name += name_length(name) + 1;
	} else if (!skip_prefix(end, " | ") || !strstr(end, " | rc=")) {
		return false;
	}
	nvl_text_format(host, NVL_TEXT_SIZE, "%.*s", (int)name_length(name), name);
	return *host;
}
