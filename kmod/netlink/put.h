/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVL_NETLINK_PUT_H
#define NVL_NETLINK_PUT_H

#include <linux/skbuff.h>

#include "core/device.h"

/* Each needs nvl_lock, adds attributes to a message, and returns 0 or -EMSGSIZE. */
int nvl_put_device(struct sk_buff *msg, const struct nvl_device *dev,
		   const struct nvl_event *event);
int nvl_put_port(struct sk_buff *msg, const struct nvl_device *dev, unsigned int position,
		 bool with_traffic);
int nvl_put_port_event(struct sk_buff *msg, const struct nvl_event *event);

#endif /* NVL_NETLINK_PUT_H */
