# SPDX-License-Identifier: GPL-2.0
"""A Vera Rubin tray in a guest: the PCI bus, the NVML double, nvld, the module and cat."""
import pytest

from harness import devices, nvml, ports
from harness.guest import CLASS, DAEMON, Guest, base_image, patiently

LOAD = "insmod $NVLFABRIC_FAKE_KO system=vr && insmod $NVLFABRIC_KO"
TRAY = nvml.tray(3, "vr-nvl72")


@pytest.fixture(scope="module")
def rubin_guest(tmp_path_factory):
    disabled = nvml.tray(3, "vr-nvl72")
    disabled.gpus[1].links[29].state = "disabled"
    image = base_image()
    image.add_program(f"/lib/{nvml.LIBRARY.name}", nvml.LIBRARY)
    for name, machine in {"healthy": TRAY, "disabled": disabled}.items():
        image.add(f"/machines/{name}", nvml.Double(tmp_path_factory.mktemp(name), machine).path)
    with Guest(image) as running:
        yield running


@pytest.fixture
def rubin(rubin_guest):
    rubin_guest.become("healthy")
    rubin_guest.run(LOAD)
    yield rubin_guest
    rubin_guest.reset()


def test_the_bus_alone_gives_four_gpus_of_36_links(rubin):
    for source in ("kernel", "pci"):
        gpus = devices(rubin.json(f"nvlctl show --json --source {source}"))
        assert [(gpu["pci"], gpu["model"], len(gpu["ports"])) for gpu in gpus] == [
            (gpu.pci, "NVIDIA Rubin", 36) for gpu in TRAY.gpus]
    assert rubin.cat("gpu3/ports/nvlink35/state") == "unknown"


def test_the_rate_of_a_link_above_17_reaches_sysfs(rubin):
    rubin.start(DAEMON)
    for gpu, link, way in [(2, 29, "tx"), (3, 35, "rx")]:
        path = f"gpu{gpu}/ports/nvlink{link}/{way}_bytes_per_sec"
        rate = getattr(TRAY.gpus[gpu].links[link], way)
        # Close enough to tell it from the links beside it, whose rates differ by 0.3%.
        patiently(lambda: int(rubin.cat(path) or -1) == pytest.approx(rate, rel=0.001), path)
    assert rubin.out(f"cd {CLASS}/gpu2 && cat uuid fabric/health_mask ports/nvlink29/generation "
                     "ports/nvlink29/capacity_bytes_per_sec").split() == [
        TRAY.gpus[2].uuid, "0x51aa", "6", "41000000000"]

    rubin.become("disabled")
    rubin.await_file("gpu1/ports/nvlink29/state", "disabled")
    snapshot = rubin.json("nvlctl show --json --source kernel")
    (domain,) = snapshot["domains"]
    assert ports(devices(snapshot)[1])[29]["state"] == "disabled"
    assert (domain["system"], domain["totals"]["links_up"], domain["totals"]["links_down"]) == (
        "vr-nvl72", 143, 1)
