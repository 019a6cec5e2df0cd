// SPDX-License-Identifier: GPL-2.0
#include "base/dynamic.h"

#include <dlfcn.h>
#include <errno.h>

int nvl_dynamic_load(const char *soname, const char *const *names, void *table,
		     struct nvl_error *err)
{
	void **pointers = table, *library;

	if (pointers[0])
		return 0;
	library = dlopen(soname, RTLD_NOW | RTLD_LOCAL);
	for (size_t i = 0; library && names[i]; i++) {
		pointers[i] = dlsym(library, names[i]);
		if (!pointers[i])
			library = NULL;
	}
	if (library)
		return 0;
	pointers[0] = NULL;
	return nvl_fail(err, ELIBACC, "cannot be read until %s is installed (%s)", soname,
			dlerror());
}
