// SPDX-License-Identifier: GPL-2.0
/* From the options to a client of the server. */
#include <errno.h>
#include <string.h>

#include "config/file.h"
#include "source/prometheus/api.h"

static int load_login(struct prom_api *api, const char *path, struct nvl_error *err)
{
	char *text, *line, *colon;
	int ret = nvl_file_read(path, &text, err);

	if (ret)
		return ret;
	line = nvl_text_trim(text);
	colon = strchr(line, ':');
	if (!*line || strchr(line, '\n')) {
		ret = nvl_fail(err, EBADMSG, "%s must hold one line: USER:PASSWORD, or a token",
			       path);
	} else if (colon) {
		api->user = xstrdup(line);
		api->user[colon - line] = '\0';
		api->password = api->user + (colon - line) + 1;
	} else {
		api->authorization = xasprintf("Authorization: Bearer %s", line);
	}
	free(text);
	return ret;
}

int prom_api_open(struct prom_api *api, const struct nvl_settings *settings, struct nvl_error *err)
{
	const char *url = nvl_arg(settings->args, "prometheus");
	const char *login = nvl_arg(settings->args, "prometheus-login");
	int ret;

	if (!url)
		return nvl_fail(
			err, EINVAL,
			"--domain, --prometheus-login and --prometheus-ca need --prometheus URL");
	if (nvl_address_parse(&api->address, url, err))
		return nvl_fail(err, EINVAL, "--prometheus: %s", err->text);
	if (api->address.scheme == NVL_SCHEME_NONE)
		return nvl_fail(err, EINVAL,
				"--prometheus takes a URL, such as http://localhost:9090");
	ret = nvl_settings_need(settings, NVL_SETTINGS_NETWORK, err);
	if (ret)
		return ret;
	if (nvl_address_permit(&api->address, settings->network.insecure, err))
		return nvl_fail(
			err, EINVAL,
			"--prometheus: refusing plain HTTP to %s, which is beyond loopback: use https://, or pass --insecure",
			api->address.host);

	api->http = nvl_http_new();
	api->ca_path = nvl_arg(settings->args, "prometheus-ca");
	return login ? load_login(api, login, err) : 0;
}

void prom_api_close(struct prom_api *api)
{
	nvl_http_free(api->http);
	free(api->authorization);
	free(api->user);
}

void prom_api_name_server(const struct prom_api *api, struct nvl_error *err)
{
	nvl_error_set(err, "Prometheus at %s: %s", nvl_address_text(&api->address).text, err->text);
}
