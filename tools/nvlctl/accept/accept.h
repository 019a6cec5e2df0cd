/* SPDX-License-Identifier: GPL-2.0 */
/* nvlctl check --accept. See Documentation/acceptance.md. */
#ifndef NVLCTL_ACCEPT_H
#define NVLCTL_ACCEPT_H

#include "config/settings.h"

/* Returns the exit code, or a negative errno if the test could not start or leave its record. */
int accept_run(const struct nvl_settings *settings, struct nvl_error *err);

#endif
