/* SPDX-License-Identifier: GPL-2.0 */
/* Release and resume. They wait for the GPUs, so they are deferred. */
#ifndef NVLD_CONTROL_H
#define NVLD_CONTROL_H

#include "deferred.h"

void control_release(struct deferred_request *request);
void control_resume(struct deferred_request *request);

#endif
