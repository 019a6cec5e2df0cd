// SPDX-License-Identifier: GPL-2.0
/* --redfish: the BMCs of trays, coolant units and power shelves, each on a thread of its own. */
#include <errno.h>
#include <string.h>

#include "config/file.h"
#include "base/hostlist.h"
#include "source/redfish/bmc.h"

#define MAX_BMCS 128
#define PIN_PREFIX "sha256//"
#define PIN_LENGTH 44 /* of SHA-256 in base 64 */
#define BLANKS " \t"

struct rf_source {
	struct nvl_scraper_source base;
	char *pinned_keys; /* joined by ";" */
	char *logins; /* the file's text, which the BMCs point into */
	struct rf_bmc *bmcs;
	size_t nr_bmcs;
};

static const struct nvl_option rf_options[] = {
	{ "redfish", "URL", "a BMC; may be repeated. HOST=URL joins it to that host" },
	{ "redfish-login", "FILE", "log in to BMCs with the USER:PASSWORD in FILE" },
	{ "redfish-ca", "FILE", "trust the authorities in FILE for BMCs, not the system's" },
	{ "redfish-pin", "HASH", "trust a BMC by its key alone: sha256//BASE64; may be repeated" },
	{},
};

static const struct nvl_config_section rf_section = {
	.name = "redfish",
	.keys = (const char *const[]){ NVL_SCRAPER_KEYS, "login", "pin", NULL },
};
NVL_CONFIG_SECTION(rf_section);

static int add_bmc(const char *text, void *context, struct nvl_error *err)
{
	struct rf_source *self = context;
	size_t name_len = strcspn(text, "=/");
	bool named = text[name_len] == '=';
	struct nvl_address address, bare = {};
	char name[NVL_TEXT_SIZE], *root;
	struct rf_bmc *bmc;
	int ret = nvl_scraper_address(&self->base, named ? text + name_len + 1 : text,
				      NVL_SCHEME_HTTPS, &address, err);

	if (ret)
		return ret;
	/* People paste the URL of the service root, or of something below it. */
	root = strstr(address.path, "/redfish");
	if (root)
		*root = '\0';
	nvl_text_set(bare.host, address.host);
	bare.port = address.port;
	if (named && name_len)
		nvl_text_setf(name, "%.*s", (int)name_len, text);
	else
		nvl_text_setf(name, "%s%s", nvl_address_text(&bare).text, address.path);

	array_for_each(known, self->bmcs, self->nr_bmcs)
		if (nvl_address_equal(&known->scraper.address, &address) ||
		    !strcmp(known->name, name))
			return nvl_fail(err, EINVAL, "--redfish names %s twice", name);
	bmc = array_add(self->bmcs, self->nr_bmcs);
	bmc->scraper.address = bmc->tree.address = address;
	bmc->pinned_keys = self->pinned_keys;
	nvl_text_set(bmc->name, name);
	if (named && name_len)
		nvl_text_set(bmc->scraper.host, name);
	return 0;
}

static int add_bmcs(struct rf_source *self, const struct nvl_args *args, struct nvl_error *err)
{
	size_t budget = MAX_BMCS;
	const char *list;

	for (size_t i = 0; (list = nvl_arg_nth(args, "redfish", i)); i++) {
		int ret;

		/* Checked first, so that no error message can repeat a password. */
		if (strchr(list, '@'))
			return nvl_fail(err, EINVAL,
					"--redfish takes no password; see --redfish-login");
		ret = nvl_hostlist_expand(list, &budget, add_bmc, self, err);
		if (ret == -E2BIG)
			return nvl_fail(err, EINVAL,
					"--redfish names more than the limit of %d BMCs", MAX_BMCS);
		if (ret)
			return ret;
	}
	if (!self->nr_bmcs)
		return nvl_fail(err, EINVAL, "name a BMC with --redfish URL");
	return 0;
}

static int add_pin(struct rf_source *self, const char *pin, struct nvl_error *err)
{
	char *earlier = self->pinned_keys;

	/* libcurl would take anything else for the name of a file. */
	if (strncmp(pin, PIN_PREFIX, strlen(PIN_PREFIX)) ||
	    strlen(pin) != strlen(PIN_PREFIX) + PIN_LENGTH)
		return nvl_fail(err, EINVAL,
				"a BMC's pin is " PIN_PREFIX " and %d letters, not '%s'",
				PIN_LENGTH, pin);
	self->pinned_keys = xasprintf("%s%s%s", earlier ?: "", earlier ? ";" : "", pin);
	free(earlier);
	return 0;
}

static int load_pins(struct rf_source *self, const struct nvl_config *config,
		     const struct nvl_args *args, struct nvl_error *err)
{
	const struct nvl_setting *line = NULL;
	const char *pin;

	for (size_t i = 0; (pin = nvl_arg_nth(args, "redfish-pin", i)); i++)
		if (add_pin(self, pin, err))
			return -EINVAL;
	if (self->pinned_keys)
		return 0;
	while ((line = nvl_config_next(config, "redfish", "pin", line)))
		if (add_pin(self, line->value, err))
			return nvl_config_fail(config, line, err, "%s", err->text);
	return 0;
}

/* "USER:PASSWORD" for every BMC, or "BMC USER:PASSWORD" for one, which takes precedence. */
static bool assign_login(struct rf_source *self, char *line, bool *own_login)
{
	char *only = NULL, *user;

	if (strcspn(line, BLANKS) < strcspn(line, ":")) {
		only = strsep(&line, BLANKS);
		line += strspn(line, BLANKS);
	}
	user = strsep(&line, ":");
	if (!line || !*user)
		return false;
	array_for_each(bmc, self->bmcs, self->nr_bmcs) {
		bool *own = &own_login[bmc - self->bmcs];

		if (only ? strcasecmp(only, bmc->name) &&
				    strcasecmp(only, bmc->scraper.address.host) :
			   *own)
			continue;
		bmc->user = user;
		bmc->password = line;
		*own = only;
	}
	return true;
}

static int load_logins(struct rf_source *self, const char *path, struct nvl_error *err)
{
	bool own_login[MAX_BMCS] = {}, any = false;
	int ret = nvl_file_read(path, &self->logins, err);
	char *rest = self->logins;

	for (unsigned int number = 1; !ret && rest; number++) {
		/* A password may hold a "#", so only whole lines are comments. */
		char *line = nvl_text_trim(strsep(&rest, "\n"));

		if (!*line || *line == '#')
			continue;
		if (!assign_login(self, line, own_login))
			return nvl_fail(err, EBADMSG,
					"%s:%u: write USER:PASSWORD, or BMC USER:PASSWORD", path,
					number);
		any = true;
	}
	return ret || any ? ret : nvl_fail(err, EBADMSG, "%s holds no USER:PASSWORD", path);
}

static int configure(struct rf_source *self, const struct nvl_settings *settings,
		     struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	const char *given = nvl_arg(args, "redfish-login");
	int ret = nvl_scraper_configure(&self->base, &rf_bmc_type, settings, err);
	char *login;

	if (ret)
		return ret;
	login = given ? xstrdup(given) : nvl_config_file(&settings->file, "redfish", "login", NULL);
	ret = load_pins(self, &settings->file, args, err);
	ret = ret ?: add_bmcs(self, args, err);
	if (!ret && login)
		ret = load_logins(self, login, err);
	free(login);
	return ret;
}

static void rf_close(struct nvl_source *source)
{
	struct rf_source *self = container_of(source, struct rf_source, base.source);

	nvl_scraper_stop_all(&self->base);
	array_for_each(bmc, self->bmcs, self->nr_bmcs) {
		rf_tree_clear(&bmc->tree);
		nvl_lapses_clear(&bmc->lapses);
	}
	free(self->bmcs);
	free(self->logins);
	free(self->pinned_keys);
	free(self);
}

static int rf_source_open(const struct nvl_source_config *config, struct nvl_source **source,
			  struct nvl_error *err)
{
	struct rf_source *self = xzalloc(sizeof(*self));
	int ret = configure(self, config->settings, err);

	if (ret) {
		rf_close(&self->base.source);
		return ret;
	}
	array_for_each(bmc, self->bmcs, self->nr_bmcs) {
		/* A verdict needs the whole tree, and only a daemon has nobody waiting for one. */
		bmc->hurried = !config->daemon;
		nvl_scraper_start(&self->base, &bmc->scraper);
	}
	*source = &self->base.source;
	return 0;
}

static const struct nvl_source_type rf_type = {
	.name = "redfish",
	.role = NVL_SOURCE_REMOTE,
	.rank = 100,
	.options = rf_options,
	.nr_selectors = ARRAY_SIZE(rf_options) - 1,
	.open = rf_source_open,
	.read = nvl_scraper_read,
	.close = rf_close,
};
NVL_SOURCE(rf_type);
