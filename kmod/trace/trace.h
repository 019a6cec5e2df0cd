/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVL_TRACE_TRACE_H
#define NVL_TRACE_TRACE_H

void nvl_trace_init(void);
void nvl_trace_exit(void);

#endif /* NVL_TRACE_TRACE_H */
