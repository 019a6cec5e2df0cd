// SPDX-License-Identifier: GPL-2.0
/* Have ncurses find the tarball's terminal descriptions: after the user's, before the host's. */
#include <libgen.h>
#include <stdlib.h>

#include "base/util.h"

/* Before main(), since setenv() is not safe once there are threads. */
static __attribute__((constructor)) void add_bundled_terminfo(void)
{
	char *program = realpath("/proc/self/exe", NULL), *folders;

	if (!program)
		return;
	folders = xasprintf("%s:%s/../share/terminfo", getenv("TERMINFO_DIRS") ?: "",
			    dirname(program));
	setenv("TERMINFO_DIRS", folders, 1);
	free(folders);
	free(program);
}
