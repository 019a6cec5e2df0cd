/* SPDX-License-Identifier: GPL-2.0 */
/* Libraries that are loaded on first use, so that a program that never needs one stays small. */
#ifndef NVL_BASE_DYNAMIC_H
#define NVL_BASE_DYNAMIC_H

#include "base/error.h"

/* For an X-macro list of functions: the members of a struct of pointers, and their names. */
#define NVL_DYNAMIC_POINTER(function) __typeof__(function) *function;
#define NVL_DYNAMIC_NAME(function) #function,

/* Fill the struct of pointers at @table, unless it is filled. @names ends with NULL. */
int nvl_dynamic_load(const char *soname, const char *const *names, void *table,
		     struct nvl_error *err);

#endif
