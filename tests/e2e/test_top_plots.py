# SPDX-License-Identifier: GPL-2.0
"""nvltop's plots of errors and BER, and what it reads ahead and back in a recording."""
import copy

import pytest

from harness import devices, show
from harness.recorded import START, clock, write_recording
from harness.tmux import Terminal

BLOCKS = " ▁▂▃▄▅▆▇█"
COLUMNS = 38  # of a plot in a terminal of 80
LENGTH = 200  # seconds
RLW_ERROR = "RLW_SRC_TRACK Nonfatal XC1 i0 Link 13 (0x0409a8e2 0x00000008" + " 0x00000000" * 4 + ")"


def small_host():
    """Counters are most of a frame, so they are left out."""
    snapshot = show("--sim", "dgx-b200")
    for gpu in devices(snapshot):
        for port in gpu["ports"]:
            port["counters"] = {}
            port["recent"] = {"errors_counted": True}
    return snapshot


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    snapshot = small_host()
    link = devices(snapshot)[0]["ports"][0]

    def frames():
        total = 500
        for second in range(LENGTH):
            total += {140: 10, 141: 20, 145: 40}.get(second, 0)
            link["counters"] = {"effective_errors": total}
            link["symbol_ber"] = 0
            link["effective_ber"] = {140: 1e-15, 141: 1e-13, 142: 1e-11}.get(second, 0)
            link["recent"] = {"errors_counted": True}
            if 130 <= second < 133:
                link["counters"], link["recent"] = {}, {}
                del link["effective_ber"], link["symbol_ber"]
            yield second, snapshot
    return write_recording(tmp_path_factory.mktemp("noisy") / "host.nvlrec", frames())


def plot(screen, title):
    """The columns of a plot: a height in eighths, or the sign that stands for 0 or unknown."""
    rows = screen.splitlines()
    top, left = next((n, row.index(title)) for n, row in enumerate(rows) if title in row)
    end = next(n for n in range(top + 1, len(rows))
               if rows[n][left:].startswith(("BER ", "Events ")))
    columns = zip(*(row.ljust(80)[left:left + COLUMNS] for row in rows[top + 1:end]))
    return [column[-1] if column[-1] in "·?" else sum(max(BLOCKS.find(c), 0) for c in column)
            for column in columns]


def go_to(top, second):
    """Pause, seek to the start, and go on from there in steps of 10 s."""
    top.type("p{" + "]" * (second // 10))
    top.expect("PAUSED", clock(second))


def test_errors_and_ber_after_a_seek(noisy):
    with Terminal("nvltop", "--replay", noisy) as top:
        top.expect("REPLAY")
        go_to(top, 150)
        top.type("4")
        screen = top.expect("errors sum 70  peak 40 +37 s", "BER peak 1e-11  log 1e-16..1e-10")
        errors, ber = plot(screen, "errors sum"), plot(screen, "BER peak")
        first = 150 - COLUMNS + 1
        # The first count after a gap has nothing to be compared with.
        assert errors[129 - first:135 - first] == ["·", "?", "?", "?", "?", "·"]
        assert errors[139 - first:147 - first] == ["·", 8, 16, "·", "·", "·", 32, "·"]
        assert ber[129 - first:134 - first] == ["·", "?", "?", "?", "·"]
        # Each hundredfold adds the same height.
        assert ber[139 - first:144 - first] == ["·", 5, 16, 27, "·"]

        top.type("[[")
        top.expect(clock(130), "errors sum 0  peak 0 +37 s")
        top.quit()


def test_a_replay_opens_with_its_plots_filled(noisy):
    with Terminal("nvltop", "--replay", noisy, "--at", "end", "--ascii", size=(200, 50)) as top:
        top.expect(f"{clock(LENGTH - 1)} end")
        top.type("4")
        screen = top.expect("errors sum 70  peak 40", r"-87 s [_?#:;=+*.]{88}", "^ +#{88} ",
                            "RX peak .* last 87 s")
        assert screen.isascii()
        top.quit()


def test_at_the_start_the_plots_show_what_lies_ahead(noisy):
    with Terminal("nvltop", "--replay", noisy) as top:
        top.expect("REPLAY")
        go_to(top, 0)
        top.type("4")
        screen = top.expect(r"\+32 s ↑ capacity", r"errors sum -  peak - +\+37 s",
                            r"^ +\d+G ↓[⣀⣤⣶⣿ ]{32} ", "^ +⣿{33} ")
        assert plot(screen, "errors sum")[1:] == ["·"] * 37
        top.quit()


@pytest.fixture(scope="module")
def eventful(tmp_path_factory):
    """Victims at 10 and 12 s and their cause at 14 s; flaps from 100 s; a lost GPU at 180 s."""
    healthy = small_host()

    def frames():
        for second in range(0, LENGTH, 2):
            snapshot = copy.deepcopy(healthy)
            gpus, events = devices(snapshot), []

            def log(when, gpu, code, text=""):
                if second >= when:
                    events.append({"kind": "xid", "device": gpu["name"], "pci": gpu["pci"],
                                   "code": code, "text": text, "seq": len(events) + 1,
                                   "time_ms": (START + when) * 1000,
                                   "age_ms": (second - when) * 1000})

            log(10, gpus[1], 145, RLW_ERROR)
            log(12, gpus[2], 145, RLW_ERROR)
            if second >= 14:
                gpus[3]["ports"][7].update(state="down", recent={
                    "downs": 1, "state_age_ms": (second - 14) * 1000})
            log(16, gpus[4], 145, RLW_ERROR)
            if second >= 100:
                gpus[5]["ports"][2].update(state="down" if second % 10 < 4 else "up", recent={
                    "downs": 1, "state_age_ms": 0})
            if second >= 180:
                gpus[7]["state"] = "lost"
            snapshot["nodes"][0]["events"] = events
            snapshot["interval_ms"] = 2000
            yield second, snapshot
    return write_recording(tmp_path_factory.mktemp("eventful") / "host.nvlrec", frames())


def test_f_stops_once_at_each_cause(eventful):
    with Terminal("nvltop", "--replay", eventful) as top:
        top.expect("REPLAY")
        go_to(top, 0)
        for second, part in (14, "gpu3 nvlink7"), (100, "gpu5 nvlink2"), (180, "gpu7"):
            top.type("F")
            top.expect(clock(second), f"◆ host00 {part} ", "PAUSED", without="searching")
        top.type("F")
        top.expect("No new finding before the end", f"{clock(LENGTH - 2)} end")
        top.quit()


def test_a_recording_lists_its_incidents_and_goes_to_them(eventful):
    with Terminal("nvltop", "--replay", eventful, size=(100, 30)) as top:
        top.expect("REPLAY")
        go_to(top, 0)
        top.type("7")
        top.expect(r"\d incidents in the recording", "PASS",
                   r"incident +\+3 min host00 gpu7 .*\n"
                   r" +incident +\+100 s host00 gpu5 nvlink2 .*\n"
                   r" +incident +\+1\d s host00 gpu3 nvlink7 .* \+3 victims", without="victim  ")
        top.type("jjv")
        top.expect(r"nvlink7 .*\n( +victim +host00 gpu[124] +Xid 145.*\n){3}", without=r"\+3 vic")
        top.type("jv")
        top.expect(r"\+3 victims", "gpu3 nvlink7, incident [0-9a-f]{8}", without="victim  ")
        top.press("Enter")
        top.expect("^ host00 gpu3 nvlink7  down", "FAIL", "PAUSED", without=clock(0))
        top.press("BSpace")
        top.type("gt")
        top.expect(clock(14)[:-2])
        top.quit()
