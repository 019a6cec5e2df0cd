// SPDX-License-Identifier: GPL-2.0
/* The one function of glibc 2.36 that Debian's libarchive and expat call. */
#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

void arc4random_buf(void *buffer, size_t size)
{
	char *next = buffer;

	while (size) {
		ssize_t got = getrandom(next, size, 0);

		if (got < 0 && errno == EINTR)
			continue;
		/* It has no way to report a failure, and glibc's ends the program too. */
		if (got < 0)
			abort();
		next += got;
		size -= got;
	}
}
