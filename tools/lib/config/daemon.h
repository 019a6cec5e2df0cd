/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVL_CONFIG_DAEMON_H
#define NVL_CONFIG_DAEMON_H

#define NVL_DAEMON_SECTION "daemon"
/* Its members may use nvld's socket and read the token. */
#define NVL_GROUP "nvlfabric"

#endif
