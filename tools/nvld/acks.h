/* SPDX-License-Identifier: GPL-2.0 */
/* POST /v1/ack: store an acknowledgement, its withdrawal or a repair. */
#ifndef NVLD_ACKS_H
#define NVLD_ACKS_H

#include "deferred.h"

#define MAX_ACK_BYTES (256 << 10)

/* The request's arg is its body, a struct nvl_buffer. */
void acks_store(struct deferred_request *request);

#endif
