/* SPDX-License-Identifier: GPL-2.0 */
/* Which GPUs each adapter serves, and which adapters carry the GPUs' traffic at all. No I/O. */
#ifndef NVL_ADAPTERS_PAIRING_H
#define NVL_ADAPTERS_PAIRING_H

#include "adapters/vpd.h"

/* Set scale_out, pairing and gpus in each adapter of @bus. */
void nvl_pair_adapters(struct nvl_bus *bus, const struct nvl_vpd_table *vpd);

#endif
