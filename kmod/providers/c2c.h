/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVL_PROVIDERS_C2C_H
#define NVL_PROVIDERS_C2C_H

int nvl_c2c_init(void);
void nvl_c2c_exit(void);

#endif /* NVL_PROVIDERS_C2C_H */
