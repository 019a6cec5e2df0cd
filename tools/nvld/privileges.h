/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVLD_PRIVILEGES_H
#define NVLD_PRIVILEGES_H

#include "base/error.h"

/*
 * Become @user, unless that is NULL, and give up every capability for good. Capabilities belong to
 * a thread, so call this before any other thread starts.
 */
int privileges_drop(const char *user, struct nvl_error *err);

#endif
