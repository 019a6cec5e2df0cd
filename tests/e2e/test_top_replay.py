# SPDX-License-Identifier: GPL-2.0
"""nvltop's controls for a recording."""
import pytest

from harness import devices, show
from harness.recorded import clock, write_recording
from harness.tmux import Terminal

FRAMES = [*range(40), *range(390, 401)]  # seconds
FAULT_AT = 25


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    snapshot = show("--sim", "dgx-b200")

    def frames():
        for second in FRAMES:
            if second == FAULT_AT:
                devices(snapshot)[3]["ports"][7]["state"] = "down"
            yield second, snapshot
    return write_recording(tmp_path_factory.mktemp("replay") / "host.nvlrec", frames())


@pytest.fixture
def top(recording):
    """Paused at the start."""
    with Terminal("nvltop", "--replay", recording, "--interval", 0.1) as terminal:
        terminal.expect("REPLAY +SIMULATED")
        terminal.type("p{{")
        terminal.expect("PAUSED", clock(0), "F fault")
        yield terminal
        terminal.quit()


def test_seek_and_step(top):
    for keys, second in [("]]", 20), ("[", 10), ("...", 13), (",", 12), ("}}", 400), ("{{", 0)]:
        top.type(keys)
        top.expect(clock(second))


def test_speed(top):
    top.type("<")
    top.expect(r"0\.5x", "PAUSED")
    top.type(">" * 9 + "p")
    top.expect(f"{clock(400)} end", without="PAUSED")


def test_jump_to_the_next_finding(top):
    top.expect("PASS")
    top.type("F")
    top.expect(clock(FAULT_AT), "◆ host00 gpu3 nvlink7 down", "PAUSED", without="searching")
    top.type("}}F")
    top.expect(clock(400), without="searching")
    top.type("F")
    top.expect("No new finding before the end")


def test_every_view_is_labelled(top):
    for key, text in zip("23456789", ["module", "Processes", "Counters", "faults", "worst first",
                                      "No findings", "usable", "No sensors"]):
        top.type(key)
        top.expect(text, "REPLAY +SIMULATED", clock(0))
