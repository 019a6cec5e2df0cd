/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVL_PROVIDERS_FEED_PARSE_H
#define NVL_PROVIDERS_FEED_PARSE_H

#include <net/genetlink.h>

#include "core/sample.h"

struct nvl_sample *nvl_feed_parse(const struct genl_info *info, u32 *number);

#endif /* NVL_PROVIDERS_FEED_PARSE_H */
