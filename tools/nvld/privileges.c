// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "privileges.h"

/* The account's other groups come too: a site may keep /dev/nvidia* for one of them. */
static int switch_user(const char *user, struct nvl_error *err)
{
	const struct passwd *account = getpwnam(user);
	uid_t uid;
	gid_t gid;

	if (!account)
		return nvl_fail(err, EINVAL, "--user: there is no account called \"%s\"", user);
	uid = account->pw_uid;
	gid = account->pw_gid;
	if (uid == getuid() && uid == geteuid())
		return 0;
	if (initgroups(user, gid) || setresgid(gid, gid, gid) || setresuid(uid, uid, uid))
		return nvl_fail(err, errno, "cannot become %s: %s; start as root, or drop --user",
				user, strerror(errno));
	return 0;
}

int privileges_drop(const char *user, struct nvl_error *err)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	int ret;

	/* This fails without CAP_SETPCAP, and then no_new_privs alone keeps execve() in check. */
	for (unsigned long cap = 0; !prctl(PR_CAPBSET_DROP, cap, 0L, 0L, 0L); cap++)
		;

	if (user) {
		ret = switch_user(user, err);
		if (ret)
			return ret;
	}

	/* Emptying the permitted set empties the ambient one as well. */
	if (syscall(SYS_capset, &header, none) || prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L))
		return nvl_fail(err, errno, "cannot drop privileges: %s", strerror(errno));
	return 0;
}
