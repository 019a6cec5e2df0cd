/* SPDX-License-Identifier: GPL-2.0 */
/* The daemon's source: the one that the options chose, and what the module adds to it. */
#ifndef NVLD_HOST_H
#define NVLD_HOST_H

#include "source/source.h"

struct host;

/* These two need privileges. They start no thread. */
struct host *host_open(const struct nvl_source_config *config);
void host_watch_adapters(struct host *host, const struct nvl_config *config);
/* The rest. It takes over @host, whatever the result. In its snapshots this host comes first. */
int host_start(struct host *host, const struct nvl_source_config *config,
	       struct nvl_source **source, struct nvl_error *err);
void host_close(struct host *host); /* takes NULL */

#endif
