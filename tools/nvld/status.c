// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "status.h"

void status_update(struct status *status, const char *doing, int ret, const struct nvl_error *err)
{
	const char *now = ret < 0 ? err->text : doing;

	if (!strcmp(now, status->logged.text))
		return;
	nvl_error_set(&status->logged, "%s", now);
	if (ret < 0)
		nvl_log("not %s: %s", doing, err->text);
	else
		nvl_log("%s", doing);
}
