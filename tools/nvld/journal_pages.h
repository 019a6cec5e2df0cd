/* SPDX-License-Identifier: GPL-2.0 */
/* The routes that ask the journal. They wait for the disk, so they are deferred. */
#ifndef NVLD_JOURNAL_PAGES_H
#define NVLD_JOURNAL_PAGES_H

#include "deferred.h"

/* The request's arg is its struct nvl_journal_query. */
void journal_page(struct deferred_request *request);

#endif
