# SPDX-License-Identifier: GPL-2.0
"""A host for nvlctl selftest: the NVML double, and a stand-in nvidia-smi."""
import json

from harness import nvml, run
from harness.smi_stand_in import StandIn

AGREE, DIFFER, INCOMPLETE = 0, 1, 2


def small(name):
    """Two GPUs of a machine, which take less time than all of them."""
    machine = nvml.machine(name)
    del machine.gpus[2:]
    return machine


class Result:
    def __init__(self, process, path):
        self.stdout, self.stderr, self.path = process.stdout, process.stderr, path
        self.file = json.loads(path.read_text())
        self.saved = self.file["selftest"]
        self.comparison = self.saved.get("comparison")


class Host:
    def __init__(self, folder, machine, as_nvidia_smi_sees_it=None):
        self.double = nvml.Double(folder, machine)
        self.smi = StandIn(folder, as_nvidia_smi_sees_it or machine)
        self.env = {**self.double.env, **self.smi.env}
        self.path = folder / "selftest.json"

    def run(self, status, *args, env=None, **options):
        return run("nvlctl", "selftest", "--duration", 0.5, *args, status=status,
                   env={**self.env, **(env or {})}, **options)

    def selftest(self, status, *args, **options):
        return Result(self.run(status, "-o", self.path, *args, **options), self.path)
