// SPDX-License-Identifier: GPL-2.0
/* Load and unload the module ROUNDS times, counting C2C and with a live feed. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/feed.h"
#include "lib/host.h"

int main(int argc, char **argv)
{
	long rounds = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	static struct genl genl;

	if (rounds <= 0)
		die("usage: reload ROUNDS");
	load_fake("system=gb200 pmu=filter");
	for (long round = 0; round < rounds; round++) {
		load_module("");
		genl_open(&genl);
		must_feed(&genl, FEED(.name = "gpu2", .pci = GPU2_PCI, .nr_ports = 2));
		must_feed(&genl, FEED(.name = "gpu0", .node = "peer", .nr_ports = 1));
		if (strcmp(cat(CLASS "gpu2/state"), "ok") != 0)
			die("round %ld: gpu2 is %s", round, cat(CLASS "gpu2/state"));

		/* The feeder goes first in even rounds, and the module in odd ones. */
		if (round % 2)
			unload_module();
		genl_close(&genl);
		unload_module();
		if (!access(CLASS, F_OK) || !access(REMOTE_CLASS, F_OK))
			die("round %ld: a class outlived the module", round);
	}
	printf("%ld rounds\n", rounds);
	return 0;
}
