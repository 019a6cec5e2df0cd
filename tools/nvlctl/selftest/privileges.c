// SPDX-License-Identifier: GPL-2.0
/* Which of NVML's answers need root. */
#include <errno.h>
#include <grp.h>
#include <unistd.h>

#include "../capture/capture.h"
#include "selftest.h"

#define NOBODY 65534 /* a number, since a container may have no such account */

enum outcome {
	ANSWERED = 1,
	FAILED = 2,
	FORBIDDEN = 4,
};

int selftest_capture_as_nobody(const void *unused, struct json_object **result,
			       struct nvl_error *err)
{
	if (setgroups(0, NULL) || setresgid(NOBODY, NOBODY, NOBODY) ||
	    setresuid(NOBODY, NOBODY, NOBODY))
		return nvl_fail(err, EPERM, "cannot become user %d: %m", NOBODY);
	return capture_take(CAPTURE_MIN_MS, true, result, err);
}

static void add_outcome(struct json_object *outcomes, const char *name, struct json_object *answer)
{
	s64 ret = member_s64(answer, "ret"), seen = member_s64(outcomes, name);

	seen |= ret ? FAILED : ANSWERED;
	if (ret == NV_ERROR_NO_PERMISSION || ret == NV_ERROR_OPERATING_SYSTEM)
		seen |= FORBIDDEN;
	json_object_object_add(outcomes, name, json_object_new_int64(seen));
}

static void add_items(struct json_object *outcomes, struct json_object *items, const char *kind)
{
	char name[NVL_TEXT_SIZE];

	for_each_item(item, items) {
		nvl_text_setf(name, "%s %lld", kind, member_s64(item, kind));
		add_outcome(outcomes, name, item);
	}
}

static void add_calls(struct json_object *outcomes, struct json_object *calls)
{
	for_each_item(call, calls) {
		if (!member(call, "fields"))
			add_outcome(outcomes, member_text(call, "call"), call);
		add_items(outcomes, member(call, "fields"), "field");
		add_items(outcomes, member(call, "metrics"), "metric");
	}
}

/* For each function, "field N" and "metric N": all the outcomes that it had, on any GPU. */
static struct json_object *outcomes_of(struct json_object *capture)
{
	struct json_object *outcomes = json_object_new_object();

	add_calls(outcomes, member(capture, "calls"));
	for_each_item(gpu, member(capture, "gpus"))
		add_calls(outcomes, member(gpu, "calls"));
	return outcomes;
}

struct json_object *selftest_refused(struct json_object *capture)
{
	struct json_object *outcomes = outcomes_of(capture), *names = json_object_new_array();

	json_object_object_foreach(outcomes, name, outcome)
		if (json_object_get_int(outcome) & FORBIDDEN)
			append_text(names, name);
	json_object_put(outcomes);
	return names;
}

/* A driver may also turn a user away with "not supported", so any failure throughout counts. */
struct json_object *selftest_root_only(struct json_object *capture,
				       struct json_object *unprivileged)
{
	struct json_object *as_root = outcomes_of(capture), *as_user = outcomes_of(unprivileged);
	struct json_object *names = json_object_new_array();

	json_object_object_foreach(as_user, name, outcome) {
		int seen = json_object_get_int(outcome);

		if (member_s64(as_root, name) & ANSWERED && (seen & FORBIDDEN || seen == FAILED))
			append_text(names, name);
	}
	json_object_put(as_root);
	json_object_put(as_user);
	return names;
}
