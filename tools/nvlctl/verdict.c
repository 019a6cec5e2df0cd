// SPDX-License-Identifier: GPL-2.0
#include "verdict.h"

#include "format/findings.h"
#include "format/json.h"

int verdict_print(const struct nvl_args *args, struct nvl_health *health)
{
	int code = (int)health->verdict;

	if (nvl_arg(args, "json"))
		nvl_json_print(nvl_json_from_health(health));
	else
		nvl_findings_print(stdout, health, nvl_arg(args, "all"));
	nvl_health_free(health);
	return code;
}
