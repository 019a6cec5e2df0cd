/* SPDX-License-Identifier: GPL-2.0 */
/* The verdict on saved logs, of any length: repeats of a message are counted, not kept. */
#ifndef NVL_HEALTH_LOGS_H
#define NVL_HEALTH_LOGS_H

#include "health/health.h"
#include "health/logline.h"

/* Different messages: by host, device, number, link and severity. */
#define NVL_LOGS_MAX_KINDS 20000
/* Of each, this many bursts are kept, the latest. */
#define NVL_LOGS_MAX_BURSTS 4

struct nvl_logs;

struct nvl_logs *nvl_logs_new(const struct nvl_thresholds *limits);
void nvl_logs_free(struct nvl_logs *logs);

/* @host stands in where the line names none. False once there are too many kinds of message. */
bool nvl_logs_add(struct nvl_logs *logs, const struct nvl_log_line *line, const char *host);
/* A file that could not be judged. It rules out a pass. */
void nvl_logs_add_problem(struct nvl_logs *logs, const char *file, const char *message);

void nvl_logs_judge(struct nvl_health *health, const struct nvl_logs *logs, s64 lines);

#endif
