// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "config/daemon.h"
#include "local_socket.h"

static int unix_socket(void)
{
	return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

/* A failure shows, with its cause, when the lock is made. */
static void make_folders(const char *path)
{
	char *folder = xstrdup(path);
	mode_t mask = umask(0);

	for (char *slash = strchr(folder + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(folder, 0755);
		*slash = '/';
	}
	umask(mask);
	free(folder);
}

/* Until a daemon listens, its socket looks like a dead one's. The lock tells them apart. */
static int take_lock(const char *path)
{
	for (;;) {
		int fd = open(path, O_RDONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
		struct stat held;
		int code;

		if (fd < 0)
			return -errno;
		if (flock(fd, LOCK_EX | LOCK_NB) || fstat(fd, &held)) {
			code = errno == EWOULDBLOCK ? EADDRINUSE : errno;
			close(fd);
			return -code;
		}
		/* Its last holder may have removed it between our open and our lock. */
		if (held.st_nlink)
			return fd;
		close(fd);
	}
}

static int remove_if_dead(const struct sockaddr_un *address)
{
	struct stat file;
	int probe, code;

	if (lstat(address->sun_path, &file))
		return errno == ENOENT ? 0 : -errno;
	if (!S_ISSOCK(file.st_mode))
		return -EEXIST;

	probe = unix_socket();
	if (probe < 0)
		return -errno;
	code = connect(probe, (const struct sockaddr *)address, sizeof(*address)) ? errno : 0;
	close(probe);
	if (code != ECONNREFUSED)
		return code == EACCES ? -EACCES : -EADDRINUSE;
	return unlink(address->sun_path) ? -errno : 0;
}

/* Traffic counters are served here, so the socket is its owner's and the group's alone. */
static int bind_private(const struct sockaddr_un *address)
{
	const struct group *group = getgrnam(NVL_GROUP);
	int fd = unix_socket();
	mode_t mask;
	int code;

	if (fd < 0)
		return -errno;
	mask = umask(0177);
	code = bind(fd, (const struct sockaddr *)address, sizeof(*address)) ? errno : 0;
	umask(mask);
	if (code) {
		close(fd);
		return -code;
	}
	if (group && (lchown(address->sun_path, -1, group->gr_gid) ||
		      fchmodat(AT_FDCWD, address->sun_path, 0660, AT_SYMLINK_NOFOLLOW)))
		nvl_log("%s is for this user alone, not for the group %s: %s", address->sun_path,
			NVL_GROUP, strerror(errno));
	return fd;
}

static int claim(struct local_socket *local, const struct sockaddr_un *address)
{
	char *lock_path = xasprintf("%s.lock", local->path);
	int lock_fd = take_lock(lock_path);
	int ret = lock_fd;

	if (ret < 0)
		goto err_free;
	ret = remove_if_dead(address);
	if (!ret)
		ret = bind_private(address);
	if (ret < 0)
		goto err_unlock;
	local->lock_path = lock_path;
	local->lock_fd = lock_fd;
	return ret;

err_unlock:
	unlink(lock_path);
	close(lock_fd);
err_free:
	free(lock_path);
	return ret;
}

int local_socket_bind(struct local_socket *local, const char *path, struct nvl_error *err)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t len = strlen(path);
	int ret;

	if (!len || len >= sizeof(address.sun_path))
		return nvl_fail(err, EINVAL, "--socket needs a path of 1 to %zu bytes",
				sizeof(address.sun_path) - 1);
	memcpy(address.sun_path, path, len + 1);
	local->path = path;

	make_folders(path);
	ret = claim(local, &address);
	if (ret == -EADDRINUSE)
		nvl_error_set(err, "another daemon is using %s; stop it, or give another --socket",
			      path);
	else if (ret == -EEXIST)
		nvl_error_set(err, "%s exists and is no socket; give another --socket", path);
	else if (ret < 0)
		nvl_error_set(err, "cannot create %s: %s; run as root, or give another --socket",
			      path, strerror(-ret));
	return ret;
}

/* After --user this may not be allowed. The next daemon then finds the socket dead. */
void local_socket_remove(struct local_socket *local)
{
	if (!local->lock_path)
		return;
	unlink(local->path);
	unlink(local->lock_path);
	close(local->lock_fd);
	free(local->lock_path);
	local->lock_path = NULL;
}
