// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/un.h>

#include "net/address.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_."

static const char *const prefixes[] = {
	[NVL_SCHEME_NONE] = "",
	[NVL_SCHEME_HTTP] = "http://",
	[NVL_SCHEME_HTTPS] = "https://",
	[NVL_SCHEME_UNIX] = "unix:",
};

static bool made_of(const char *text, const char *characters)
{
	return text[0] && !text[strspn(text, characters)];
}

/* The parsers below return what is wrong, or NULL. */
static const char *parse_ipv6(struct nvl_address *address, char *text)
{
	char shortest[INET6_ADDRSTRLEN], *zone = text;
	struct in6_addr number;

	strsep(&zone, "%");
	if (inet_pton(AF_INET6, text, &number) != 1 || (zone && !made_of(zone, NAME_CHARACTERS)))
		return "write host:port, an IPv6 address, or [IPv6 address]:port";
	inet_ntop(AF_INET6, &number, shortest, sizeof(shortest));
	nvl_text_setf(address->host, "%s%s%s", shortest, zone ? "%" : "", zone ? zone : "");
	return NULL;
}

static const char *parse_name(struct nvl_address *address, const char *text)
{
	struct in_addr number;

	if (!text[0])
		return "the host is missing";
	if (!made_of(text, NAME_CHARACTERS) || !isalnum((u8)text[0]) || strstr(text, ".."))
		return "a host name is letters, digits, '-' and '_', with single dots between";
	/* Resolvers would take "10.0.0.010" as octal, and "10.1" as 10.0.0.1. */
	if (made_of(text, DIGITS ".") && inet_pton(AF_INET, text, &number) != 1)
		return "an IPv4 address is four numbers from 0 to 255, without leading zeros";
	for (size_t i = 0; text[i]; i++)
		address->host[i] = (char)tolower((u8)text[i]);
	return NULL;
}

static const char *parse_host_and_port(struct nvl_address *address, char *text)
{
	char *port = text;
	const char *wrong;
	s64 number;

	if (text[0] == '[') {
		strsep(&port, "]");
		if (!port || (port[0] && port[0] != ':'))
			return "write an IPv6 address with a port as [address]:port";
		port = port[0] ? port + 1 : NULL;
		wrong = parse_ipv6(address, text + 1);
	} else if (strchr(text, ':') != strrchr(text, ':')) {
		port = NULL;
		wrong = parse_ipv6(address, text);
	} else {
		wrong = parse_name(address, strsep(&port, ":"));
	}
	if (wrong || !port)
		return wrong;

	if (!made_of(port, DIGITS) || !nvl_parse_s64(port, &number) || number < 1 || number > 65535)
		return "a port is a number from 1 to 65535";
	address->port = number;
	return NULL;
}

static const char *parse_url_path(struct nvl_address *address, const char *path)
{
	size_t len = strlen(path);

	if (!made_of(path, NAME_CHARACTERS "/~%+=:,"))
		return "its path has a character that must be written as %XX";
	while (len && path[len - 1] == '/')
		len--;
	memcpy(address->path, path, len);
	return NULL;
}

static const char *parse_socket(struct nvl_address *address, const char *path)
{
	if (!strncmp(path, "///", 3))
		path += 2;
	if (!path[0] || strlen(path) >= sizeof(((struct sockaddr_un *)NULL)->sun_path))
		return "a socket's path is 1 to 107 bytes long";
	snprintf(address->path, sizeof(address->path), "%s", path);
	return NULL;
}

static const char *parse(struct nvl_address *address, const char *text)
{
	char copy[NVL_TEXT_SIZE], *path;
	const char *wrong;

	if (strlen(text) >= sizeof(copy))
		return "it is longer than the limit of 255 bytes";
	if (address->scheme == NVL_SCHEME_UNIX)
		return parse_socket(address, text);

	snprintf(copy, sizeof(copy), "%s", text);
	path = strchr(copy, '/');
	if (path) {
		if (address->scheme == NVL_SCHEME_NONE)
			return "write host[:port], http://host, https://host or unix:PATH";
		wrong = parse_url_path(address, path);
		if (wrong)
			return wrong;
		*path = '\0';
	}
	return parse_host_and_port(address, copy);
}

int nvl_address_parse(struct nvl_address *address, const char *text, struct nvl_error *err)
{
	const char *wrong;

	*address = (struct nvl_address){};
	for (unsigned int scheme = 1; scheme < ARRAY_SIZE(prefixes); scheme++)
		if (!strncasecmp(text, prefixes[scheme], strlen(prefixes[scheme])))
			address->scheme = scheme;

	if (address->scheme != NVL_SCHEME_UNIX && strpbrk(text, "@?"))
		return nvl_fail(err, EINVAL,
				"an address may not hold a user, password or query ('@' or '?')");
	wrong = parse(address, text + strlen(prefixes[address->scheme]));
	if (wrong)
		return nvl_fail(err, EINVAL, "'%.100s' is not an address: %s", text, wrong);
	return 0;
}

struct nvl_address_text nvl_address_text(const struct nvl_address *address)
{
	bool brackets = strchr(address->host, ':') && (address->port || address->scheme);
	struct nvl_address_text result;
	char port[16] = "";

	if (address->port)
		snprintf(port, sizeof(port), ":%u", address->port);
	nvl_text_setf(result.text, "%s%s%s%s%s%s", prefixes[address->scheme], brackets ? "[" : "",
		      address->host, brackets ? "]" : "", port, address->path);
	return result;
}

bool nvl_address_equal(const struct nvl_address *a, const struct nvl_address *b)
{
	return a->scheme == b->scheme && a->port == b->port && !strcmp(a->host, b->host) &&
	       !strcmp(a->path, b->path);
}

bool nvl_address_is_loopback(const struct nvl_address *address)
{
	struct in6_addr v6;
	struct in_addr v4;

	if (address->scheme == NVL_SCHEME_UNIX || !strcmp(address->host, "localhost"))
		return true;
	if (inet_pton(AF_INET, address->host, &v4) == 1)
		return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return inet_pton(AF_INET6, address->host, &v6) == 1 &&
	       (IN6_IS_ADDR_LOOPBACK(&v6) ||
		(IN6_IS_ADDR_V4MAPPED(&v6) && v6.s6_addr[12] == IN_LOOPBACKNET));
}

int nvl_address_permit(const struct nvl_address *address, bool insecure, struct nvl_error *err)
{
	if (address->scheme != NVL_SCHEME_HTTP || insecure || nvl_address_is_loopback(address))
		return 0;
	return nvl_fail(
		err, EINVAL,
		"%s is plain HTTP beyond loopback; use https://, or allow it with --insecure",
		nvl_address_text(address).text);
}
