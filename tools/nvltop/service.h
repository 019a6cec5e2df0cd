/* SPDX-License-Identifier: GPL-2.0 */
/* The links to service in all the racks, as a list under the domains. */
#ifndef NVLTOP_SERVICE_H
#define NVLTOP_SERVICE_H

#include "top.h"

/* The rows that it wants; 0 if there is one rack, whose links the Links view ranks. */
int service_height(const struct scene *scene);
/* It has a cursor only while it is @focused. */
void service_draw(const struct scene *scene, struct area area, bool focused);
bool service_key(struct top *top, int key);
/* False if the target @item is not one of its rows. */
bool service_click(int item);

#endif
