# SPDX-License-Identifier: GPL-2.0
"""Adapters from a real /sys/class/infiniband: soft RoCE on a dummy network device."""
import lzma
from pathlib import Path

import pytest

from harness import nvml
from harness.guest import DAEMON, Guest, base_image, patiently
from harness.qemu import SCRIPTS, setting, userland

RDMA = userland() / "usr/bin/rdma"
ADD = "rdma link add rail0 type rxe netdev dummy0"
PORT = "/sys/class/infiniband/rail0/ports/1"


def kernel_modules():
    names = [line for line in (SCRIPTS / "rdma.modules").read_text().splitlines() if line[0] != "#"]
    folder = setting("NVL_KERNEL") / "root/usr/lib/modules"
    return {name: path for name in names for path in folder.glob(f"*/kernel/**/{name}.ko*")}


@pytest.fixture(scope="module")
def roce(tmp_path_factory):
    folder, modules = tmp_path_factory.mktemp("roce"), kernel_modules()
    if "rdma_rxe" not in modules:
        pytest.skip(f"no rdma_rxe in {setting('NVL_KERNEL')}")
    if not RDMA.exists():
        pytest.skip(f"no {RDMA} for the guest")
    image = base_image()
    image.add_program("/usr/bin/rdma", RDMA)
    image.add_program(f"/lib/{nvml.LIBRARY.name}", nvml.LIBRARY)
    image.add("/machines/healthy", nvml.Double(folder, nvml.tray(3)).path)
    for name, path in modules.items():
        data = path.read_bytes()
        Path(folder, name).write_bytes(lzma.decompress(data) if path.suffix == ".xz" else data)
        image.add(f"/rdma/{name}.ko", folder / name)
    with Guest(image) as guest:
        guest.become("healthy")
        guest.run(" && ".join(f"insmod /rdma/{name}.ko" for name in modules))
        yield guest


@pytest.fixture
def rail(roce):
    roce.run(f"ip link set dummy0 up && {ADD}")
    yield roce
    roce.reset()
    roce.run("rdma link delete rail0")


def adapters(guest, source, **options):
    [host] = guest.json(f"nvlctl show --json --source {source}", status=None, **options)["nodes"]
    return host.get("adapters", [])


def await_adapter(guest, source, state, **options):
    def found():
        return [each for each in adapters(guest, source, **options) if each["state"] == state]
    [adapter] = patiently(found, f"an adapter that is {state}")
    return adapter


def test_a_user_reads_it_with_no_daemon_and_no_module(rail):
    adapter = await_adapter(rail, "nvml", "up", user="user")
    assert (adapter["name"], adapter["link_layer"], adapter["pairing"]) == ("rail0", "roce", "host")
    assert adapter["gpus"] == ["gpu0", "gpu1", "gpu2", "gpu3"]
    gigabits = float(rail.out(f"cat {PORT}/rate").split()[0])
    assert adapter["capacity_bytes_per_sec"] == gigabits * 1e9 / 8
    assert adapter["counters"]["tx_packets"] == int(rail.out(f"cat {PORT}/hw_counters/sent_pkts"))
    # Soft RoCE counts no bytes, which must not read as an idle port.
    assert "tx_bytes_per_sec" not in adapter


def test_the_modules_gpus_are_paired_with_adapters_on_the_bus(rail):
    """The test module's adapters have no driver, and so no RDMA device."""
    rail.run("insmod $NVLFABRIC_FAKE_KO system=gb200 && insmod $NVLFABRIC_KO")
    listed = patiently(lambda: adapters(rail, "kernel", user="user"), "adapters")
    assert {each["state"] for each in listed} == {"unknown"}
    for gpu in ("gpu0", "gpu3"):
        assert [each["pci"] for each in listed if gpu in each["gpus"]] == \
            rail.cat(f"{gpu}/net_adapters").split()


def test_the_daemon_follows_it_down_away_and_back(rail):
    rail.start(DAEMON).await_output("listening on unix:")
    first = await_adapter(rail, "daemon", "up")
    rail.run("ip link set dummy0 down")
    await_adapter(rail, "daemon", "down")
    rail.run(f"rdma link delete rail0 && ip link set dummy0 up && {ADD}")
    assert await_adapter(rail, "daemon", "up")["epoch"] != first["epoch"]
    rail.run("rdma link delete rail0")
    patiently(lambda: not adapters(rail, "daemon"), "the adapter to go")
    rail.run(ADD)
    await_adapter(rail, "daemon", "up")
