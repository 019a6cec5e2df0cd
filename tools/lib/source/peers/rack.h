/* SPDX-License-Identifier: GPL-2.0 */
/* Listed hosts, kept in step with their files, and what each turned out to be. */
#ifndef NVL_SOURCE_PEERS_RACK_H
#define NVL_SOURCE_PEERS_RACK_H

#include "config/rack.h"
#include "discovery/candidates.h"
#include "source/peers/poller.h"

enum nvl_membership {
	NVL_MEMBERSHIP_SHOWN, /* shown, whatever its state */
	NVL_MEMBERSHIP_FOREIGN, /* of another domain */
	NVL_MEMBERSHIP_SURPLUS, /* never answered, and is no host that the rack lacks */
	NVL_MEMBERSHIP_REFUSED, /* not asked, because that would not be safe */
};

struct nvl_member {
	struct nvl_candidate candidate;
	struct nvl_remote *remote; /* NULL if refused */
	enum nvl_membership membership;
	const char *left_out; /* why it is not shown */
};

/* What the peers are measured against: this host. */
struct nvl_home {
	bool known;
	bool standalone; /* its NVLinks end on its own board */
	char name[NVL_TEXT_SIZE];
	char gpu_uuid[NVL_TEXT_SIZE];
	char cluster_uuid[NVL_TEXT_SIZE];
	char chassis_serial[NVL_TEXT_SIZE];
	unsigned int hosts; /* in a whole domain of its kind, or 0 */
};

struct nvl_rack {
	const struct nvl_settings *settings;
	char host_name[NVL_TEXT_SIZE];
	bool discovered; /* the user named no peers, so they have to be confirmed */
	struct nvl_rack_settings declared; /* read only if so */
	struct nvl_home home;
	struct nvl_poller *poller;
	struct nvl_member *members;
	size_t nr_members;

	struct nvl_candidates found; /* by the last reading of the files */
	struct nvl_watch credential_files;
	bool has_credentials;
	struct nvl_error credential_problem;
	s64 checked_ms;
};

/* Rows for an option table. The first two name peers. */
#define NVL_OPTION_PEERS                                                                      \
	{                                                                                     \
		"peers", "LIST",                                                              \
			"daemons: host[:port], URL or unix:PATH, by commas or as tray[01-18]" \
	}
#define NVL_OPTION_PEERS_FILE                                            \
	{                                                                \
		"peers-file", "FILE", "the same, from the lines of FILE" \
	}
#define NVL_PEERS_OPTIONS                                                                     \
	NVL_OPTION_PEERS, NVL_OPTION_PEERS_FILE, NVL_OPTION_CREDENTIALS, NVL_OPTION_INSECURE, \
		NVL_OPTION_SOCKET, NVL_OPTION_CONFIG

/* Succeeds with no members if the user named none and none are found. @source may be NULL. */
int nvl_rack_open(struct nvl_rack *rack, const struct nvl_source_config *config,
		  struct nvl_source *source, struct nvl_error *err);
void nvl_rack_close(struct nvl_rack *rack);

/* Follow the files, ask the peers, and add the members and any problems to @snap. */
void nvl_rack_read(struct nvl_rack *rack, struct nvl_snapshot *snap);

/* These two are members.c. */
void nvl_rack_locate(struct nvl_rack *rack, const struct nvl_node *host);
void nvl_rack_gather(struct nvl_rack *rack, struct nvl_snapshot *snap);

#endif
