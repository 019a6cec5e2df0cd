/* SPDX-License-Identifier: GPL-2.0 */
/* A GPU's C2C traffic, seen from the GPU, whichever end counted it. */
#ifndef NVLTOP_C2C_H
#define NVLTOP_C2C_H

#include "trend.h"

bool has_c2c(const struct nvl_device *gpu);
/* The name of the CPU at the far end of the GPU's C2C links, or "". */
struct nvl_short_text c2c_cpu_name(const struct nvl_device *gpu);
void c2c_trend(const struct trend *trend, struct part gpu, struct series *series);

#endif
