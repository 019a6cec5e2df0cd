/* SPDX-License-Identifier: GPL-2.0 */
/* GET /v1/period: a journal's events and error growth between two times, as a snapshot's host. */
#ifndef NVL_JOURNAL_PERIOD_H
#define NVL_JOURNAL_PERIOD_H

#include "journal/query.h"

/*
 * Takes "from_ms" and "to_ms", on a clock that now shows "now_ms". A collected file has only its
 * host's clock to go by. Ages in the reply count from its "time_ms".
 */
extern const struct nvl_journal_query nvl_period_query;

#endif
