// SPDX-License-Identifier: GPL-2.0
/* A network adapter's vital product data. */
#include <string.h>

#include "adapters/vpd.h"
#include "fuzz.h"

static void run(char *input, size_t size)
{
	/* With no terminator after it, so that a read of one byte too many is seen. */
	u8 *data = memcpy(xzalloc(size ?: 1), input, size);
	struct nvl_vpd vpd = {};

	nvl_vpd_parse(&vpd, data, size);
	if (!memmem(data, size, vpd.chip_id, strlen(vpd.chip_id)))
		fuzz_fail("the chip's id is not in the data");
	free(data);
}

static const struct fuzz_target vpd_target = { "vpd", run };
FUZZ_TARGET(vpd_target);
