// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <gnutls/gnutls.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config/file.h"
#include "tcp.h"

static bool installed(const char *dir, const char *name)
{
	char *path = xasprintf("%s/%s", dir, name);
	bool found = !access(path, F_OK) || errno != ENOENT;

	free(path);
	return found;
}

static int read_pem(const char *dir, const char *name, char **text, struct nvl_error *err)
{
	char *path = xasprintf("%s/%s", dir, name);
	int ret = nvl_file_read(path, text, err);

	free(path);
	return ret;
}

/* The HTTP library would only say that it failed to start. */
static int check_key_pair(const struct tcp *tcp, const char *dir, struct nvl_error *err)
{
	const gnutls_datum_t cert = { (unsigned char *)tcp->cert, strlen(tcp->cert) };
	const gnutls_datum_t key = { (unsigned char *)tcp->key, strlen(tcp->key) };
	gnutls_certificate_credentials_t pair;
	int ret = gnutls_certificate_allocate_credentials(&pair);

	if (!ret) {
		ret = gnutls_certificate_set_x509_key_mem(pair, &cert, &key, GNUTLS_X509_FMT_PEM);
		gnutls_certificate_free_credentials(pair);
	}
	if (ret < 0)
		return nvl_fail(err, EKEYREJECTED,
				"%s and %s in %s must be a PEM certificate and its plain key: %s",
				NVL_CERT_FILE, NVL_KEY_FILE, dir, gnutls_strerror(ret));
	return 0;
}

/* Part of a set is an error: falling back would serve with less protection than was meant. */
static int load_credentials(struct tcp *tcp, const char *dir, struct nvl_error *err)
{
	int ret;

	/* A misspelt folder must not pass for "no credentials", which opens the listener. */
	if (strcmp(dir, NVL_CREDENTIALS_DIR) != 0 && !installed(dir, "."))
		return nvl_fail(err, ENOENT, "no folder %s for the credentials; see nvlctl keygen",
				dir);
	if (!installed(dir, NVL_TOKEN_FILE) && !installed(dir, NVL_CERT_FILE) &&
	    !installed(dir, NVL_KEY_FILE))
		return 0;

	ret = nvl_token_load(dir, &tcp->token, err);
	if (!ret)
		ret = read_pem(dir, NVL_CERT_FILE, &tcp->cert, err);
	if (!ret)
		ret = read_pem(dir, NVL_KEY_FILE, &tcp->key, err);
	if (ret)
		return nvl_fail(err, EKEYREJECTED, "%s; TLS needs %s, %s and %s, or --listen none",
				err->text, NVL_CERT_FILE, NVL_KEY_FILE, NVL_TOKEN_FILE);
	return check_key_pair(tcp, dir, err);
}

static const char *every_address(void)
{
	int probe = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (probe < 0)
		return "0.0.0.0";
	close(probe);
	return "[::]";
}

/* Port 0, which no client can dial, here means any free port. */
static int parse_listen(struct nvl_address *address, const char *listen, unsigned int default_port,
			struct nvl_error *err)
{
	const char *colon = strrchr(listen, ':');
	bool bare_ipv6 = listen[0] != '[' && colon != strchr(listen, ':');
	bool no_host = !listen[0] || (listen[0] == ':' && !bare_ipv6);
	bool any_port = colon && !bare_ipv6 && !strcmp(colon, ":0");
	char *text = xasprintf("%s%.*s", no_host ? every_address() : "",
			       (int)(any_port ? (size_t)(colon - listen) : strlen(listen)), listen);
	int ret = nvl_address_parse(address, text, err);

	free(text);
	if (ret)
		return nvl_fail(err, EINVAL, "--listen takes ADDR:PORT, :PORT or none: %s",
				err->text);
	if (address->scheme != NVL_SCHEME_NONE)
		return nvl_fail(err, EINVAL, "--listen takes ADDR:PORT, :PORT or none, not a URL");
	if (!address->port && !any_port)
		address->port = default_port;
	return 0;
}

static int bind_to(const struct addrinfo *info, unsigned int *port)
{
	int fd = socket(info->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	const int on = 1, off = 0;
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} bound = { .v6 = { 0 } };
	socklen_t len = sizeof(bound);
	bool v6 = info->ai_family == AF_INET6;
	int code;

	if (fd < 0)
		return -errno;
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    (v6 && setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off))) ||
	    bind(fd, info->ai_addr, info->ai_addrlen) || getsockname(fd, &bound.any, &len)) {
		code = errno;
		close(fd);
		return -code;
	}
	*port = ntohs(v6 ? bound.v6.sin6_port : bound.v4.sin_port);
	return fd;
}

static int resolve_and_bind(struct tcp *tcp, struct nvl_error *err)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	char *service = xasprintf("%u", tcp->address.port);
	struct addrinfo *found;
	int ret = getaddrinfo(tcp->address.host, service, &hints, &found);

	free(service);
	if (ret)
		return nvl_fail(err, ENXIO, "cannot listen on %s: %s; check --listen",
				tcp->address.host, gai_strerror(ret));
	for (const struct addrinfo *info = found; info; info = info->ai_next) {
		ret = bind_to(info, &tcp->address.port);
		if (ret != -EADDRNOTAVAIL && ret != -EAFNOSUPPORT)
			break;
	}
	freeaddrinfo(found);
	if (ret < 0)
		return nvl_fail(err, -ret, "cannot listen on %s: %s; give another --listen",
				nvl_address_text(&tcp->address).text, strerror(-ret));
	tcp->fd = ret;
	return 0;
}

int tcp_bind(struct tcp *tcp, const char *listen, const struct nvl_network *network,
	     struct nvl_error *err)
{
	int ret;

	*tcp = (struct tcp){ .fd = -1 };
	if (listen && !strcasecmp(listen, "none"))
		return 0;
	ret = load_credentials(tcp, network->credentials_dir, err);
	if (ret || (!listen && !tcp->token))
		return ret;

	ret = parse_listen(&tcp->address, listen ?: "", network->port, err);
	if (ret)
		return ret;
	tcp->address.scheme = tcp->token ? NVL_SCHEME_HTTPS : NVL_SCHEME_HTTP;
	if (nvl_address_permit(&tcp->address, network->insecure, err))
		return nvl_fail(
			err, EINVAL,
			"refusing plain HTTP on %s, which is beyond loopback: install credentials with \"nvlctl keygen\", or pass --insecure",
			tcp->address.host);
	return resolve_and_bind(tcp, err);
}

void tcp_free(struct tcp *tcp)
{
	if (tcp->fd >= 0)
		close(tcp->fd);
	free(tcp->token);
	free(tcp->cert);
	free(tcp->key);
}
