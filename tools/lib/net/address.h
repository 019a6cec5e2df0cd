/* SPDX-License-Identifier: GPL-2.0 */
/* Where a server is, as users write it. Parsing looks nothing up. */
#ifndef NVL_NET_ADDRESS_H
#define NVL_NET_ADDRESS_H

#include "base/error.h"
#include "base/text.h"

enum nvl_scheme {
	NVL_SCHEME_NONE, /* not written; the caller chooses before it sends a request */
	NVL_SCHEME_HTTP,
	NVL_SCHEME_HTTPS,
	NVL_SCHEME_UNIX,
};

struct nvl_address {
	enum nvl_scheme scheme;
	char host[NVL_TEXT_SIZE]; /* lower case; IPv6 in its shortest form, without brackets */
	unsigned int port; /* 0 if not written */
	char path[NVL_TEXT_SIZE]; /* the socket, or a URL's path without a last "/" */
};

/*
 * "host", "host:port", "fd00::1", "[fd00::1]:port", "http[s]://host[:port][/path]" or "unix:PATH".
 * Gives -EINVAL for anything else, and for a URL with a password in it, which it does not repeat.
 */
int nvl_address_parse(struct nvl_address *address, const char *text, struct nvl_error *err);

struct nvl_address_text {
	char text[2 * NVL_TEXT_SIZE + 32];
};

/* In the form that nvl_address_parse() reads, with the parts that are set. */
struct nvl_address_text nvl_address_text(const struct nvl_address *address);

bool nvl_address_equal(const struct nvl_address *a, const struct nvl_address *b);

/* A Unix socket, "localhost" or a loopback number. Other names count as remote. */
bool nvl_address_is_loopback(const struct nvl_address *address);

/* Give -EINVAL for plain HTTP beyond loopback, unless @insecure. */
int nvl_address_permit(const struct nvl_address *address, bool insecure, struct nvl_error *err);

#endif
