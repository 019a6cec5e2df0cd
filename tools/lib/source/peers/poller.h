/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Asks daemons for their snapshots. A thread of its own keeps the requests moving, so that a slow
 * peer can finish, and a dead one be tried again, while no read waits for them. All functions are
 * for the one thread that reads the source.
 */
#ifndef NVL_SOURCE_PEERS_POLLER_H
#define NVL_SOURCE_PEERS_POLLER_H

#include "net/address.h"
#include "net/credentials.h"
#include "source/source.h"

/* One daemon, as of the last round. */
struct nvl_remote {
	struct nvl_address address;
	enum nvl_node_state state;
	char reason[NVL_TEXT_SIZE]; /* why it is not live */
	/* Its last answer, aged, and silenced unless it is live. NULL if it never gave one. */
	struct nvl_snapshot *snap;
	s64 took_ms; /* for that answer */
	bool unheard; /* its first request has yet to end */
	bool resting; /* set this to have it asked only now and then, and never waited for */
};

struct nvl_poller;

struct nvl_poller *nvl_poller_new(const struct nvl_source_config *config);
void nvl_poller_free(struct nvl_poller *poller);

/* Takes over what @credentials holds. The token goes over plain HTTP only if @insecure. */
void nvl_poller_trust(struct nvl_poller *poller, struct nvl_credentials *credentials,
		      bool insecure);

struct nvl_remote *nvl_poller_add(struct nvl_poller *poller, const struct nvl_address *address);
void nvl_poller_remove(struct nvl_poller *poller, struct nvl_remote *remote);

/* Ask them all, wait under a second for those that were well, and update every nvl_remote. */
void nvl_poller_round(struct nvl_poller *poller);
void nvl_poller_control(struct nvl_poller *poller, const struct nvl_request *request);

#endif
