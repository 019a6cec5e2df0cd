// SPDX-License-Identifier: GPL-2.0
/*
 * Documentation/ABI/testing against the live tree, and the two views against each other. On a real
 * host these read whatever the loaded module shows, and change nothing.
 */
#include <fnmatch.h>
#include <glob.h>
#include <sys/stat.h>

#include "lib/harness.h"
#include "uapi/nvlfabric_names.h"

#define MAX_ENTRIES 256

struct entry {
	char pattern[256];
	bool matched;
};

struct pages {
	struct entry entries[MAX_ENTRIES];
	unsigned int nr_entries;
	unsigned int nr_undocumented;
};

/* clang-format off */
FIXTURE(abi) {
	struct genl genl;
	struct pages pages;
};

/* clang-format on */

FIXTURE_SETUP(abi)
{
	if (in_test_guest()) {
		unload_all();
		load_fake("system=gb200 pmu=filter");
		load_module("");
	} else if (access(CLASS, F_OK)) {
		SKIP(return, "nvlfabric is not loaded");
	}
	genl_open(&self->genl);
	if (in_test_guest()) {
		ASSERT_EQ(0, feed(&self->genl,
				  FEED("gpu2", .pci = GPU2_PCI, .nr_ports = 18, .full = true)));
		ASSERT_EQ(0, feed(&self->genl,
				  FEED("gpu0", .node = "tray03", .nr_ports = 1, .full = true)));
	}
}

FIXTURE_TEARDOWN(abi)
{
	genl_close(&self->genl);
	if (in_test_guest())
		unload_all();
}

/* A name in angle brackets stands for any one. */
static void add_entry(struct pages *pages, const char *what)
{
	char *pattern = pages->entries[pages->nr_entries].pattern;

	if (++pages->nr_entries == MAX_ENTRIES)
		die("the pages have too many entries");
	for (; *what; what++) {
		*pattern++ = *what == '<' ? '*' : *what;
		if (*what == '<')
			what = strchr(what, '>');
	}
}

static void read_pages(struct pages *pages)
{
	char line[256], what[256];
	glob_t files;

	if (glob(fmt("%s/*", getenv("NVLFABRIC_ABI")), 0, NULL, &files))
		die("$NVLFABRIC_ABI holds no pages");
	for (size_t i = 0; i < files.gl_pathc; i++) {
		FILE *page = fopen(files.gl_pathv[i], "r");

		if (!page)
			die("cannot open %s", files.gl_pathv[i]);
		while (fgets(line, sizeof(line), page))
			if (sscanf(line, "What: %255s", what) == 1)
				add_entry(pages, what);
		fclose(page);
	}
	globfree(&files);
}

static bool match(struct pages *pages, const char *path)
{
	bool found = false;

	for (struct entry *entry = pages->entries; entry < pages->entries + pages->nr_entries;
	     entry++)
		if (!fnmatch(entry->pattern, path, FNM_PATHNAME))
			found = entry->matched = true;
	return found;
}

static void check_path(const char *path, void *arg)
{
	struct pages *pages = arg;
	size_t prefix = strlen(REMOTE_CLASS);

	/* A mirrored device has the files of a local one, and one more. */
	if (match(pages, path) ||
	    (!strncmp(path, REMOTE_CLASS, prefix) && match(pages, fmt(CLASS "%s", path + prefix))))
		return;
	fprintf(stderr, "# not documented: %s\n", path);
	pages->nr_undocumented++;
}

static void check_tree(struct pages *pages)
{
	glob_t parameters;

	read_pages(pages);
	walk_class(CLASS, check_path, pages);
	walk_class(REMOTE_CLASS, check_path, pages);
	if (glob(PARAMETERS "*", 0, NULL, &parameters))
		die("the module has no parameters");
	for (size_t i = 0; i < parameters.gl_pathc; i++)
		check_path(parameters.gl_pathv[i], pages);
	globfree(&parameters);
}

TEST_F(abi, every_file_is_documented)
{
	if (!getenv("NVLFABRIC_ABI"))
		SKIP(return, "$NVLFABRIC_ABI does not name Documentation/ABI/testing");
	check_tree(&self->pages);
	EXPECT_EQ(0, self->pages.nr_undocumented);
}

TEST_F(abi, every_documented_file_exists)
{
	if (!in_test_guest())
		SKIP(return, "no real host has every file; it runs only in a test guest");
	check_tree(&self->pages);
	for (unsigned int i = 0; i < self->pages.nr_entries; i++) {
		const struct entry *entry = &self->pages.entries[i];

		EXPECT_STREQ(entry->pattern, entry->matched ? entry->pattern : "<no such file>");
	}
}

static void check_value(const char *path, void *arg)
{
	struct __test_metadata *_metadata = arg;
	const char *text = cat(path);
	struct stat status;

	if (!strcmp(strrchr(path, '/'), "/device"))
		return;
	ASSERT_EQ(0, stat(path, &status));
	EXPECT_EQ(0, status.st_mode & 0333);
	if (!strcmp(text, "<ENODATA>") || (!strcmp(text, "<EACCES>") && !(status.st_mode & 0044)))
		return;
	if (!text[0] || text[0] == '<' || strchr(text, '\n'))
		EXPECT_STREQ("one line", fmt("%s in %s", text, path));
}

TEST_F(abi, every_file_is_one_read_only_line)
{
	if (!count_entries(CLASS))
		SKIP(return, "this host has no NVLink device");
	walk_class(CLASS, check_value, _metadata);
	walk_class(REMOTE_CLASS, check_value, _metadata);
}

TEST_F(abi, netlink_and_sysfs_list_the_same_devices_and_ports)
{
	static const char *const types[] = { NVLFABRIC_DEVICE_TYPE_NAMES };
	static const char *const kinds[] = { NVLFABRIC_PORT_KIND_NAMES };
	unsigned int devices = 0, ports = 0;
	struct attrs reply;

	genl_send(&self->genl, msg_new(NVLFABRIC_CMD_DEVICE_GET, NLM_F_DUMP));
	for (; genl_receive(&self->genl, &reply) > 0; devices++) {
		const char *name = attr_text(reply.at[NVLFABRIC_A_DEVICE_NAME]);

		EXPECT_FILE(types[attr_number(reply.at[NVLFABRIC_A_DEVICE_TYPE])],
			    fmt(CLASS "%s/type", name));
		ports += count_entries(fmt(CLASS "%s/ports", name));
	}
	EXPECT_EQ(count_entries(CLASS), devices);

	genl_send(&self->genl, msg_new(NVLFABRIC_CMD_PORT_GET, NLM_F_DUMP));
	for (; genl_receive(&self->genl, &reply) > 0; ports--)
		EXPECT_FILE(types[attr_number(reply.at[NVLFABRIC_A_PORT_PEER_TYPE])],
			    fmt(CLASS "%s/ports/%s%lu/peer_type",
				attr_text(reply.at[NVLFABRIC_A_PORT_DEVICE]),
				kinds[attr_number(reply.at[NVLFABRIC_A_PORT_KIND])],
				attr_number(reply.at[NVLFABRIC_A_PORT_INDEX])));
	EXPECT_EQ(0, ports);
}

TEST_HARNESS_MAIN
