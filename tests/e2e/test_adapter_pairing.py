# SPDX-License-Identifier: GPL-2.0
"""Which adapters are listed, and for which GPUs, on trees that are laid out as real hosts are."""
import json
import os
import re
import shutil
import tempfile

import pytest

from harness import adapters, nvml, run, sample, show, wait_for
from harness.adapters import (AMAZON, BLUEFIELD3, CONNECTX7, CONNECTX8, CONNECTX9, DMA, ETHERNET,
                              INFINIBAND, MELLANOX, VIRTUAL)
from harness.daemon import Daemon

BLUEFIELD4 = 0xa2df
NETWORK_DOMAINS = ["0000", "0002", "0010", "0012"]
GPU_DOMAINS = ["0008", "0009", "0018", "0019"]
BY_SOCKET = [["gpu0", "gpu1"]] * 2 + [["gpu2", "gpu3"]] * 2
CROSSED = [["gpu1"], ["gpu0"], ["gpu3"], ["gpu2"]]


def socket_of(address):
    return int(address[2])


def below_switch(domain, port=0):
    return [f"{domain}:00:00.0", f"{domain}:01:00.0", f"{domain}:02:0{port}.0"]


def add_nic(net, address, device, kind, physical=None):
    net.add_function(address, MELLANOX, device, kind, socket_of(address), below_switch(address[:4]),
                     physical)


def gb300(folder):
    """Each GPU hangs below the switch of a Data Direct function, in a domain of their own."""
    double, net = nvml.Double(folder, "gb300"), adapters.Host(folder)
    with double.edit() as machine:
        for gpu, domain in zip(machine.gpus, GPU_DOMAINS):
            gpu.pci = f"{domain}:06:00.0"
            net.add_gpu(gpu.pci, socket_of(domain),
                        [*below_switch(domain, 3), f"{domain}:04:00.0", f"{domain}:05:00.0"])
            add_nic(net, f"{domain}:03:00.0", 0x2100, DMA)
    return double, net


def gb300_infiniband(folder, root=True):
    double, net = gb300(folder)
    files = adapters.captured("gb300-ib")
    for index, domain in enumerate(NETWORK_DOMAINS):
        address = f"{domain}:03:00.0"
        add_nic(net, address, CONNECTX8, INFINIBAND)
        net.add_device(f"mlx5_{index}", address, files[f"mlx5_{index}"], gigabits=800)
        net.add_device(f"smi{index}", address, files[f"smi{index}"], gigabits=200, ports=4)
    for index in range(2):
        add_nic(net, f"0016:01:00.{index}", BLUEFIELD3, ETHERNET)
        net.add_device(f"mlx5_{4 + index}", f"0016:01:00.{index}", files[f"mlx5_{4 + index}"],
                       "Ethernet")
    for address, lines in adapters.sections("infiniband/gb300-ib/pci-vpd-fields.txt").items():
        keywords = dict(re.findall(r"^\[(..)\] [^:]*: (.*)", "\n".join(lines), re.MULTILINE))
        if root and net.function(address).exists():
            net.set_vpd(address, adapters.vpd(keywords, lines[0].split(": ", 1)[1]))
    return double, net


def gb300_roce(folder):
    """The capture leaves out the last virtual function's device, as a pod's namespace would."""
    double, net = gb300(folder)
    files = adapters.captured("gb300-roce")
    for index, domain in enumerate(NETWORK_DOMAINS):
        first, virtual = f"{domain}:03:00.0", f"{domain}:03:00.4"
        for function in range(4):
            add_nic(net, f"{domain}:03:00.{function}", CONNECTX8, ETHERNET)
        add_nic(net, virtual, VIRTUAL, ETHERNET, first)
        net.add_device(f"rdma_rail{index}", first, files[f"rdma_rail{index}"], "Ethernet", 200, 72)
        if f"rdma_vf_rail{index}" in files:
            net.add_device(f"rdma_vf_rail{index}", virtual, files[f"rdma_vf_rail{index}"],
                           "Ethernet", 200)
    for name, address in (("mlx5_8", "0007:01:00.0"), ("mlx5_17", "0017:01:00.0")):
        add_nic(net, address, CONNECTX7, ETHERNET)
        net.add_device(name, address, files[name], "Ethernet", 200)
    return double, net


def host_of(double, net):
    return show("--source", "nvml", env={**double.env, **net.env})["nodes"][0]


def column(host, key):
    return [adapter.get(key) for adapter in host.get("adapters", [])]


def gap_of(host):
    return [gap["reason"] for gap in host.get("gaps", []) if gap["reading"] == "adapters"]


def once_paired(daemon, pairing):
    def paired():
        host = daemon.snapshot()["nodes"][0]
        return set(column(host, "pairing")) == {pairing} and host
    return wait_for(paired, f"pairing by {pairing}")


def test_gb300_is_paired_crosswise_and_counts_no_plane_twice(tmp_path):
    double, net = gb300_infiniband(tmp_path)
    with Daemon("--config", net.config, env=double.env) as daemon:
        host = once_paired(daemon, "data-direct")
        source = ["--peers", daemon.address]
        tree = run("nvlctl", "topo", *source).stdout
        [domain] = json.loads(run("nvlctl", "topo", "--json", *source).stdout)["domains"]

    assert column(host, "name") == ["mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3"]
    assert column(host, "gpus") == CROSSED
    assert column(host, "socket") == [0, 0, 1, 1]
    assert not gap_of(host)
    first = host["adapters"][0]
    assert (first["state"], first["link_layer"], first["port"]) == ("up", "infiniband", 1)
    assert first["capacity_bytes_per_sec"] == 100e9
    assert first["counters"]["tx_bytes"] == 4 * 166225464020496
    assert first["counters"]["rx_packets"] == 178494925421
    assert (first["counters"]["link_downs"], first["sequence_errors"]) == (0, 0)
    assert "congestion_notifications" not in first

    assert re.search(r"gpu1 .*\n.*mlx5_0 +0000:03:00.0 +infiniband +up +100 GB/s +by Data Direct\n",
                     tree), tree
    assert {gpu["name"]: [(each["name"], each["pairing"]) for each in gpu["adapters"]]
            for gpu in domain["gpus"]} == {gpu: [(f"mlx5_{index}", "data-direct")]
                                           for index, [gpu] in enumerate(CROSSED)}


@pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")
def test_the_daemon_reads_product_data_that_its_user_may_not_open():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        double, net = gb300_infiniband(folder)
        shutil.copy(nvml.LIBRARY, double.path.parent)
        run("chmod", "-R", "a+rwX", double.path.parent)
        env = {**double.env, "LD_LIBRARY_PATH": str(double.path.parent)}
        with Daemon("--config", net.config, "--user", "nobody", env=env) as daemon:
            assert column(once_paired(daemon, "data-direct"), "gpus") == CROSSED


def test_gb300_without_product_data_is_paired_by_socket(tmp_path):
    double, net = gb300_infiniband(tmp_path, root=False)
    host = host_of(double, net)
    assert column(host, "gpus") == BY_SOCKET
    assert column(host, "pairing") == ["socket"] * 4
    tree = run("nvlctl", "topo", "--source", "nvml", env={**double.env, **net.env}).stdout
    assert len(re.findall(r"mlx5_0 .* shared  by socket \(inferred\)\n", tree)) == 2, tree


def test_the_front_end_does_not_stand_in_for_adapters_that_pods_have_taken(tmp_path):
    double, net = gb300_infiniband(tmp_path, root=False)
    for index in range(4):
        net.remove(f"mlx5_{index}")
    host = host_of(double, net)
    assert column(host, "name") == [f"{domain}:03:00.0" for domain in NETWORK_DOMAINS]
    assert column(host, "state") == ["unknown"] * 4
    assert column(host, "tx_bytes_per_sec") == [None] * 4
    assert "belongs to a container" in gap_of(host)[0]


def test_switchdev_has_one_port_that_sums_its_functions(tmp_path):
    double, net = gb300_roce(tmp_path)
    net.send("rdma_rail0", rx=400)
    net.write("rdma_rail0", "state", "1: DOWN")
    host = host_of(double, net)
    assert column(host, "name") == [f"rdma_rail{index}" for index in range(4)]
    first, *_, last = host["adapters"]
    assert (first["state"], first["link_layer"]) == ("up", "roce")
    assert first["counters"]["rx_bytes"] == 4 * 62170132730 + 400
    assert "symbol_errors" not in first["counters"]
    # Its rate file gives one plane of four.
    assert "capacity_bytes_per_sec" not in first
    assert not last.get("counters") and "rx_bytes_per_sec" not in last
    assert gap_of(host)[0].startswith("rdma_rail3: 0012:03:00.4: ")


def test_the_configuration_chooses_adapters(tmp_path):
    double, net = gb300_infiniband(tmp_path, root=False)
    net.configure("[adapters]", "devices = mlx5_5, 0000:03:00.0 mlx5_55")
    host = host_of(double, net)
    assert column(host, "name") == ["mlx5_0", "mlx5_5"]
    assert column(host, "congestion_notifications") == [None, 2976]
    assert "names mlx5_55, which is not in" in gap_of(host)[0]
    net.configure("[adapters]", "devices = none")
    assert not host_of(double, net).get("adapters")


def test_gb200_leaves_out_its_dpus(tmp_path):
    double, net = nvml.Double(tmp_path, "gb200"), adapters.Host(tmp_path)
    for gpu in double.gpus:
        net.add_gpu(gpu.pci, socket_of(gpu.pci), [f"{gpu.pci[:4]}:00:00.0"])
    listed = re.findall(r"^(\S+) (Infiniband|Ethernet) controller: Mellanox",
                        sample("pci/gb200-cx7.lspci.txt").read_text(), re.MULTILINE)
    for index, (address, layer) in enumerate(listed):
        dpu = layer == "Ethernet"
        add_nic(net, address, *((BLUEFIELD3, ETHERNET) if dpu else (CONNECTX7, INFINIBAND)))
        net.add_device(f"rdma{index}", address, layer=layer if dpu else "InfiniBand")
    host = host_of(double, net)
    assert len(listed) == 8
    assert column(host, "pci") == [f"{domain}:03:00.0" for domain in NETWORK_DOMAINS]
    assert column(host, "gpus") == BY_SOCKET


def test_rubin_has_four_adapters_on_each_socket(tmp_path):
    double, net = nvml.Double(tmp_path, "vr"), adapters.Host(tmp_path)
    for index, gpu in enumerate(double.gpus):
        net.add_gpu(gpu.pci, index // 2)
    for name, *place, function in re.findall(r"link (\w+)/1 .* enP(\d+)p(\d+)s0(?:f(\d))?",
                                             sample("rubin/rdma-link.txt").read_text()):
        domain, bus = map(int, place)
        address = f"{domain:04x}:{bus:02x}:00.{function or 0}"
        model = BLUEFIELD4 if function else CONNECTX9
        net.add_function(address, MELLANOX, model, ETHERNET, domain // 8)
        net.add_device(name, address, layer="Ethernet")
    host = host_of(double, net)
    assert column(host, "name") == [f"mlx5_{index}" for index in (0, 1, 2, 5, 6, 7, 8, 11)]
    assert column(host, "gpus") == [["gpu0", "gpu1"]] * 4 + [["gpu2", "gpu3"]] * 4


def add_card(net, bus, functions, kind=INFINIBAND):
    for function in range(functions):
        address = f"0000:{bus}:00.{function}"
        net.add_function(address, MELLANOX, CONNECTX7, kind)
        net.add_device(f"card{bus}_{function}", address)


def test_hgx_is_paired_by_switch_without_storage_or_management(tmp_path):
    double = nvml.Double(tmp_path, "b200")
    net = adapters.beside(tmp_path, double)
    add_card(net, "05", 4)
    add_card(net, "06", 2)
    add_card(net, "07", 2, ETHERNET)
    host = host_of(double, net)
    assert column(host, "gpus") == [[f"gpu{index}"] for index in range(8)]
    assert set(column(host, "pairing")) == {"pcie-switch"}


def test_no_function_of_a_management_adapter_is_listed(tmp_path):
    double, net = nvml.Double(tmp_path, "b200"), adapters.Host(tmp_path)
    for gpu in double.gpus:
        net.add_gpu(gpu.pci)
    add_card(net, "05", 4)
    add_card(net, "06", 2)
    add_card(net, "07", 1)
    net.set_vpd("0000:06:00.1", adapters.vpd({"VA": "MLX:MN=MLNX:SMDL=SW_MNG"}))
    with Daemon("--config", net.config, env=double.env) as daemon:
        wait_for(lambda: column(daemon.snapshot()["nodes"][0], "name") == ["card07_0"])


def test_a_gpu_that_a_cgroup_hides_keeps_its_share(tmp_path):
    double, net = gb300_infiniband(tmp_path, root=False)
    with double.edit() as machine:
        del machine.gpus[1:]
    assert column(host_of(double, net), "gpus")[1:3] == [["gpu0", "0009:06:00.0"],
                                                         ["0018:06:00.0", "0019:06:00.0"]]


def test_the_h100_tree_with_a_bond(tmp_path):
    double, net = nvml.Double(tmp_path, "h100"), adapters.Host(tmp_path)
    net.add_function("0000:05:00.0", MELLANOX, CONNECTX7, INFINIBAND, -1)
    for function in range(2):
        net.add_function(f"0000:06:00.{function}", MELLANOX, BLUEFIELD3, ETHERNET, -1)
    for gpu in double.gpus:
        net.add_gpu(gpu.pci, -1)
    for name, address in (("mlx5_0", "0000:05:00.0"), ("mlx5_bond_0", "0000:06:00.0")):
        adapters.link(net.rdma / name / "ports", sample(f"infiniband/h100-tree/{name}/ports"))
        adapters.link(net.rdma / name / "device", net.function(address))
    host = host_of(double, net)
    assert column(host, "name") == ["mlx5_0", "mlx5_bond_0"]
    assert column(host, "link_layer") == ["infiniband", "roce"]
    assert column(host, "capacity_bytes_per_sec") == [50e9, None]
    assert column(host, "pairing") == ["host"] * 2
    assert column(host, "gpus") == [[f"gpu{index}" for index in range(8)]] * 2
    assert host["adapters"][0]["counters"]["rx_bytes"] == 4 * 230539874932483


def test_efa_counts_plain_bytes(tmp_path):
    double, net = nvml.Double(tmp_path, "a100"), adapters.Host(tmp_path)
    net.add_gpu(double.gpus[0].pci)
    net.add_function("0000:10:1b.0", AMAZON, 0xefa1, ETHERNET)
    for slot in range(2):
        net.add_function(f"0000:10:0{slot}.0", AMAZON, 0xec20, ETHERNET)
    net.add_device("rdmap16s27", "0000:10:1b.0", {
        f"hw_counters/{name}": value for name, value in dict(
            tx_bytes=1001, rx_bytes=2002, tx_pkts=3, rx_pkts=4, rx_drops=5, retrans_pkts=6,
            retrans_timeout_events=7, rdma_write_bytes=900).items()}, "Unknown", 100)
    [efa] = host_of(double, net)["adapters"]
    assert (efa["link_layer"], efa["retransmits"], efa["ack_timeouts"]) == ("efa", 6, 7)
    assert efa["counters"] == dict(tx_bytes=1001, rx_bytes=2002, tx_packets=3, rx_packets=4,
                                   rx_errors=5)
