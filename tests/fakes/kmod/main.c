// SPDX-License-Identifier: GPL-2.0
/*
 * Fake hardware, for tests in a virtual machine: PCI root buses with NVIDIA's ids on them, and PMUs
 * under Grace's names. The kernel takes both for real, so nvlfabric needs no hook for tests.
 */
#include <linux/module.h>

#include "fake.h"

static int __init fake_init(void)
{
	int err = fake_pci_init();

	if (err)
		return err;
	err = fake_pmu_init();
	if (err)
		fake_pci_exit();
	return err;
}
module_init(fake_init);

static void __exit fake_exit(void)
{
	fake_pmu_exit();
	fake_pci_exit();
}
module_exit(fake_exit);

MODULE_DESCRIPTION("Fake GPUs and Grace PMUs for testing nvlfabric");
MODULE_LICENSE("GPL");
