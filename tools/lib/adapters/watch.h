/* SPDX-License-Identifier: GPL-2.0 */
/*
 * This host's network adapters, read by a thread of their own just before each sample is due. A
 * host that has none gets no thread. One thread at a time calls these, and all take NULL.
 */
#ifndef NVL_ADAPTERS_WATCH_H
#define NVL_ADAPTERS_WATCH_H

#include "config/config.h"
#include "model/snapshot.h"

struct nvl_adapter_watch;

/* NULL if the configuration switches adapters off. This starts no thread. */
struct nvl_adapter_watch *nvl_adapter_watch_open(const struct nvl_config *config, s64 interval_ms);
/* Open now what only root may open. */
void nvl_adapter_watch_prepare(struct nvl_adapter_watch *watch);
void nvl_adapter_watch_start(struct nvl_adapter_watch *watch);
void nvl_adapter_watch_close(struct nvl_adapter_watch *watch);

void nvl_adapter_watch_set_interval(struct nvl_adapter_watch *watch, s64 interval_ms);
/* Read everything now; then wait for that, but only for a moment. */
void nvl_adapter_watch_refresh(struct nvl_adapter_watch *watch);
void nvl_adapter_watch_wait(struct nvl_adapter_watch *watch);

/* Add the latest readings to @host, whose sample began at @clock_ms. The first call waits too. */
void nvl_adapter_watch_report(struct nvl_adapter_watch *watch, struct nvl_node *host, s64 clock_ms);

#endif
