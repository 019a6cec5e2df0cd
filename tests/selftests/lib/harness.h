/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's test harness, and the two fixtures that the tests share. */
#ifndef SELFTESTS_HARNESS_H
#define SELFTESTS_HARNESS_H

#include <fcntl.h>
#include <kselftest_harness.h>

#include "feed.h"
#include "host.h"
#include "netlink.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT (5 * PATIENCE_MS / 1000)

#define GUEST_ONLY "it loads modules and fakes hardware, so it runs only in a test guest"

/* clang-format off */
/* Starts with no module loaded. */
FIXTURE(bare) {
	struct genl genl;
};

/* Starts with a fake GB200 tray, the module, and a privileged socket. */
FIXTURE(tray) {
	struct genl genl;
};

/* clang-format on */

FIXTURE_SETUP(bare)
{
	if (!in_test_guest())
		SKIP(return, GUEST_ONLY);
	unload_all();
}

FIXTURE_TEARDOWN(bare)
{
	unload_all();
}

static inline void load_tray(struct genl *genl)
{
	unload_all();
	load_fake("system=gb200");
	load_module("");
	genl_open(genl);
}

FIXTURE_SETUP(tray)
{
	if (!in_test_guest())
		SKIP(return, GUEST_ONLY);
	load_tray(&self->genl);
}

FIXTURE_TEARDOWN(tray)
{
	genl_close(&self->genl);
	unload_all();
}

#define EXPECT_FILE(text, path) EXPECT_STREQ(text, cat(path))
#define AWAIT_FILE(text, path) ASSERT_STREQ(text, await(path, text))

/* So that a failure shows the whole text. */
static inline const char *part_or_whole(const char *part, const char *text)
{
	return strstr(text, part) ? part : text;
}

#define EXPECT_CONTAINS(part, text) EXPECT_STREQ(part, part_or_whole(part, text))

#define EXPECT_REFUSED(error, words, genl, call)        \
	do {                                            \
		EXPECT_EQ(-(error), call);              \
		EXPECT_CONTAINS(words, (genl)->extack); \
	} while (0)

#endif /* SELFTESTS_HARNESS_H */
