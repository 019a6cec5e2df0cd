/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
#ifndef NVLFABRIC_PCI_IDS_H
#define NVLFABRIC_PCI_IDS_H

/*
 * PCI devices with NVLink. A row applies only to a function of NVIDIA's whose class fits its
 * type: a display controller for a GPU, "other bridge" for a switch. That keeps out a GPU's
 * audio function and Grace's root ports.
 */
#define NVLFABRIC_PCI_VENDOR		0x10de
#define NVLFABRIC_PCI_GPU_BASE_CLASS	0x03
#define NVLFABRIC_PCI_SWITCH_CLASS	0x0680

/*
 * X(first id, last id, GPU | SWITCH, model, NVLink ports, attached to Grace by C2C)
 *
 * The first match wins. A port count of 0 means that the id does not tell, or, for a switch, that
 * the host cannot read its ports. The ids are those of pci.ids and of NVIDIA's open driver; the
 * ranges are those that Grace's firmware treats as attached. Rubin's ids come from real trays; its
 * CPU is Vera, which has other PMUs than Grace.
 */
/* clang-format off */
#define NVLFABRIC_PCI_IDS(X) \
	X(0x20b0, 0x20b3, GPU, "NVIDIA A100", 12, false) \
	X(0x20b5, 0x20b5, GPU, "NVIDIA A100", 12, false) \
	X(0x20f1, 0x20f1, GPU, "NVIDIA A100", 12, false) \
	X(0x20bd, 0x20bd, GPU, "NVIDIA A800", 0, false) \
	X(0x20f3, 0x20f3, GPU, "NVIDIA A800", 0, false) \
	X(0x20f5, 0x20f6, GPU, "NVIDIA A800", 0, false) \
	X(0x230e, 0x230e, GPU, "NVIDIA H20", 0, false) \
	X(0x2321, 0x2321, GPU, "NVIDIA H100 NVL", 18, false) \
	X(0x2322, 0x2322, GPU, "NVIDIA H800", 0, false) \
	X(0x2324, 0x2324, GPU, "NVIDIA H800", 0, false) \
	X(0x2329, 0x2329, GPU, "NVIDIA H20", 0, false) \
	X(0x232c, 0x232c, GPU, "NVIDIA H20", 0, false) \
	X(0x2330, 0x2330, GPU, "NVIDIA H100", 18, false) \
	X(0x2331, 0x2331, GPU, "NVIDIA H100 PCIe", 18, false) \
	X(0x2335, 0x2335, GPU, "NVIDIA H200", 18, false) \
	X(0x2339, 0x2339, GPU, "NVIDIA H100", 18, false) \
	X(0x233a, 0x233a, GPU, "NVIDIA H800", 0, false) \
	X(0x233b, 0x233b, GPU, "NVIDIA H200 NVL", 18, false) \
	X(0x2341, 0x237f, GPU, "NVIDIA GH200", 18, true) \
	X(0x2901, 0x2901, GPU, "NVIDIA B200", 18, false) \
	X(0x2909, 0x2909, GPU, "NVIDIA B200", 18, false) \
	X(0x2941, 0x2941, GPU, "NVIDIA GB200", 18, true) \
	X(0x3041, 0x3041, GPU, "NVIDIA Rubin", 36, false) \
	X(0x307f, 0x307f, GPU, "NVIDIA Rubin", 36, false) \
	X(0x3182, 0x3182, GPU, "NVIDIA B300", 18, false) \
	X(0x31a1, 0x31a1, GPU, "NVIDIA GB300", 18, true) \
	X(0x31c2, 0x31c3, GPU, "NVIDIA GB300", 18, true) \
	X(0x2941, 0x297f, GPU, "NVIDIA Grace-attached GPU", 0, true) \
	X(0x29c1, 0x29ff, GPU, "NVIDIA Grace-attached GPU", 0, true) \
	X(0x31c1, 0x31ff, GPU, "NVIDIA Grace-attached GPU", 0, true) \
	X(0x3341, 0x337f, GPU, "NVIDIA Grace-attached GPU", 0, true) \
	X(0x1ac2, 0x1ac2, SWITCH, "NVIDIA NVSwitch (V100)", 0, false) \
	X(0x1af1, 0x1af1, SWITCH, "NVIDIA NVSwitch (A100)", 0, false) \
	X(0x22a3, 0x22a3, SWITCH, "NVIDIA NVSwitch (H100)", 0, false)
/* clang-format on */

#endif /* NVLFABRIC_PCI_IDS_H */
