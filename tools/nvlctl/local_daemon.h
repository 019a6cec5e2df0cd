/* SPDX-License-Identifier: GPL-2.0 */
/* Requests to this host's own nvld, on its local socket. */
#ifndef NVLCTL_LOCAL_DAEMON_H
#define NVLCTL_LOCAL_DAEMON_H

#include "config/settings.h"

/* POST @body, or GET if that is NULL. The caller frees *@answer, which is set only on success. */
int local_daemon_ask(const struct nvl_settings *settings, const char *path, const char *body,
		     char **answer, struct nvl_error *err);

#endif
