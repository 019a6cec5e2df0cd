// SPDX-License-Identifier: GPL-2.0
#include "control.h"

static void pass_on(struct deferred_request *request, const struct nvl_request *order,
		    const char *done)
{
	if (nvl_sampler_call(request->view->sampler, order, &request->line)) {
		nvl_log("not %s: %s", done, request->line.text);
		request->status = MHD_HTTP_SERVICE_UNAVAILABLE;
		return;
	}
	nvl_log("%s on request", done);
	nvl_error_set(&request->line, "%s", done);
	request->status = MHD_HTTP_OK;
}

void control_release(struct deferred_request *request)
{
	pass_on(request, &(const struct nvl_request){ NVL_REQUEST_RELEASE }, "released");
}

void control_resume(struct deferred_request *request)
{
	pass_on(request, &(const struct nvl_request){ NVL_REQUEST_RESUME }, "resumed");
}
