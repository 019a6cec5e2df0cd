/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVL_PROVIDERS_PCI_H
#define NVL_PROVIDERS_PCI_H

int nvl_pci_init(void);
void nvl_pci_exit(void);

#endif /* NVL_PROVIDERS_PCI_H */
