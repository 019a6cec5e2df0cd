# SPDX-License-Identifier: GPL-2.0
"""An x86 guest's NUMA layout, with nodes for the fake tray's GPUs, which QEMU cannot describe."""
import struct

GIB = 1 << 30


def cpu(node: int, apic_id: int) -> bytes:
    return struct.pack("<BBBBI8x", 0, 16, node, apic_id, 1)


def memory(node: int, start: int, size: int) -> bytes:
    return struct.pack("<BBI2xQQ4xI8x", 1, 40, node, start, size, 1)


def pci_initiator(node: int, segment: int, bus: int, devfn: int, enabled: bool = True) -> bytes:
    return struct.pack("<BBxBIHBB12xI4x", 5, 32, 1, node, segment, bus, devfn, enabled)


def body() -> bytes:
    """ACPI's System Resource Affinity Table, less its header. pci_test.c checks the GPUs' nodes."""
    return b"".join([
        struct.pack("<I8x", 1),
        *(cpu(apic_id // 2, apic_id) for apic_id in range(4)),
        memory(0, 0, GIB), memory(1, GIB, GIB),
        pci_initiator(2, 0x08, 1, 0), pci_initiator(3, 0x08, 1, 0),
        # As some hypervisors write it, with the last two bytes swapped.
        pci_initiator(4, 0x09, 0, 1),
        pci_initiator(4, 0x18, 1, 0, enabled=False),
    ])
