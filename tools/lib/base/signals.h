/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVL_BASE_SIGNALS_H
#define NVL_BASE_SIGNALS_H

#include "base/error.h"

/* For a program that runs until it is told to end: SIGINT and SIGTERM make *@fd readable. */
int nvl_signals_catch(int *fd, struct nvl_error *err);

#endif
