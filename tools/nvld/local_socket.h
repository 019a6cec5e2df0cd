/* SPDX-License-Identifier: GPL-2.0 */
/* The Unix socket: its place in the file system, and who may use it. */
#ifndef NVLD_LOCAL_SOCKET_H
#define NVLD_LOCAL_SOCKET_H

#include "base/error.h"

struct local_socket {
	const char *path;
	char *lock_path; /* NULL unless the path is ours */
	int lock_fd;
};

/*
 * Returns a socket that is bound to @path and not yet listening. A dead daemon's socket is
 * replaced; a live one gives -EADDRINUSE.
 */
int local_socket_bind(struct local_socket *local, const char *path, struct nvl_error *err);
/* Takes a zeroed @local too. */
void local_socket_remove(struct local_socket *local);

#endif
