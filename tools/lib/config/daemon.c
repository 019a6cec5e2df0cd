// SPDX-License-Identifier: GPL-2.0
/* nvld alone reads this section, but every program must know it. */
#include "config/daemon.h"

#include "config/config.h"

static const struct nvl_config_section daemon_section = {
	.name = NVL_DAEMON_SECTION,
	.keys = (const char *const[]){ "listen", "user", "name", "interval", "mirror", "job_labels",
				       NULL },
};
NVL_CONFIG_SECTION(daemon_section);
