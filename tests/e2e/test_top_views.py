# SPDX-License-Identifier: GPL-2.0
"""Each view of nvltop, its keys and its content, on simulated machines."""
import json
import re
from typing import NamedTuple

import pytest

from harness import devices, run, show, wait_for
from harness.tmux import Terminal

RATE = r"[\d.]+ [kMGT]?B/s"
LEVEL = "[▁-▇]"
RED, BLUE = 160, 25
VIEWS = ["Rack", "Tray", "GPU", "Link", "Switches", "Links", "Findings", "Domains", "Sensors",
         "Jobs"]


def sim(scenario, *args, **options):
    return Terminal("nvltop", "--sim", scenario, "--interval", 0.2, *args, **options)


def tab(top):
    return "".join(cell.text for cell in top.cells()[0] if cell.back == BLUE).strip()


def expect_tab(top, name):
    wait_for(lambda: tab(top) == name, f"the {name} view")


class Culprit(NamedTuple):
    node: str
    device: str
    port: str
    tray: int
    module: int
    link: int

    def __str__(self):
        return f"{self.node} {self.device} {self.port}"


def culprit(scenario):
    """As nvlctl names it."""
    verdict = json.loads(run("nvlctl", "check", "--json", "--sim", scenario, "--window", 1,
                             status=None).stdout)
    worst = verdict["findings"][0]
    return Culprit(worst["node"], worst["device"], worst["port"], worst["tray"],
                   worst["module_id"], int(worst["port"].removeprefix("nvlink")))


@pytest.fixture(scope="module")
def bad():
    return culprit("gb200-nvl72:link-down")


@pytest.fixture
def healthy():
    with sim("gb200-nvl72") as top:
        top.expect(f"TX {RATE}")
        yield top
        top.quit()


@pytest.fixture
def faulty():
    with sim("gb200-nvl72:link-down") as top:
        top.expect(f"TX {RATE}")
        yield top
        top.quit()


def grid(screen):
    """The cells of each tray, without the gaps between its GPUs."""
    rows = re.findall(r"^ +\d+ (\S{18}) (\S{18}) (\S{18}) (\S{18})$", screen, re.MULTILINE)
    return ["".join(row) for row in rows]


def test_rack_shows_every_link(healthy):
    screen = healthy.expect("GB200 NVL72  72/72 GPUs  1296/1296 links", "PASS  no findings",
                            "gpu1 m1 .* gpu2 m4 ", "◆ tray00 gpu1 nvlink0 up")
    assert re.fullmatch(f"◆{LEVEL}{{1295}}", "".join(grid(screen)))


def test_rack_points_at_the_bad_link(faulty, bad):
    screen = faulty.expect("1295/1296 links", f"◆ {bad} down", f"FAIL  {bad} down")
    place = bad.tray * 72 + (bad.module - 1) * 18 + bad.link
    assert [found.start() for found in re.finditer("X", "".join(grid(screen)))] == [place]
    assert [cell.text for row in faulty.cells()[3:21] for cell in row if cell.back == RED] == ["X"]


def test_rack_cursor(healthy):
    for keys, place in [(["Down", "j", "Right", "l", "l"], "tray02 gpu1 nvlink3"),
                        (["Up", "Left"], "tray01 gpu1 nvlink2"),
                        (["w", "w", "b"], "tray01 gpu0 nvlink2"),
                        (["h"] * 3, "tray01 gpu1 nvlink17"),
                        (["End", "k"], "tray16 gpu1 nvlink17"),
                        (["g", "Up"], "tray00 gpu1 nvlink17")]:
        healthy.press(*keys)
        healthy.expect(f"◆ {place} ")


def test_metrics():
    weak = culprit("gb200-nvl72:link-degrading")
    with sim("gb200-nvl72:link-degrading") as top:
        for name, value in [("RX", ""), ("errors", "errors [1-9]"), ("BER", r"BER [\d.]+e-1\d"),
                            ("difference", r"[-+]\d+%"), ("TX", "")]:
            top.press("m")
            screen = top.expect(f"cells: {name}$", f"{weak} up ! +{value}")
            if name in ("errors", "BER"):
                assert "".join(grid(screen)).replace("·", "") == "!"


def test_enter_goes_in_and_escape_out(faulty, bad):
    for view in VIEWS[1:4]:
        faulty.press("Enter")
        expect_tab(faulty, view)
    faulty.expect(f"^ {bad}  down")
    for view in reversed(VIEWS[:3]):
        faulty.press("Escape")
        expect_tab(faulty, view)


def test_tab_goes_round_and_every_view_is_labelled(healthy):
    for view in VIEWS[1:] + VIEWS[:1]:
        healthy.press("Tab")
        expect_tab(healthy, view)
        assert "SIMULATED" in healthy.screen().splitlines()[0]
    healthy.press("BTab", "BTab")
    healthy.expect("ok +tray00 +leak +- ColdPlate")


def test_tray(healthy):
    healthy.press("2")
    screen = healthy.expect("^ tray00  tray 0  slot 1 ", "cpu0 .* cpu1 ", f"to GPUs +{RATE}",
                            "gpu1 .* module 1 .* gpu0 .* module 2 .* gpu3 .* gpu2 ")
    for each_gpu in ("C2C ■{5}", f"↓ {RATE}", f"↑ {RATE}", r"\d+ W +\d+°C", "18/18 up"):
        assert len(re.findall(each_gpu, screen)) == 4, each_gpu
    healthy.press("Down", "Right", "Right", "Enter")
    healthy.expect("^ tray01 gpu3 ")


def test_faulty_tray(faulty, bad):
    faulty.press("2")
    faulty.expect(f"^ {bad.node} ", "17/18 up", f"│{LEVEL}{{{bad.link}}}X")


def test_gpu(healthy):
    healthy.press("3")
    healthy.expect("^ tray00 gpu1  NVIDIA GB200  module 1", r"TX peak \d+G  mean \d+G",
                   "Processes", r"\d+ python3")
    healthy.press("a")
    screen = healthy.expect("^ +17 up", without="Processes")
    links = re.findall(rf"^ +(\d+) up +{RATE} ■+·* +{RATE} ■+·* +switch(\d+)\*", screen,
                       re.MULTILINE)
    assert links == [(str(n), str(n)) for n in range(18)]
    healthy.press("Right", "End")
    healthy.expect("^ tray00 gpu0 ", "c2c4 up .* cpu0")
    healthy.press("Enter")
    healthy.expect("^ tray00 gpu0 c2c4  up")


def test_faulty_gpu(faulty, bad):
    faulty.press("3")
    faulty.expect(f"^ {bad.node} {bad.device} ", rf"^ +{bad.link} down +0 ")


def test_link_shows_every_counter(healthy):
    counters = devices(show("--sim", "gb200-nvl72"))[0]["ports"][0]["counters"]
    healthy.press("4", "Right")
    first = healthy.expect(r"^ tray00 gpu1 nvlink1  up  far end switch1\*", "capacity 50.0 GB/s",
                           r"tx_bytes +\S+ +[\d.]+G/s", "effective 0", "FEC", "^ .*█.*",
                           without="fec_bin15")
    healthy.press("NPage")
    second = healthy.expect("fec_bin8")
    healthy.press("End")
    second += healthy.expect("fec_bin15")
    assert len(counters) > 20
    assert [name for name in counters if f" {name} " not in first + second] == []


def test_faulty_link_shows_growth_and_events():
    with sim("gb200-nvl72:link-degrading", size=(120, 40)) as top:
        top.expect("FAIL")
        top.press("f")
        top.expect(r"effective_errors +\d+ +\+\d+", r"effective [\d.]+e-1\d", r"ago Xid 149")


def test_switches(healthy):
    healthy.press("5")
    screen = healthy.expect(r"\* inferred")
    assert len(re.findall(rf"switch\d+\* +72/72 +{RATE} .*{RATE}", screen)) == 18
    healthy.press("Down", "Down", "Enter")
    healthy.expect(r"nvlink2  up  far end switch2\*")


def test_failed_switch_is_a_column():
    with sim("gb200-nvl72:switch-failed") as top:
        screen = top.expect(r"FAIL  switch\d+", "1224/1296")
        number = int(re.search(r"FAIL  switch(\d+)", screen)[1])
        assert {found.start() % 18 for found in re.finditer("X", "".join(grid(screen)))} == {number}
        top.press("f")
        top.expect(rf"switch{number}\* +0/72 .* 72 down")
        top.press("Enter")
        top.expect(f"nvlink{number}  down")


def test_a_large_switches_view_shows_every_gpu_and_names_the_bad_links():
    bad = culprit("gb200-nvl72:link-down")
    with sim("gb200-nvl72:link-down", size=(200, 50)) as top:
        top.expect(f"FAIL  {bad}")
        top.press("5")
        screen = top.expect(f"^ down +{bad}  down")
        strip = re.search(rf"^ switch{bad.link}\* .* (\S+)$", screen, re.MULTILINE)[1]
        assert len(strip) == 72 and strip.index("X") == bad.tray * 4 + bad.module - 1


def test_what_is_known_of_a_lost_gpu_is_marked_as_old():
    with sim("gb200-nvl72:gpu-lost") as top:
        top.expect("FAIL .* is lost")
        top.press("3")
        top.expect("Last known ", "Last known processes")
        top.press("4")
        top.expect("Last known bit error rate")
        top.press("6")
        top.expect(r"nvlink0 +lost +[\d.]+ \w+ old +- +- +-")


def link_rows(screen):
    return [line.split() for line in screen.splitlines() if re.match(r" tray\d\d ", line)]


def test_links_sort_and_filter(healthy):
    healthy.press("6", "p", "s")
    rates = [float(row[4]) for row in link_rows(healthy.expect("↓TX", "PAUSED"))]
    assert len(rates) == 18 and rates == sorted(rates, reverse=True)
    healthy.press("/", "TRAY07 gpu2 nvlink1", "Enter")
    assert [row[:3] for row in link_rows(healthy.expect('1 of .* "TRAY07 gpu2 nvlink1"'))] == [
        ["tray07", "gpu2", "nvlink1"]]
    healthy.press("/", "nvlink", "Enter", "r")
    lowest = [float(row[4]) for row in link_rows(healthy.expect("↑TX", "1296 of"))]
    assert lowest == sorted(lowest) and lowest[0] < rates[-1]
    healthy.press("Escape")
    healthy.expect("links, NVLink and C2C")


def test_links_worst_first(faulty, bad):
    faulty.press("6")
    assert link_rows(faulty.expect("worst first"))[0][:4] == [*bad[:3], "down"]
    faulty.press("Enter")
    faulty.expect(f"^ {bad}  down")
    faulty.press("Escape")
    expect_tab(faulty, "Links")


def test_no_findings(healthy):
    healthy.press("7", "Enter", "f")
    healthy.expect("No findings and no events", "There are no findings", "passed: link-down",
                   "not applicable: link-count")


def test_the_checks_follow_the_findings(faulty):
    faulty.press("7", "End", "Enter")
    faulty.expect(r"checks +\d+ found, \d+ passed", "found: link-down")


def test_findings(faulty, bad):
    faulty.press("7")
    faulty.expect(f"FAIL .* {bad} +down", "rule link-down", "Next: reset the GPU", r"\d+ affected",
                  "event .* Xid 145")
    faulty.press("Enter")
    faulty.expect(f"^ {bad}  down")
    faulty.press("BSpace", "Down")
    node = re.search(r"by the clock of (\S+)", faulty.expect("by the clock of"))[1]
    faulty.press("Enter")
    faulty.expect(f"^ {node} gpu")


def test_one_domain(healthy):
    healthy.press("8")
    healthy.expect(r"PASS +\w{8} tray00 \+17 +18/18 +72/72 +1296/1296 +\d+%")


def test_domains_worst_first():
    with sim("gb200-nvl72:link-down", "--sim-racks", 3) as top:
        # The first sample alone cannot show whether errors grow.
        screen = top.expect("3 domains  216/216 GPUs  3887/3888 links", without="UNKNOWN")
        rows = re.findall(r"^  (\w+) +\w{8} (rack\d\d)", screen, re.MULTILINE)
        assert [verdict for verdict, _ in rows] == ["FAIL", "PASS", "PASS"]
        top.press("Enter")
        top.expect("1295/1296", f"◆ {rows[0][1]}-.* down")
        top.press("BSpace", "Down", "Enter")
        top.expect("1296/1296", f"◆ {rows[1][1]}-tray00")


def test_partitions():
    cliques = {gpu["fabric"]["clique_id"] for gpu in devices(show("--sim", "gb200-nvl72:serving"))}
    with sim("gb200-nvl72:serving") as top:
        top.press("8")
        found = re.findall(r"clique (\d+) \S+ +\S+ +\d+/(\d+)", top.expect("clique"))
    assert {int(clique) for clique, _ in found} == cliques
    assert sum(int(gpus) for _, gpus in found) == 72


def test_find(healthy):
    gpu = [node for node in show("--sim", "gb200-nvl72")["nodes"]
           if node["name"] == "tray11"][0]["devices"][2]
    for query, place in [("tray07", "tray07"), (gpu["uuid"].upper(), f"tray11 {gpu['name']}"),
                         ("tray03 gpu0 nvlink1", "tray03 gpu0 nvlink1 "),
                         ("0000" + gpu["pci"], f"tray00 {gpu['name']}")]:
        healthy.press("/", query, "Enter")
        healthy.expect(f"◆ {place}", without="Find:")
    healthy.press("n")
    healthy.expect(f"◆ tray01 {gpu['name']}", "Match 2 of 18")
    healthy.press("/", "quux", "Enter")
    healthy.expect('Nothing matches "quux"')


@pytest.mark.parametrize("term", ["tmux-256color", "xterm-256color"])
def test_mouse(term):
    with sim("gb200-nvl72", env={"TERM": term}) as top:
        top.expect("GPUs")
        top.click(4 + 19 + 7, 3 + 5)
        top.expect("◆ tray05 gpu0 nvlink7 ")
        top.click(30, 10, button=65)
        top.expect("◆ tray06 gpu0 nvlink7 ")
        top.click(4 + 19 + 7, 3 + 6)
        expect_tab(top, "Tray")
        top.click(top.screen().index("Links"), 0)
        heading = top.expect("worst first").splitlines()[3]
        top.click(heading.index("host"), 3)
        assert link_rows(top.expect("host↑"))[0][:3] == ["tray00", "gpu0", "nvlink0"]


def test_clicks_that_come_at_once_count_in_their_order():
    with sim("gb200-nvl72", env={"TERM": "xterm-256color"}) as top:
        tab = top.expect("GPUs").index("Domains")
        top.type("".join(f"\x1b[<0;{column + 1};{row + 1}{end}"
                         for column, row in [(4 + 19 + 7, 3 + 5), (tab, 0)] for end in "Mm"))
        expect_tab(top, "Domains")
        top.press("1")
        top.expect("◆ tray05 gpu0 nvlink7 ")


def test_unknown_key_does_nothing(healthy):
    healthy.type("\x1b[27;5;9~j")
    healthy.expect("◆ tray01 gpu1 nvlink0 ")


def test_pause_holds_the_picture(healthy):
    healthy.press("p")

    def picture(badge):
        return re.sub(" *PAUSED .*", "", healthy.expect(badge)).splitlines()[1:]
    held = picture("PAUSED")
    assert picture(r"PAUSED ([2-9]|\d\d)") == held
    healthy.press("p")
    healthy.expect("GPUs", without="PAUSED|" + re.escape(held[0]))


def test_interval(healthy):
    for keys, interval in [("+", "0.5 s"), ("++", "2(.0)? s"), ("------", "0.1 s")]:
        healthy.type(keys)
        healthy.expect(f"Sampling every {interval}")


def test_help(healthy):
    healthy.press("3", "?")
    healthy.expect("X  down", "z  asleep", "~  stale", "·  up, and the value is zero", "seek",
                   r"\* marks wiring that is inferred", "SIMULATED")
    healthy.press("?")
    expect_tab(healthy, "GPU")


@pytest.mark.parametrize("scenario, sign", [
    ("idle", "^ +1 z{18} "), ("gpu-lost", r"L lost \d"), ("tray-silent", r"~ tray\d\d silent \d")])
def test_quiet_links_look_different(scenario, sign):
    with sim(f"gb200-nvl72:{scenario}") as top:
        top.expect(sign)


@pytest.mark.parametrize("system, gpus, links", [
    ("dgx-b200", 8, 18), ("dgx-h100", 8, 18), ("dgx-a100", 8, 12), ("gh200-quad", 4, 18)])
def test_one_host_fills_the_screen(system, gpus, links):
    with sim(system, size=(80, 36)) as top:
        screen = top.expect(f"TX peak {RATE}")
    rows = re.findall(rf"^ gpu(\d) [◆▁-▇]{{{links}}} +[\d.]+ +[\d.]+ ", screen, re.MULTILINE)
    assert rows == [str(n) for n in range(gpus)]


def test_two_racks_of_one_domain():
    with sim("gb200-nvl36x2") as top:
        assert len(grid(top.expect(f"TX {RATE}"))) == 18


def test_a_large_terminal_shows_more():
    with sim("gb200-nvl72:link-down+gpu-lost", size=(200, 50)) as top:
        top.expect(f" 17 tray17 .*{RATE}", f"TX peak {RATE}  mean {RATE}", "^ Findings ─")
