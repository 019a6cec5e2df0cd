// SPDX-License-Identifier: GPL-2.0
/* "nvlctl release" and "nvlctl resume". */
#include "local_daemon.h"
#include "verb.h"

static int post(const struct nvl_settings *settings, const char *path, const char *done,
		struct nvl_error *err)
{
	char *answer = NULL;
	int ret = local_daemon_ask(settings, path, "", &answer, err);

	if (!ret)
		puts(done);
	free(answer);
	return ret;
}

static int run_release(const struct nvl_settings *settings, struct nvl_error *err)
{
	return post(settings, "/v1/release",
		    "nvld has let go of the GPUs; \"nvlctl resume\" goes on.", err);
}

static int run_resume(const struct nvl_settings *settings, struct nvl_error *err)
{
	return post(settings, "/v1/resume", "nvld is sampling again.", err);
}

static const struct nvl_option options[] = { NVL_OPTION_SOCKET, NVL_OPTION_CONFIG, {} };

static const struct verb release_verb = {
	.name = "release",
	.summary = "Make nvld let go of the GPUs, for a reset or a driver upgrade",
	.options = options,
	.run = run_release,
};
VERB(release_verb);

static const struct verb resume_verb = {
	.name = "resume",
	.summary = "Make nvld sample the GPUs again",
	.options = options,
	.run = run_resume,
};
VERB(resume_verb);
