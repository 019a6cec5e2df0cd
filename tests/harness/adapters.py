# SPDX-License-Identifier: GPL-2.0
"""Network adapters for the NVML double: a /sys in FOLDER/host, which host_root points to.

    net = adapters.beside(tmp_path, double)     # gpuN shares a PCIe switch with mlx5_N
    show("--source", "nvml", env={**double.env, **net.env})
    Daemon("--config", net.config, env=double.env)
    net.send("mlx5_0", tx=4000, rx=8000)        # bytes, in multiples of 4
    net.write("mlx5_0", "state", "1: DOWN")
    net.hang("mlx5_0"); net.remove("mlx5_0")

Host builds any other tree, and captured() reads the counters of a real one.
"""
import os
import re
import shutil
from pathlib import Path

from harness import sample

MELLANOX, NVIDIA, AMAZON = 0x15b3, 0x10de, 0x1d0f
CONNECTX7, CONNECTX8, CONNECTX9, BLUEFIELD3, VIRTUAL = 0x1021, 0x1023, 0x1025, 0xa2dc, 0x101e
INFINIBAND, ETHERNET, DMA, GPU = 0x020700, 0x020000, 0x080100, 0x030200

IDLE = {f"counters/{name}": 0 for name in (
    "port_xmit_data port_rcv_data port_xmit_packets port_rcv_packets link_downed symbol_error "
    "link_error_recovery port_rcv_errors port_rcv_remote_physical_errors port_xmit_discards "
    "local_link_integrity_errors excessive_buffer_overrun_errors").split()} | {
        f"hw_counters/{name}": 0
        for name in ("packet_seq_err", "local_ack_timeout_err", "roce_adp_retrans")}


def put(path, value):
    """A reader sees the old value or the new one, as in sysfs."""
    path.parent.mkdir(parents=True, exist_ok=True)
    new = path.with_name(".new")
    new.write_bytes(value if isinstance(value, bytes) else f"{value}\n".encode())
    new.replace(path)


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


def sections(name):
    """The lines under each "== WORD ..." of a capture."""
    parts = re.split(r"^== (\S+).*\n", sample(name).read_text(), flags=re.MULTILINE)
    return {word: text.splitlines() for word, text in zip(parts[1::2], parts[2::2])}


def captured(tray):
    """For each RDMA device of a real tray, the files of its first port."""
    return {device: dict(line.split("=", 1) for line in lines)
            for device, lines in sections(f"infiniband/{tray}/rdma-counters.txt").items()}


def vpd(keywords, name="An adapter"):
    """Vital product data, as the PCI specification lays it out."""
    def resource(tag, data):
        return bytes([tag]) + len(data).to_bytes(2, "little") + data
    fields = b"".join(key.encode() + bytes([len(value)]) + value.encode()
                      for key, value in keywords.items())
    return resource(0x82, name.encode()) + resource(0x90, fields + b"RV\1\0") + b"\x78"


class Host:
    def __init__(self, folder):
        self.sys = Path(folder) / "host/sys"
        self.rdma = self.sys / "class/infiniband"
        self.rdma.mkdir(parents=True)
        self.config = Path(folder) / "adapters.conf"
        self.env = {"NVLFABRIC_CONFIG": str(self.config)}
        self.configure()
        # Grace's package ids are not small numbers, and a GPU's memory is a node with no CPU.
        for node, (cpus, package) in enumerate([("0-71", 36), ("72-143", 2364), ("", None)]):
            put(self.sys / f"devices/system/node/node{node}/cpulist", cpus)
            if cpus:
                put(self.sys / f"devices/system/cpu/cpu{72 * node}/topology/physical_package_id",
                    package)

    def configure(self, *lines):
        own = Path(os.environ.get("NVLFABRIC_CONFIG", os.devnull)).read_text()
        self.config.write_text(own + "\n".join(["[services]", "host_root = host", *lines, ""]))

    def function(self, address):
        return (self.sys / "bus/pci/devices" / address).resolve()

    def add_function(self, address, vendor, device, kind, numa=0, bridges=(), physical=None):
        folder = Path(self.sys, "devices", f"pci{(*bridges, address)[0][:7]}", *bridges, address)
        for name, value in (("vendor", f"{vendor:#06x}"), ("device", f"{device:#06x}"),
                            ("class", f"{kind:#08x}"), ("numa_node", numa)):
            put(folder / name, value)
        (folder / "driver").mkdir()
        link(self.sys / "bus/pci/devices" / address, folder)
        if physical:
            link(folder / "physfn", self.function(physical))

    def add_gpu(self, address, numa=0, bridges=()):
        self.add_function(address[-12:].lower(), NVIDIA, 0x2941, GPU, numa, bridges)

    def add_device(self, name, address, files=None, layer="InfiniBand", gigabits=400, ports=1):
        """Every port gets the same files."""
        parent = self.function(address) if address else self.sys / "devices/virtual"
        folder = parent / "infiniband" / name
        files = {"state": "4: ACTIVE", "phys_state": "5: LinkUp", "link_layer": layer,
                 "rate": f"{gigabits} Gb/sec (4X NDR)", **(IDLE if files is None else files)}
        for file, value in files.items():
            put(folder / "ports/1" / file, value)
        for port in range(2, ports + 1):
            link(folder / f"ports/{port}", folder / "ports/1")
        if address:
            link(folder / "device", parent)
        link(self.rdma / name, folder)

    def set_vpd(self, address, data):
        put(self.function(address) / "vpd", data)
        (self.function(address) / "vpd").chmod(0o600)

    def remove(self, name):
        folder = (self.rdma / name).resolve()
        (self.rdma / name).unlink()
        shutil.rmtree(folder)

    def counter(self, name, file):
        return self.rdma / name / "ports/1/counters" / file

    def write(self, name, file, value):
        put(self.rdma / name / "ports/1" / file, value)

    def send(self, name, tx=0, rx=0):
        for file, count in (("port_xmit_data", tx), ("port_rcv_data", rx)):
            path = self.counter(name, file)
            put(path, int(path.read_text()) + count // 4)

    def hang(self, name, file="port_xmit_data"):
        """Reads block until the function that this returns is called."""
        path = self.counter(name, file)
        value, pipe = path.read_bytes(), path.with_name(".pipe")
        os.mkfifo(pipe)
        # With a writer that stays silent, it is read() that blocks.
        writer = os.fdopen(os.open(pipe, os.O_RDWR), "wb", buffering=0)
        pipe.replace(path)

        def answer():
            put(path, value)
            with writer:
                writer.write(value)
        return answer


def beside(folder, double):
    host = Host(folder)
    for index, gpu in enumerate(double.gpus):
        domain, numa = f"{0x100 + index:04x}", 2 * index // len(double.gpus)
        switch = [f"{domain}:00:00.0", f"{domain}:01:00.0"]
        host.add_gpu(gpu.pci, numa, [*switch, f"{domain}:02:00.0"])
        host.add_function(f"{domain}:04:00.0", MELLANOX, CONNECTX7, INFINIBAND, numa,
                          [*switch, f"{domain}:02:01.0"])
        host.add_device(f"mlx5_{index}", f"{domain}:04:00.0")
    return host
