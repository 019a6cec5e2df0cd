/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The steady traffic that the look-alike PMUs count, in bytes a second; the tests include this too.
 * The rates are invented. They are far enough apart that a term left out of a sum, counted twice or
 * taken from the wrong port moves the sum by much more than timing does.
 */
#ifndef FAKE_TRAFFIC_H
#define FAKE_TRAFFIC_H

#define FAKE_GB 1000000000ULL

/* By the GPU on @port (0 or 1) of @socket, in class @c2c (0 or 1), to local or @remote memory. */
#define FAKE_GPU_READS(socket, port, c2c, remote) \
	(((remote) ? 3 : 10) * ((c2c) ? 1 : 2) * (1 + (port)) * (2 + (socket)) * FAKE_GB / 2)
#define FAKE_GPU_WRITES(socket, port, c2c, remote) (FAKE_GPU_READS(socket, port, c2c, remote) / 4)

/* By the CPU of @socket, to the memory of its GPUs. */
#define FAKE_CPU_LOADS(socket) ((8 + 8 * (socket)) * FAKE_GB)
#define FAKE_CPU_STORES(socket) ((3 + 2 * (socket)) * FAKE_GB)

#endif /* FAKE_TRAFFIC_H */
