# SPDX-License-Identifier: GPL-2.0
"""The recipes of Documentation/module.md, run as they are printed."""
import re
import shlex

import pytest

from harness import ROOT
from harness.guest import DAEMON, patiently


def recipe(heading):
    """The first block of code under a heading, as a command."""
    manual = (ROOT / "Documentation/module.md").read_text()
    language, code = re.search(f"# {heading}\n.*?```(\\w+)\n(.*?)```", manual, re.DOTALL).groups()
    return f"{'python3' if language == 'python' else 'sh'} -c {shlex.quote(code)}"


def test_recipes(guest, tray):
    links = tray.gpus[2].links
    guest.run("insmod $NVLFABRIC_KO")
    daemon = guest.start(DAEMON)
    guest.await_file("gpu1/ports/nvlink5/state", "up")

    def gives(heading, number):
        words = guest.out(recipe(heading), status=None).split()
        return words and float(words[0]) == pytest.approx(number, rel=0.02)
    patiently(lambda: gives("A link's rate", links[5].tx), "a link's rate")
    patiently(lambda: gives("A GPU's total", sum(link.tx for link in links) / 1e9), "a total")

    waiters = [guest.start(recipe(heading), group=True) for heading in (
        "Waiting for a link to go down", "Waiting for one file to change", "Tracing")]
    waiters[1].await_output("up\n")
    patiently(lambda: guest.out("cat /sys/kernel/tracing/set_event"), "the tracer")
    # The recipe prints nothing until its event, so a listener that started later is the witness.
    guest.start("nvlctl events").await_output("listening")
    guest.become("link-down")
    waiters[0].await_output('"device":"gpu1"')
    waiters[1].await_output("down\n")
    waiters[2].await_output("device=gpu1 port=nvlink5 state=down previous_state=up source=nvml")

    def troubles():
        return guest.out(recipe("The links that are down"), status=None)
    patiently(lambda: troubles() == "gpu1/ports/nvlink5/state", "the link that is down")
    daemon.end()
    assert troubles().split() == [f"gpu{gpu}/state:stale" for gpu in range(4)]
