/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVL_PROVIDERS_FEED_H
#define NVL_PROVIDERS_FEED_H

int nvl_feed_init(void);
void nvl_feed_exit(void);

#endif /* NVL_PROVIDERS_FEED_H */
