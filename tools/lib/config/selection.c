// SPDX-License-Identifier: GPL-2.0
#include "config/selection.h"

#include <ctype.h>
#include <errno.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "base/hostlist.h"

#define MAX_ITEMS 4096
#define DIGITS "0123456789"
#define GPUS_USAGE "write it as 0,1 or 0-3 or tray03/gpu1 or 'tray[01-04]', or give UUIDs"

static int fail_too_many(const char *option, struct nvl_error *err)
{
	return nvl_fail(err, EINVAL, "--%s names more than the limit of %d items", option,
			MAX_ITEMS);
}

static const char *skip_gpu(const char *text)
{
	return strncasecmp(text, "gpu", 3) ? text : text + 3;
}

/* Returns what follows the number, or NULL. No GPU's name has a leading zero, but a host's may. */
static const char *parse_index(const char *text, long *index)
{
	const char *digits = skip_gpu(text);
	size_t len = strspn(digits, DIGITS);

	if (!len || len > 3 || (len > 1 && digits[0] == '0'))
		return NULL;
	*index = strtol(digits, NULL, 10);
	return digits + len;
}

/* "2", "gpu2", "0-3", "gpu0-3" or "gpu0-gpu3" */
static bool parse_range(const char *text, long *first, long *last)
{
	text = parse_index(text, first);
	*last = *first;
	if (text && *text == '-')
		text = parse_index(text + 1, last);
	return text && !*text && *first <= *last && *last < NVL_MAX_DEVICES;
}

static bool is_uuid(const char *word)
{
	const char *digits = word + strlen("GPU-");

	return !strncasecmp(word, "GPU-", 4) && !digits[strspn(digits, DIGITS "abcdefABCDEF-")] &&
	       /* A host may be called "gpu-12", but NVIDIA's tools write capitals. */
	       (strcspn(digits, "-") == 8 || (*digits && !strncmp(word, "GPU-", 4)));
}

static int add_pattern(struct nvl_selection *selection, const struct nvl_gpu_pattern *pattern,
		       struct nvl_error *err)
{
	if (selection->nr_gpus == MAX_ITEMS)
		return fail_too_many("gpus", err);
	*array_add(selection->gpus, selection->nr_gpus) = *pattern;
	return 0;
}

static int add_gpus(const char *word, void *context, struct nvl_error *err)
{
	const char *slash = strchr(word, '/'), *gpus = slash ? slash + 1 : word;
	struct nvl_selection *selection = context;
	struct nvl_gpu_pattern pattern = {};
	long first = 0, last;
	int ret = 0;

	if (!strcasecmp(word, "all"))
		return add_pattern(selection, &pattern, err);
	if (!strncmp(word, "MIG-", 4))
		return nvl_fail(
			err, EINVAL,
			"--gpus: %.64s is a MIG instance; name its GPU, as nvidia-smi -L lists it",
			word);
	if (is_uuid(word) && nvl_text_set(pattern.uuid, word))
		return add_pattern(selection, &pattern, err);
	if (slash)
		nvl_text_copy(pattern.host, slash - word + 1, word);
	if (!parse_range(gpus, &first, &last)) {
		if (slash ? *gpus || slash == word : !word[strspn(word, DIGITS "-")])
			return nvl_fail(err, EINVAL, "--gpus: '%.200s' names no GPU; " GPUS_USAGE,
					word);
		if (!slash)
			nvl_text_set(pattern.host, word);
		return add_pattern(selection, &pattern, err);
	}
	pattern.or_host = !slash && !isdigit((unsigned char)*word) && first == last;
	for (; !ret && first <= last; first++) {
		nvl_text_setf(pattern.device, "gpu%ld", first);
		ret = add_pattern(selection, &pattern, err);
	}
	return ret;
}

/* Findings print "tray03 gpu1", and that must not mean all of tray03 and every gpu1. */
static void join_pasted_names(char *list)
{
	for (char *word = list, *end; *(end = word + strcspn(word, ", ")); word = end + 1) {
		long index;

		if (*end == ' ' && end > word && !memchr(word, '/', end - word) &&
		    !parse_index(word, &index) && strncasecmp(word, "gpu", 3) &&
		    !strncasecmp(end + 1, "gpu", 3) && parse_index(end + 1, &index))
			*end = '/';
	}
}

static int parse_gpus(struct nvl_selection *selection, const char *value, struct nvl_error *err)
{
	size_t budget = MAX_ITEMS, before = selection->nr_gpus;
	char *list = xstrdup(value);
	int ret;

	join_pasted_names(list);
	ret = nvl_hostlist_expand(list, &budget, add_gpus, selection, err);
	free(list);
	if (ret == -E2BIG)
		return fail_too_many("gpus", err);
	if (!ret && selection->nr_gpus == before)
		return nvl_fail(err, EINVAL, "--gpus is empty; " GPUS_USAGE);
	return ret;
}

static int parse_jobs(struct nvl_selection *selection, const char *value, struct nvl_error *err)
{
	static const char separators[] = ", \t\r\n";
	size_t before = selection->nr_jobs;

	for (value += strspn(value, separators); *value; value += strspn(value, separators)) {
		size_t len = strcspn(value, separators);

		if (selection->nr_jobs == MAX_ITEMS)
			return fail_too_many("job", err);
		*array_add(selection->jobs, selection->nr_jobs) =
			xasprintf("%.*s", (int)len, value);
		value += len;
	}
	if (selection->nr_jobs == before)
		return nvl_fail(err, EINVAL,
				"--job is empty; give a Slurm job's number or a pod's name");
	return 0;
}

/* Under sudo, the user who asks is still the one who is meant. */
static void take_user(struct nvl_selection *selection)
{
	const char *sudo = getuid() ? NULL : getenv("SUDO_UID");
	const struct passwd *account;
	s64 uid;

	if (!sudo || !nvl_parse_s64(sudo, &uid))
		uid = getuid();
	account = getpwuid((uid_t)uid);
	nvl_text_setf(selection->uid, "%lld", uid);
	nvl_text_set(selection->user, account ? account->pw_name : selection->uid);
}

static void describe(struct nvl_selection *selection, const struct nvl_args *args)
{
	char jobs[NVL_TEXT_SIZE] = "", gpus[NVL_TEXT_SIZE] = "", brief[64];
	const char *value;

	array_for_each(word, selection->jobs, selection->nr_jobs)
		nvl_text_join(jobs, ",", "%s", *word);
	for (size_t i = 0; (value = nvl_arg_nth(args, "gpus", i)); i++)
		nvl_text_join(gpus, ",", "%s", value);

	nvl_text_shorten(brief, sizeof(brief), jobs);
	if (brief[0])
		nvl_text_setf(selection->text, "job%s %s", selection->nr_jobs > 1 ? "s" : "",
			      brief);
	if (selection->user[0])
		nvl_text_join(selection->text, " of ", "user %.64s", selection->user);
	nvl_text_shorten(brief, sizeof(brief), gpus);
	if (brief[0])
		nvl_text_join(selection->text, " on ", "GPUs %s", brief);
}

int nvl_selection_parse(struct nvl_selection *selection, const struct nvl_args *args,
			struct nvl_error *err)
{
	const char *value;
	int ret = 0;

	*selection = (struct nvl_selection){};
	for (size_t i = 0; !ret && (value = nvl_arg_nth(args, "job", i)); i++)
		ret = parse_jobs(selection, value, err);
	for (size_t i = 0; !ret && (value = nvl_arg_nth(args, "gpus", i)); i++)
		ret = parse_gpus(selection, value, err);
	if (ret) {
		nvl_selection_free(selection);
		return ret;
	}
	if (nvl_arg(args, "mine"))
		take_user(selection);
	describe(selection, args);
	return 0;
}

void nvl_selection_keep_host(struct nvl_selection *selection, const char *host)
{
	nvl_text_set(selection->host, host);
	nvl_text_join(selection->text, " on ", "%.64s", host);
}
