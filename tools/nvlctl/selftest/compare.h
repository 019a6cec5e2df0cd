/* SPDX-License-Identifier: GPL-2.0 */
/* Holds what nvidia-smi said against all that we read while it ran. */
#ifndef NVLCTL_SELFTEST_COMPARE_H
#define NVLCTL_SELFTEST_COMPARE_H

#include <json-c/json.h>

#include "model/snapshot.h"

struct comparison *comparison_new(void);
void comparison_free(struct comparison *comparison);

/* Add each of our samples, and then nvidia-smi's one. */
void comparison_add_ours(struct comparison *comparison, const struct nvl_node *node);
void comparison_add_theirs(struct comparison *comparison, const struct nvl_node *node);

/* The result. Appends to @problems the reasons why agreement would prove too little. */
struct json_object *comparison_result(const struct comparison *comparison,
				      struct json_object *problems);

#endif
