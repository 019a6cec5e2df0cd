# SPDX-License-Identifier: GPL-2.0
"""Simulated racks, each with a name and faults of its own, for the tests of paging."""
import json
import time

from harness import devices, run, show
from harness.daemon import Daemon

# These slow a job, and no rule finds them.
JOB_FAULTS = ("gpu-stalled", "gpus-lagging", "job-slow")

# What the simulator's faults should page as. A link that has just begun to degrade warns.
EXPECTED = {
    "link-down": "NVLinkFault", "link-flapping": "NVLinkFault", "link-slow": "NVLinkFault",
    "link-degrading": "NVLinkFault", "link-lagging": "NVLinkWarning", "gpu-lost": "NVLinkFault",
    "tray-silent": "NVLinkTraySilent", "switch-failed": "NVLinkFault",
    "clique-split": "NVLinkWarning", "counter-reset": None, "leak": "NVLinkCoolantLeak",
    "gpu-hot": "NVLinkGpuSlowdown", **dict.fromkeys(JOB_FAULTS),
}


def scenario(faults):
    return "gb200-nvl72" + (f":{faults}" if faults else "")


def causes(faults, seed):
    """The findings of one reader that sees the whole rack."""
    # Flapping takes some seconds to show, and strikes the link that link-down does.
    sim = scenario(faults.replace("link-flapping", "link-down"))
    result = run("nvlctl", "check", "--json", "--sim", sim, "--sim-seed", seed, "--window", 0.1,
                 status=None)
    return json.loads(result.stdout)["findings"]


def least_busy_tray(faults, seed):
    gpus = devices(show("--sim", scenario(faults), "--sim-seed", seed))
    return min(gpus, key=lambda gpu: gpu["busy_ratio"])["tray"]


class Rack:
    """So many trays of a rack, the faulty ones first. .daemons maps their numbers to daemons."""

    def __init__(self, folder, name, seed, faults, trays=18, settings=""):
        self.name, self.seed, self.faults = name, seed, faults
        self.causes = causes(faults, seed)
        self.faulty = [cause["tray"] for cause in self.causes if "tray" in cause]
        # No finding names the tray that these strike.
        slowed = [least_busy_tray(faults, seed)] if faults in JOB_FAULTS else []
        self.numbers = list(dict.fromkeys([*self.faulty, *slowed, *range(18)]))[:trays]
        self.config = folder / f"{name}.conf"
        self.config.write_text(f"[rack]\nname = {name}\n{settings}\n")
        self.daemons = {}

    def args(self, number, faults, onset=0):
        # From its onset, a degrading link only warns for many minutes.
        timed = faults and (onset or faults != "link-degrading")
        return ["--config", self.config, "--sim", scenario(faults), "--sim-seed", self.seed,
                "--sim-node", number, *(["--sim-onset", f"{onset:.3f}"] if timed else [])]

    def start(self, stack, faults):
        for number in self.numbers:
            self.daemons[number] = stack.enter_context(
                Daemon(*self.args(number, faults), tcp=True, wait=False))
        for daemon in self.daemons.values():
            daemon.wait_ready()

    def restart(self, faults, numbers=None, extra=(), strike_time=0):
        """Restart the daemons, which keep no history, on a rack that has these faults.

        They strike at that time of the wall clock, or at once.
        """
        for number in self.numbers if numbers is None else numbers:
            daemon = self.daemons[number]
            daemon.stop()
            daemon.args = [*self.args(number, faults, max(strike_time - time.time(), 0)), *extra]
            daemon.start()
