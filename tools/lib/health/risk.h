/* SPDX-License-Identifier: GPL-2.0 */
/* The links to service, in a form that fits a metric: a fixed word and numbers, no sentence. */
#ifndef NVL_HEALTH_RISK_H
#define NVL_HEALTH_RISK_H

#include "health/health.h"

/* The sign of a link that does not work. Its score is 100. */
#define NVL_SIGN_DOWN "down"
/* The signs that begin so are counts from before the window. */
#define NVL_SIGN_OLD "old-"

/* The largest contribution to a link's risk. */
struct nvl_sign {
	const char *name; /* public: "errors", "raw-ber" */
	double amount;
};

/* As nvl_link_risk(). The sign's name is NULL unless the risk is above 0. */
double nvl_link_risk_sign(const struct nvl_device *dev, const struct nvl_port *port,
			  struct nvl_sign *sign);
/* "errors in the window: 12". A name from a later release is shown as it is. */
struct nvl_long_text nvl_sign_text(struct nvl_sign sign);
/* The same for the highest amount in some period: "up to 12 errors in an hour". */
struct nvl_long_text nvl_sign_peak_text(struct nvl_sign sign);

#define NVL_MAX_RANKED_LINKS (2 * NVL_MAX_RISKS)

struct nvl_ranked_link {
	struct nvl_place at;
	double score;
	const char *sign;
	double amount;
};

/*
 * The failed links that @health blames, then its links to watch; NVL_MAX_RISKS of each at most.
 * Links that are down because of a GPU, tray or switch are left out. Returns how many there are.
 */
size_t nvl_ranked_links(const struct nvl_snapshot *snap, const struct nvl_health *health,
			struct nvl_ranked_link list[NVL_MAX_RANKED_LINKS]);

#endif
