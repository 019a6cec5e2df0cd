# SPDX-License-Identifier: GPL-2.0
"""One guest serves all the tests; each finds it with no module loaded and no program running."""
import os

import pytest

from harness import ROOT, nvml
from harness.guest import Guest, base_image
from harness.qemu import setting, userland


def pytest_generate_tests(metafunc):
    """With REPEAT=N, each test runs N times."""
    if os.environ.get("REPEAT"):
        metafunc.fixturenames.append("repetition")
        metafunc.parametrize("repetition", range(int(os.environ["REPEAT"])))


def add_ynl(image):
    """The kernel's own netlink client, our spec, and enough of Python to run it."""
    python = (userland() / "usr/bin/python3").resolve()
    library = userland() / "usr/lib" / python.name
    unused = {"test", "idlelib", "tkinter", "lib2to3", "ensurepip", "distutils", "pydoc_data",
              "unittest", "asyncio", "email", "xml", "multiprocessing", "sitecustomize.py"}
    image.add_program("/usr/bin/python3", python)
    for part in library.iterdir():
        if part.name not in unused and not part.name.startswith("config-"):
            image.add(f"/usr/lib/{python.name}/{part.name}", part)
    for part in library.glob("lib-dynload/_ctypes.*"):
        image.add_program(f"/usr/lib/{python.name}/lib-dynload/{part.name}", part)
    image.add(f"/usr/lib/{python.name}/yaml", userland() / "usr/lib/python3/dist-packages/yaml")
    image.add("/ynl", setting("NVL_KERNEL_TOOLS") / "tools/net/ynl")
    image.add("/nvlfabric.yaml", ROOT / "uapi/nvlfabric.yaml")


def tray_variants():
    def tray(change):
        machine = nvml.tray(3)
        change(machine)
        return machine

    def link_down(machine):
        machine.gpus[1].links[5].state = "down"

    def asleep(machine):
        for gpu in machine.gpus:
            for link in gpu.links:
                link.state = "sleep"

    def unhealthy(machine):
        machine.gpus[2].fabric.health_summary = 2

    def worn(machine):
        machine.gpus[0].model = "NVIDIA GB200 \u00e9"
        machine.gpus[0].links[1].effective_ber = 0x20c
        machine.gpus[0].links[1].counters["symbol_errors"] = 2**63 + 5

    def lost(machine):
        machine.gpus[3].error = nvml.GPU_IS_LOST

    return {"healthy": nvml.tray(3), "link-down": tray(link_down), "asleep": tray(asleep),
            "unhealthy": tray(unhealthy), "worn": tray(worn), "lost": tray(lost),
            "no-first-gpu": tray(lambda machine: machine.gpus.pop(0))}


@pytest.fixture(scope="session")
def doubles(tmp_path_factory):
    """The NVML double's machines by name."""
    folder = tmp_path_factory.mktemp("machines")
    return {name: nvml.Double(folder, machine) for name, machine in tray_variants().items()}


@pytest.fixture(scope="session")
def booted(doubles):
    image = base_image()
    add_ynl(image)
    image.add_program(f"/lib/{nvml.LIBRARY.name}", nvml.LIBRARY)
    for name, double in doubles.items():
        image.add(f"/machines/{name}", double.path)
    with Guest(image) as running:
        yield running


@pytest.fixture
def guest(booted):
    """A guest that hung, died or could not be cleaned up fails one test, and is then replaced."""
    if booted.stopped:
        booted.boot()
    yield booted
    try:
        if not booted.stopped:
            booted.reset()
    except AssertionError:
        booted.stop()
        raise


@pytest.fixture
def tray(guest, doubles):
    """A GB200 tray on the PCI bus and behind NVML, before the module is loaded."""
    guest.run("insmod $NVLFABRIC_FAKE_KO system=gb200")
    guest.become("healthy")
    return doubles["healthy"].machine
