/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVLTOP_FOOTPRINT_H
#define NVLTOP_FOOTPRINT_H

/* Call before the first thread starts. */
void footprint_init(void);
/* Call after each sample. Now and then, it gives free pages back to the kernel. */
void footprint_trim(void);
/* Takes the place of libssh2's own; only libcurl calls it. */
int libssh2_init(int flags);

#endif
