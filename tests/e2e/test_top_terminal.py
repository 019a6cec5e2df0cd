# SPDX-License-Identifier: GPL-2.0
"""nvltop and the terminal: sizes, colours, signals, and output that is no terminal."""
import copy
import os
import random
import re
import signal
from pathlib import Path

import pytest

from harness import BIN, nvml, run, wait_for
from harness.nvml_machines import made_up_uuid
from harness.tmux import Terminal

FAULTY = ["--sim", "gb200-nvl72:link-down"]
SIZES = [(1, 1), (2, 2), (1, 40), (200, 1), (9, 3), (20, 5), (40, 12), (79, 23), (184, 39),
         (400, 120), (80, 24)]
# Through every view, and in each to its last item and into it.
TOUR = "".join(f"{view}Gljm\r" for view in "1234567890?")


def host_with(count):
    made = nvml.machine("gh200-quad")
    model = made.gpus[0]
    model.c2c, model.module_id = [], 0
    model.links = [nvml.Link(tx=1e9, rx=2e9) for _ in range(18)]
    made.gpus = [copy.deepcopy(model) for _ in range(count)]
    for n, gpu in enumerate(made.gpus):
        gpu.pci, gpu.uuid = f"0000:{n + 1:02x}:00.0", made_up_uuid(0, n)
    return made


def walk_sizes(top):
    for number, size in enumerate(SIZES):
        top.resize(*size)
        top.type(TOUR)
        # A search for this round's own word shows that the tour has ended.
        top.type(f"1/round{number}")
        if size[0] >= 20 and size[1] >= 2:
            top.expect(f"round{number}")
        top.press("Enter")


@pytest.mark.parametrize("count", [1, 8, 16, 72])
def test_any_size_and_every_gpu_within_reach(tmp_path, count):
    double = nvml.Double(tmp_path, host_with(count))
    with Terminal("nvltop", "--source", "nvml", env=double.env, size=(1, 1)) as top:
        top.resize(80, 24)
        top.expect(f"{count}/{count} GPUs", "TX peak" if count == 1 else "cells: TX")
        walk_sizes(top)
        top.type("3" + "h" * count)
        for n in range(count):
            top.expect(rf"^ \S+ gpu{n}  ")
            top.press("Right")
        top.type("1")
        top.expect(f"◆ \\S+ gpu{count - 1} ")
        top.resize(1, 1)
        top.quit()


def test_no_gpu(tmp_path):
    double = nvml.Double(tmp_path, "no-gpu")
    with Terminal("nvltop", "--source", "nvml", env=double.env) as top:
        assert top.wait() == 1
        assert re.match(r"nvltop: .*no GPU", top.screen(), re.IGNORECASE)
        assert top.sound()


@pytest.mark.parametrize("scenario", ["gb200-nvl72:serving+link-down+gpu-lost+tray-silent",
                                      "no-nvlink"])
def test_any_size_and_any_keys(scenario):
    rng = random.Random(7)
    keys = [*"hjklwbHJKLgG1234567890vmfnsrp?\t\r\x7f", "\x1b[6~", "/1\r", "\x1b[<0;9;9M"]
    with Terminal("nvltop", "--sim", scenario, "--interval", 0.1) as top:
        top.expect("GPUs")
        walk_sizes(top)
        for _ in range(8):
            top.resize(rng.randint(1, 130), rng.randint(1, 40))
            top.type("".join(rng.choices(keys, k=100)))
        top.quit()


def test_repaint_mends_a_scrolling_region_of_the_old_height():
    with Terminal("nvltop", *FAULTY) as top:
        top.expect("GPUs")
        top.resize(100, 40)
        top.expect("TX peak")
        with open(top.tmux("display-message", "-p", "#{pane_tty}").strip(), "w") as terminal:
            terminal.write("\x1b[1;24r")
        top.press("C-l")
        wait_for(lambda: top.tmux("display-message", "-p", "#{scroll_region_lower}") == "39\n")


def test_small_terminal_scrolls():
    with Terminal("nvltop", "--sim", "gb200-nvl72", size=(40, 12)) as top:
        top.expect("SIMULATED", "◆ tray00")
        top.press("G")
        top.expect("◆ tray17", "^ 17 ")
        top.press("3")
        top.expect("far|link state", without="TX peak")
        top.type("LLLLL")
        top.expect("TX peak")


def colours(top):
    return {colour for row in top.cells() for cell in row for colour in cell[1:3]} - {None}


@pytest.mark.parametrize("env, args, most", [
    ({}, [], 255), ({"TERM": "screen"}, [], 7), ({"NO_COLOR": "1"}, [], None),
    ({}, ["--no-color"], None), ({"TERM": "vt100"}, [], None)])
def test_colours(env, args, most):
    with Terminal("nvltop", *FAULTY, *args, env=env) as top:
        top.expect("▇X|[▁-▇]X[▁-▇]")
        used = colours(top)
        marks = [cell for row in top.cells()[3:21] for cell in row if cell.text == "X"]
    assert len(marks) == 1
    if most is None:
        assert not used and marks[0].reverse
    else:
        assert most // 2 < max(used) <= most and marks[0].back is not None


@pytest.mark.parametrize("env, args", [({"LC_ALL": "C"}, []), ({}, ["--ascii"])])
def test_ascii(env, args):
    with Terminal("nvltop", *FAULTY, *args, env=env) as top:
        top.expect(r"[.:;=+*#]X[.:;=+*#]")
        for key, text in zip("123456789?", ["cells", "cpu0", "Processes", "Counters", "inferred:",
                                            "worst first", "rule", "usable", "ColdPlate", "Keys"]):
            top.type(key)
            screen = top.expect(text)
            assert screen.isascii() and "??" not in screen


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGABRT", "SIGSEGV",
                                  "SIGUSR1"])
def test_signal_leaves_the_terminal_sound(name):
    env = {"ASAN_OPTIONS": "handle_segv=0", "UBSAN_OPTIONS": "handle_segv=0"}
    with Terminal("nvltop", *FAULTY, env=env) as top:
        top.expect("GPUs")
        assert not top.tmux("display-message", "-p", "#{alternate_on}").startswith("0")
        os.kill(top.pid(), getattr(signal, name))
        assert top.wait() == 128 + getattr(signal, name)
        wait_for(top.sound, "a sound terminal")


def test_suspend_and_resume():
    with Terminal("nvltop", *FAULTY) as top:
        top.expect("GPUs")
        top.press("C-z")
        assert top.wait() == 128 + signal.SIGTSTP
        wait_for(top.sound, "a sound terminal")
        top.resize(200, 50)
        top.resume()
        top.expect("17 tray17", "TX peak")
        top.click(20, 6)
        top.expect("◆ tray02")
        top.quit()


def test_a_suspend_is_never_lost_to_drawing():
    with Terminal("nvltop", *FAULTY, "--interval", 0.1, size=(200, 50)) as top:
        for _ in range(10):
            top.expect("GPUs")
            top.press("m", "m", "m", "m")
            top.press("C-z")
            assert top.wait() == 128 + signal.SIGTSTP
            top.resume()
        top.expect("GPUs")
        top.quit()


@pytest.mark.parametrize("wrapper", [[], ["setsid", "--wait"]])
def test_hang_up_ends_it(wrapper):
    """With setsid no SIGHUP comes: the terminal just goes away."""
    no_leak_check = {"LSAN_OPTIONS": "detect_leaks=0"}
    with Terminal("env", *wrapper, BIN / "nvltop", *FAULTY, env=no_leak_check) as top:
        top.expect("GPUs")
        pid = top.pid()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        top.hang_up()

    def ended(number):
        try:
            return ") Z " in Path(f"/proc/{number}/stat").read_text()
        except (FileNotFoundError, ProcessLookupError):
            return True
    wait_for(lambda: all(map(ended, [pid, *children])), "nvltop to end")


def test_report_for_a_pipe():
    text = run("nvltop", *FAULTY).stdout
    assert "SIMULATED" in text and "\x1b" not in text
    assert re.search(r"1295\D+1296", text) and re.search(r"^FAIL .*nvlink\d+ down", text, re.M)


@pytest.mark.parametrize("env, args", [({}, ["--once"]), ({"TERM": "dumb"}, [])])
def test_report_on_a_terminal(env, args):
    with Terminal("nvltop", "--sim", "dgx-b200", *args, env=env, size=(120, 60)) as top:
        assert top.wait() == 0
        wait_for(lambda: re.search("^PASS", top.screen(), re.MULTILINE), "the verdict")


def test_unknown_terminal():
    with Terminal("nvltop", *FAULTY, env={"TERM": "no-such"}) as top:
        assert top.wait() == 1
        wait_for(lambda: 'unknown terminal type "no-such"' in top.screen(), "the message")


@pytest.mark.parametrize("args", [["--bogus"], ["--sim", "nvl73"], [*FAULTY, "--interval", "0"],
                                  [*FAULTY, "--threshold", "nothing=1"]])
def test_wrong_options(args):
    result = run("nvltop", *args, status=2)
    assert not result.stdout and re.fullmatch(r"nvltop: .+\n", result.stderr)
