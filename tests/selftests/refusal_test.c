// SPDX-License-Identifier: GPL-2.0
/* Bad feeds and feeds past a limit: each is refused whole, with a sentence that says why. */
#include "lib/harness.h"

#define NVLINK NVLFABRIC_PORT_KIND_NVLINK
#define DOWN NVLFABRIC_PORT_STATE_DOWN

static void append_file(const char *path, void *arg)
{
	if (!strstr(path, "age_ms"))
		fprintf(arg, "%s=%s\n", path, cat(path));
}

/* Every path and value but the ages. Free it. */
static char *read_tree(void)
{
	size_t length;
	char *text;
	FILE *out = open_memstream(&text, &length);

	walk_class(CLASS, append_file, out);
	walk_class(REMOTE_CLASS, append_file, out);
	fclose(out);
	return text;
}

static const char *long_text(size_t length)
{
	static char text[512];

	memset(text, 'x', length);
	text[length] = '\0';
	return text;
}

/* A good start, which would show if any of a bad message were applied. */
static struct message *start(void)
{
	struct message *msg =
		feed_message(FEED("gpu2", .pci = GPU2_PCI, .state = NVLFABRIC_DEVICE_STATE_MIG));

	msg_u32(msg, NVLFABRIC_A_DEVICE_SLOT, 9);
	feed_port(msg, 0, DOWN);
	feed_port(msg, 30, DOWN);
	return msg;
}

static struct message *with_text(uint16_t type, const char *text)
{
	struct message *msg = start();

	msg_text(msg, type, text);
	return msg;
}

static struct message *with_bytes(uint16_t type, const char *bytes, size_t length)
{
	struct message *msg = start();

	msg_put(msg, type, bytes, length);
	return msg;
}

static struct message *with_port(uint32_t kind, uint32_t index, uint32_t state)
{
	struct message *msg = start();

	msg_nest_end(msg, feed_port_start(msg, kind, index, state));
	return msg;
}

static struct message *with_port_u32(uint16_t type, uint32_t value)
{
	struct message *msg = start();
	struct nlattr *port = feed_port_start(msg, NVLINK, 1, DOWN);

	msg_u32(msg, type, value);
	msg_nest_end(msg, port);
	return msg;
}

static struct message *with_nested_u32(uint16_t nest_type, uint16_t type, uint32_t value)
{
	struct message *msg = start();
	struct nlattr *port = feed_port_start(msg, NVLINK, 1, DOWN);
	struct nlattr *nest = msg_nest(msg, nest_type);

	msg_u32(msg, type, value);
	msg_nest_end(msg, nest);
	msg_nest_end(msg, port);
	return msg;
}

static struct message *with_empty_port(void)
{
	struct message *msg = start();

	msg_nest(msg, NVLFABRIC_A_DEVICE_PORT);
	return msg;
}

static struct message *with_two_fabrics(void)
{
	struct message *msg = start();

	feed_fabric(msg, NVLFABRIC_FABRIC_STATE_FAILED, NVLFABRIC_FABRIC_HEALTH_UNHEALTHY);
	feed_fabric(msg, NVLFABRIC_FABRIC_STATE_COMPLETED, NVLFABRIC_FABRIC_HEALTH_HEALTHY);
	return msg;
}

static struct message *switch_with_fabric(void)
{
	struct message *msg = feed_message(FEED("switch0", .type = NVLFABRIC_DEVICE_TYPE_SWITCH));

	feed_fabric(msg, NVLFABRIC_FABRIC_STATE_COMPLETED, NVLFABRIC_FABRIC_HEALTH_HEALTHY);
	return msg;
}

#define REFUSED(error, words, msg) \
	EXPECT_REFUSED(error, words, &self->genl, genl_call(&self->genl, msg, NULL))
#define REFUSED_FEED(error, words, ...) REFUSED(error, words, feed_message(FEED(__VA_ARGS__)))

/* The policy's own sentences vary with the kernel; all have a space in them. */
#define BY_POLICY " "

TEST_F(tray, a_bad_feed_changes_nothing)
{
	struct genl *monitor = malloc(sizeof(*monitor));
	char *before, *after;

	ASSERT_EQ(0, feed(&self->genl, FEED("gpu2", .pci = GPU2_PCI, .nr_ports = 2, .full = true)));
	genl_open_monitor(monitor);
	before = read_tree();

	REFUSED(EINVAL, "needs a name", msg_new(NVLFABRIC_CMD_FEED, 0));
	REFUSED_FEED(EINVAL, "needs a name", .pci = GPU2_PCI);
	REFUSED_FEED(EINVAL, "such as gpu2", "../gpu7");
	REFUSED_FEED(EINVAL, "such as gpu2", "gpu");
	REFUSED_FEED(EINVAL, "such as gpu2", "gpu07");
	REFUSED_FEED(EINVAL, "such as gpu2", "gpu7\n");
	REFUSED_FEED(EINVAL, "such as gpu2", "gpu4294967296");
	REFUSED_FEED(EINVAL, "such as gpu2", "cpu7");
	REFUSED_FEED(EINVAL, "node name", "gpu0", .node = "..");
	REFUSED_FEED(EINVAL, "node name", "gpu0", .node = "a/b");
	REFUSED_FEED(EINVAL, "not empty", "gpu0", .node = "");
	REFUSED_FEED(EINVAL, "PCI address", "gpu2", .pci = "00000018:01:00.0");
	REFUSED_FEED(EINVAL, "PCI address", "gpu2", .pci = "0018:01:20.0");
	REFUSED_FEED(ERANGE, "interval", "gpu2", .pci = GPU2_PCI, .interval_ms = 99);
	REFUSED_FEED(ERANGE, "interval", "gpu2", .pci = GPU2_PCI, .interval_ms = UINT32_MAX);
	REFUSED_FEED(ERANGE, BY_POLICY, "gpu2", .pci = GPU2_PCI, .state = 99);
	REFUSED_FEED(EINVAL, "another type", "switch0", .pci = GPU2_PCI,
		     .type = NVLFABRIC_DEVICE_TYPE_SWITCH);
	REFUSED_FEED(EEXIST, "only real values", "gpu1");
	REFUSED_FEED(EEXIST, "only real values", "gpu2", .pci = GPU2_PCI,
		     .source = NVLFABRIC_SOURCE_SIMULATED);
	REFUSED(EINVAL, "Only a GPU", switch_with_fabric());

	REFUSED(EINVAL, "printable", with_text(NVLFABRIC_A_DEVICE_MODEL, "\033]0;title\a"));
	REFUSED(EINVAL, "printable", with_text(NVLFABRIC_A_DEVICE_MODEL, "two\nlines"));
	REFUSED(EINVAL, "printable", with_text(NVLFABRIC_A_DEVICE_UUID, "\xc2\x9b"));
	REFUSED(EINVAL, "twice", with_text(NVLFABRIC_A_DEVICE_PCI, "0008:01:00.0"));
	REFUSED(EINVAL, "twice", with_text(NVLFABRIC_A_DEVICE_NAME, "gpu3"));
	REFUSED(EINVAL, "twice", with_port_u32(NVLFABRIC_A_PORT_INDEX, 2));
	REFUSED(EINVAL, "twice", with_two_fabrics());
	REFUSED(EINVAL, BY_POLICY, with_bytes(NVLFABRIC_A_DEVICE_MODEL, "no NUL", 6));
	REFUSED(EINVAL, BY_POLICY, with_bytes(NVLFABRIC_A_DEVICE_EPOCH, "1234", 4));
	REFUSED(EINVAL, BY_POLICY, with_bytes(NVLFABRIC_A_DEVICE_MAX + 1, "1234", 4));

	REFUSED(EINVAL, "kind and an index", with_empty_port());
	REFUSED(EINVAL, "port is given twice", with_port(NVLINK, 0, DOWN));
	REFUSED(ERANGE, BY_POLICY, with_port(99, 1, DOWN));
	REFUSED(ERANGE, BY_POLICY, with_port(NVLINK, 1, 99));
	REFUSED(ERANGE, "at most 1000000", with_port_u32(NVLFABRIC_A_PORT_COUNTED_PPM, 1000001));
	REFUSED(EINVAL, BY_POLICY, with_port_u32(NVLFABRIC_A_PORT_PREVIOUS_STATE, DOWN));
	REFUSED(EINVAL, "mantissa and an exponent",
		with_nested_u32(NVLFABRIC_A_PORT_RAW_BER, NVLFABRIC_A_BER_MANTISSA, 1));
	REFUSED(EINVAL, BY_POLICY,
		with_nested_u32(NVLFABRIC_A_PORT_COUNTERS, NVLFABRIC_A_COUNTER_TX_BYTES, 1));

	after = read_tree();
	EXPECT_EQ(0, strcmp(before, after));
	EXPECT_FALSE(genl_has_input(monitor));
	free(after);

	/* The start that they share is good, and would have shown. */
	ASSERT_EQ(0, genl_call(&self->genl, start(), NULL));
	after = read_tree();
	EXPECT_NE(0, strcmp(before, after));
	EXPECT_TRUE(genl_has_input(monitor));
	free(before);
	free(after);
	genl_close(monitor);
	free(monitor);
}

TEST_F(tray, text_may_fill_its_limit_and_no_more)
{
	const char *text = long_text(NVLFABRIC_MAX_TEXT_LEN);

	ASSERT_EQ(0, genl_call(&self->genl, with_text(NVLFABRIC_A_DEVICE_MODEL, text), NULL));
	EXPECT_FILE(text, CLASS "gpu2/model");
	REFUSED(EINVAL, BY_POLICY,
		with_text(NVLFABRIC_A_DEVICE_MODEL, long_text(NVLFABRIC_MAX_TEXT_LEN + 1)));

	text = long_text(NVLFABRIC_MAX_NODE_LEN);
	ASSERT_EQ(0, feed(&self->genl, FEED("gpu4294967295", .node = text)));
	EXPECT_STREQ(fmt("%s:gpu4294967295", text), ls(REMOTE_CLASS));
	REFUSED_FEED(EINVAL, BY_POLICY, "gpu0", .node = long_text(NVLFABRIC_MAX_NODE_LEN + 1));
}

TEST_F(tray, a_device_has_at_most_128_ports)
{
	struct message *msg;

	REFUSED_FEED(E2BIG, "at most 128 ports", "gpu9", .nr_ports = 129);
	EXPECT_FILE("<ENOENT>", CLASS "gpu9");
	ASSERT_EQ(0, feed(&self->genl, FEED("gpu9", .nr_ports = 128, .full = true)));

	/* Ports stay, so the limit holds across messages. */
	msg = feed_message(FEED("gpu9"));
	feed_port(msg, 128, DOWN);
	REFUSED(E2BIG, "at most 128 ports", msg);
	EXPECT_EQ(128, count_entries(CLASS "gpu9/ports"));
	EXPECT_FILE("up", CLASS "gpu9/ports/nvlink127/state");
}

TEST_F(tray, the_module_holds_at_most_256_devices)
{
	struct message *msg;

	for (int i = 4; i < 256; i++)
		ASSERT_EQ(0, feed(&self->genl, FEED("gpu0", .node = fmt("tray%d", i))));
	REFUSED_FEED(ENOSPC, "at most 256 devices", "gpu9");
	REFUSED_FEED(ENOSPC, "at most 256 devices", "gpu1", .node = "tray4");
	EXPECT_EQ(0, feed(&self->genl, FEED("gpu2", .pci = GPU2_PCI)));

	msg = msg_new(NVLFABRIC_CMD_DEVICE_GET, NLM_F_DUMP);
	msg_flag(msg, NVLFABRIC_A_DEVICE_REMOTE);
	EXPECT_EQ(252, genl_count(&self->genl, msg));

	ASSERT_EQ(0, feed_end(&self->genl, "tray4", "gpu0"));
	EXPECT_EQ(0, feed(&self->genl, FEED("gpu9")));
}

TEST_HARNESS_MAIN
