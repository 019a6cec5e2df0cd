/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FAKE_H
#define FAKE_H

int fake_pci_init(void);
void fake_pci_exit(void);

int fake_pmu_init(void);
void fake_pmu_exit(void);

#endif /* FAKE_H */
