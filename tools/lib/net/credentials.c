// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <gnutls/x509.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "config/file.h"
#include "net/credentials.h"

#define MAX_TOKEN_BYTES 1024

static int read_credential(const char *path, char **text, struct nvl_error *err)
{
	int ret = nvl_file_read(path, text, err);

	if (ret == -EACCES)
		nvl_error_set(err, "%s; join the group that owns it, or run as root", err->text);
	return ret;
}

static bool is_token(const char *word)
{
	for (const char *c = word; *c; c++)
		if (*c < '!' || *c > '~')
			return false;
	return word[0] && strlen(word) <= MAX_TOKEN_BYTES;
}

int nvl_token_load(const char *dir, char **token, struct nvl_error *err)
{
	char *path = xasprintf("%s/" NVL_TOKEN_FILE, dir), *text, *word;
	int ret = read_credential(path, &text, err);

	if (!ret) {
		word = nvl_text_trim(text);
		if (is_token(word))
			*token = xstrdup(word);
		else
			ret = nvl_fail(
				err, EBADMSG,
				"%s must hold one word of 1 to %d printable ASCII characters", path,
				MAX_TOKEN_BYTES);
		free(text);
	}
	free(path);
	return ret;
}

static int load_authority(struct nvl_credentials *credentials, const char *path,
			  struct nvl_error *err)
{
	char name[NVL_TEXT_SIZE], *text;
	size_t size = sizeof(name);
	gnutls_x509_crt_t cert = NULL;
	gnutls_datum_t pem;
	int ret;

	ret = read_credential(path, &text, err);
	if (ret)
		return ret;

	pem = (gnutls_datum_t){ .data = (u8 *)text, .size = strlen(text) };
	if (gnutls_x509_crt_init(&cert) || gnutls_x509_crt_import(cert, &pem, GNUTLS_X509_FMT_PEM))
		ret = nvl_fail(err, EBADMSG, "%s holds no PEM certificate; copy it again", path);
	else if (!gnutls_x509_crt_get_dn_by_oid(cert, GNUTLS_OID_X520_COMMON_NAME, 0, 0, name,
						&size) &&
		 !strcmp(name, NVL_SHARED_CA_NAME))
		credentials->host_name = NVL_SHARED_HOST_NAME;
	if (!ret)
		credentials->ca_path = xstrdup(path);
	gnutls_x509_crt_deinit(cert);
	free(text);
	return ret;
}

int nvl_credentials_load(struct nvl_credentials *credentials, const char *dir,
			 struct nvl_error *err)
{
	char *path = xasprintf("%s/" NVL_CA_FILE, dir);
	int ret;

	*credentials = (struct nvl_credentials){};
	ret = load_authority(credentials, path, err);
	free(path);
	if (!ret || ret == -ENOENT)
		ret = nvl_token_load(dir, &credentials->token, err);
	if (ret == -ENOENT && credentials->ca_path)
		ret = nvl_fail(err, ENOKEY, "%s has a %s but no %s; copy it from a tray", dir,
			       NVL_CA_FILE, NVL_TOKEN_FILE);
	if (ret)
		nvl_credentials_free(credentials);
	return ret == -ENOENT ? 0 : ret;
}

void nvl_credentials_free(struct nvl_credentials *credentials)
{
	free(credentials->token);
	free(credentials->ca_path);
	*credentials = (struct nvl_credentials){};
}
