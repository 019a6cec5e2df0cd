# SPDX-License-Identifier: GPL-2.0
"""The NVML double: a real libnvidia-ml.so.1 for unchanged programs, scripted from a test.

    double = nvml.Double(tmp_path, "gb200")         # a name in nvml.MACHINES
    double = nvml.Double(tmp_path, nvml.tray(3))    # or tray 3 of an 18-tray GB200 rack
    subprocess.run([nvlctl, "show", "--source", "nvml"], env={**os.environ, **double.env})

    double.gpus[2].links[5].tx                      # the invented rate, in bytes a second

Change anything in the machine (see nvml_machines.py); running programs see it on their next call:

    with double.edit() as machine:
        machine.gpus[1].links[5].state = "down"     # or "sleep"; .speed, .tx, .effective_ber ...
        machine.gpus[1].links[7].counters["link_recoveries"] = 505
        machine.gpus[0].busy = 0.4                  # .sm, .tensor, .memory_bandwidth, .pcie_tx ...
        machine.gpus[0].throttle = ["hw-slowdown", "hw-thermal"]    # with .sm_clock_mhz
        machine.gpus[2].hang = True
        machine.gpus[3].error = nvml.GPU_IS_LOST
        machine.gpus[0].refuse[220] = nvml.EMPTY    # a field or a symbol; or an error code
        nvml.freeze(machine, machine.gpus[0], 220)  # its value and timestamp stay as they are
        machine.driver = "535.288.01"               # older symbols and fields from the next dlopen
    double.xid(gpu=1, code=149)
    double.unload_driver(); double.load_driver()
    double.reset_gpu(1); double.replace_gpu(1)      # as between nvlctl release and resume
    double.clear_counters(1)                        # as another program may, with no reset
    double.is_open()                                # does any process hold an NVML handle?
    double.log_calls(); ...; double.calls()

A guest needs LIBRARY (with libjson-c) on LD_LIBRARY_PATH and a copy of double.path named by
NVML_DOUBLE; moving another script over that file changes the machine. The output of
`nvlctl capture` is such a script too: replay_env(path).
"""
from __future__ import annotations

import fcntl
import json
import os
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple, Union

from harness import BUILD, devices, show, wait_for
from harness.nvml_answers import fields, script
from harness.nvml_machines import EMPTY, HANG, MACHINES, Fabric, Gpu, Link, Machine, machine, tray

__all__ = ["Double", "EMPTY", "Fabric", "Gpu", "HANG", "Link", "MACHINES", "Machine", "machine",
           "tray"]

LIBRARY = BUILD / "fakes" / "nvml" / "libnvidia-ml.so.1"

NOT_SUPPORTED = 3
NO_PERMISSION = 4
DRIVER_NOT_LOADED = 9
GPU_IS_LOST = 15
RESET_REQUIRED = 16
VERSION_MISMATCH = 18
UNKNOWN_ERROR = 999


class Call(NamedTuple):
    gpu: int  # -1 if it names none
    symbol: str
    fields: frozenset[int]


def replay_env(path: Path) -> dict[str, str]:
    """What to add to a program's environment so that NVML answers from the script at @path."""
    return {"LD_LIBRARY_PATH": str(LIBRARY.parent), "NVML_DOUBLE": str(path)}


def clear_links(gpu: Gpu) -> None:
    for link in gpu.links + gpu.c2c:
        link.clears += 1
        link.counters.clear()


def initialise(gpu: Gpu) -> None:
    """What the driver does to a GPU when it loads, and after a reset."""
    clear_links(gpu)
    gpu.ecc_corrected = gpu.ecc_uncorrected = 0
    gpu.started = time.monotonic()


def freeze(host: Machine, gpu: Gpu, field_id: int) -> None:
    """As if the driver had stopped updating the field ten seconds ago."""
    gpu.frozen[field_id] = [{**answer, "rate": 0, "frozen_us": int((time.time() - 10) * 1e6)}
                            for answer in fields(host, gpu, int(host.driver.split(".")[0]))
                            if answer["field"] == field_id]


class Double:
    def __init__(self, folder: Path, start: Union[str, Machine]) -> None:
        self.machine = machine(start) if isinstance(start, str) else start
        self.path = Path(tempfile.mkdtemp(prefix="nvml", dir=folder)) / "machine.json"
        self.env = replay_env(self.path)
        self._lock = Path(f"{self.path}.open")
        self._calls = Path(f"{self.path}.calls")
        self._lock.touch()
        self.save()

    @property
    def gpus(self) -> list[Gpu]:
        return self.machine.gpus

    def save(self) -> None:
        new = self.path.with_suffix(".new")
        new.write_text(json.dumps(script(self.machine), separators=(",", ":")))
        os.replace(new, self.path)

    @contextmanager
    def edit(self) -> Iterator[Machine]:
        """All the changes made in the block take effect together, at its end."""
        yield self.machine
        self.save()

    def xid(self, gpu: int, code: int) -> None:
        self.machine.events.append({"gpu": gpu, "xid": code})
        self.save()

    def unload_driver(self) -> None:
        self.machine.error = DRIVER_NOT_LOADED
        self.save()

    def load_driver(self) -> None:
        """Handles from before are dead, and the counters start again."""
        self.machine.error = 0
        self.machine.boot += 1
        for gpu in self.gpus:
            initialise(gpu)
        self.save()

    def clear_counters(self, gpu: int) -> None:
        clear_links(self.gpus[gpu])
        self.save()

    def reset_gpu(self, gpu: int) -> None:
        initialise(self.gpus[gpu])
        self.gpus[gpu].error = self.gpus[gpu].recovery_action = 0
        self.save()

    def replace_gpu(self, gpu: int) -> None:
        """Another GPU, with a new UUID and serial number, takes the same position."""
        self.gpus[gpu].uuid = f"GPU-{uuid.uuid5(uuid.NAMESPACE_OID, self.gpus[gpu].uuid)}"
        self.gpus[gpu].serial = str(int(self.gpus[gpu].serial) + 1000)
        self.reset_gpu(gpu)

    def is_open(self) -> bool:
        with self._lock.open() as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def log_calls(self) -> None:
        """Forget the calls so far and log those to come."""
        self._calls.write_text("")
        self.machine.log = True
        self.save()

    def calls(self) -> list[Call]:
        lines = [line.split() for line in self._calls.read_text().split("\n")[:-1]]
        return [Call(int(gpu), symbol, frozenset(map(int, ids))) for gpu, symbol, *ids in lines]


def answered(gpus: list[Any]) -> bool:
    """No GPU was too slow for the report, as one can be when the machine is overloaded."""
    return not any("does not answer" in gpu.get("reason", "")
                   or (gpu["state"] == "ok" and gpu["age_ms"] > 200) for gpu in gpus)


def look(double: Any, until: Callable[[list[Any]], bool] = answered) -> Any:
    """What nvlctl show reads straight from the double."""
    def attempt() -> Any:
        snapshot = show("--source", "nvml", env=double.env)
        return until(devices(snapshot)) and snapshot
    return wait_for(attempt, "a report from the NVML double")
