# SPDX-License-Identifier: GPL-2.0
"""How nvltop shows traffic: loads, plots, totals, differences and adapters, from exact values."""
import json
import re

import pytest

from harness import adapters, devices, nvml, show
from harness.recorded import clock, write_recording
from harness.tmux import Terminal

LINK = 50e9  # the capacity of one
STANDING, HANGING = " ⣀⣤⣶⣿", " ⠉⠛⠿⣿"


def links(gpu, kind="nvlink"):
    return [port for port in gpu["ports"] if port["kind"] == kind]


def set_rates(ports, tx, rx=None):
    for port in ports:
        port.update(tx_bytes_per_sec=int(tx), rx_bytes_per_sec=int(tx if rx is None else rx),
                    recent={"errors_counted": True}, counters={})


def gpu_at(snapshot, tray, module):
    return next(gpu for gpu in devices(snapshot)
                if (gpu["tray"], gpu["module_id"]) == (tray, module))


@pytest.fixture(scope="module")
def simulated_rack():
    snapshot = show("--sim", "gb200-nvl72")
    for gpu in devices(snapshot):
        set_rates(links(gpu), 20e9)
    return json.dumps(snapshot)


@pytest.fixture
def rack(simulated_rack):
    """One job, with 20 GB/s on every link."""
    return json.loads(simulated_rack)


@pytest.fixture
def view(tmp_path):
    def terminal(snapshot, *args, **options):
        path = tmp_path / "snapshot.json"
        path.write_text(json.dumps(snapshot))
        return Terminal("nvltop", "--replay", path, *args, **options)
    return terminal


def block(rows, tray, module):
    """A GPU's cells in the Rack view at 80x24."""
    return rows[3 + tray][4 + 19 * (module - 1):][:18]


@pytest.mark.parametrize("args, env, heights", [
    ([], {}, "▁▂▃▄▅▆▇"), ([], {"TERM": "screen"}, "▁▂▃▄▅▆▇"), (["--no-color"], {}, "▁▂▃▄▅▆▇"),
    (["--ascii", "--no-color"], {}, ".:;=+*#")])
def test_light_and_heavy_loads_all_look_different(rack, view, args, env, heights):
    percents = [0.2, 1, 2, 4, 5, 8, 10, 14, 25, 40, 50, 70, 75, 100]
    for port, percent in zip(links(gpu_at(rack, 3, 2)), percents):
        set_rates([port], LINK * percent / 100)
    with view(rack, *args, env=env) as top:
        top.expect("cells: TX", "quit")
        cells = block(top.cells(), 3, 2)[:len(percents)]
        assert "".join(cell.text for cell in cells) == "".join(2 * each for each in heights)
        assert len(set(cells)) == len(percents)
        top.type("?")
        top.expect(" +".join(re.escape(2 * each) for each in heights),
                   ">0% +2% +5% +10% +25% +50% +75%", "height, then shade")


def test_bars_tell_light_loads_apart(rack, view):
    for port, percent in zip(links(gpu_at(rack, 0, 1)), [0, 1, 2, 5, 14, 40, 100]):
        set_rates([port], LINK * percent / 100)
    with view(rack) as top:
        top.expect("cells: TX")
        top.type("3")
        bars = re.findall(r"^ +[0-6] up +[\d.]+ (\S+) ", top.expect("^ +6 up"), re.MULTILINE)
    assert bars == ["·····", "▁····", "▂····", "▃····", "▄····", "■■···", "■■■■■"]


def mirrored(screen, title, count):
    """The last columns of a plot that ends at the right, in quarters: up, then down; and rows."""
    rows = screen.splitlines()
    top = next(n for n, row in enumerate(rows) if title in row)
    zero = next(n for n in range(top, len(rows)) if " 0 ──" in rows[n])
    right, height = rows[zero].rindex("─") + 1, zero - top - 1
    assert "RX peak" in rows[zero + height + 1]

    def quarters(lines, steps):
        columns = zip(*(line.ljust(right)[right - count:right] for line in lines))
        return [sum(max(steps.find(cell), 0) for cell in column) for column in columns]
    return (quarters(rows[top + 1:zero], STANDING),
            quarters(rows[zero + 1:zero + 1 + height], HANGING), height)


def replay_of_one_tray(rack, tmp_path, change):
    """Four samples, with change(tray, n) applied before each."""
    rack["nodes"], rack["whole_domains"] = rack["nodes"][:1], False

    def frames():
        for second in range(4):
            change(rack, second)
            yield second, rack
    path = write_recording(tmp_path / "tray.nvlrec", frames())
    return Terminal("nvltop", "--replay", path, "--at", "end", size=(200, 50))


@pytest.mark.parametrize("peak, scale, mark", [
    (4e6, "4.00 MB/s", "↑"), (1.5e9, "1.50 GB/s", "↑"), (LINK, "50.0 GB/s", "┈")])
def test_a_plot_fits_its_data_and_mirrors_rx(rack, tmp_path, peak, scale, mark):
    def change(tray, n):
        set_rates(links(gpu_at(tray, 0, 1))[:1], peak * [1, 0.5, 0, 0.25][n], peak * n / 4)

    with replay_of_one_tray(rack, tmp_path, change) as top:
        top.expect(f"{clock(3)} end")
        top.type("4")
        screen = top.expect(f"TX peak {scale} .* {mark} capacity 50.0 GB/s", "last 3 s")
    tx, rx, rows = mirrored(screen, "TX peak", 4)
    assert (tx, rx) == ([4 * rows, 2 * rows, 0, rows], [0, rows, 2 * rows, 3 * rows])
    assert len(re.findall(f"^ {scale}( |$)", screen, re.MULTILINE)) == 2
    assert ("⠁" * 60 in screen and "⡀" * 60 in screen) == (mark == "┈")


def test_the_plots_of_a_tray_share_one_scale(rack, view):
    set_rates(links(gpu_at(rack, 0, 2)), 5e9)
    with view(rack, size=(200, 50)) as top:
        top.expect("cells: TX")
        top.type("2")
        top.expect("TX peak 360 GB/s .* TX peak 90.0 GB/s ", r"^ 400G( +[⣀⣤⣶⣿]? +400G){3}")


@pytest.mark.parametrize("counted_by", ["gpu", "cpu"])
def test_c2c_has_a_share_and_a_plot(rack, tmp_path, counted_by):
    def change(tray, n):
        gpu = gpu_at(tray, 0, 1)
        for port in links(gpu, "c2c"):
            set_rates([port], 10e9, 10e9 * (n + 1))
            port["capacity_bytes_per_sec"] = 50_000_000_000
            if counted_by == "cpu":
                del port["tx_bytes_per_sec"], port["rx_bytes_per_sec"]
        if counted_by == "cpu":
            set_rates([port for cpu in devices(tray, "cpu") for port in cpu["ports"]
                       if port["peer"]["name"] == gpu["name"]], 50e9 * (n + 1), 50e9)

    with replay_of_one_tray(rack, tmp_path, change) as top:
        top.expect(f"{clock(3)} end")
        top.type("3")
        screen = top.expect(r"^ C2C +TX 50.0 GB/s \S+ +RX  200 GB/s \S+ +80%",
                            "C2C TX peak 50.0 GB/s .* ↑ capacity 250 GB/s",
                            "RX peak 200 GB/s  mean 125 GB/s")
        tx, rx, rows = mirrored(screen, "C2C TX peak", 4)
        assert (tx, rx) == ([rows] * 4, [rows, 2 * rows, 3 * rows, 4 * rows])
        top.type("2")
        top.expect("↓ 200 GB/s +80%", "↑ 50.0 GB/s +20%")


def test_the_gpu_view_gives_totals_activity_and_owners_at_80x24(rack, view):
    gpu = gpu_at(rack, 0, 1)
    set_rates(links(gpu), 10e9, 25e9)
    gpu.update(busy_ratio=0.97, sm_ratio=0.81, tensor_ratio=0, memory_bandwidth_ratio=0.4,
               sm_clock_hertz=1_965_000_000, throttle_reasons=["power-cap"],
               pcie_tx_bytes_per_sec=3_000_000, pcie_rx_bytes_per_sec=7_000_000_000)
    gpu["processes"][0].update(user="ann\x1b[2J", rank=12, job={"kind": "slurm", "id": "815"})
    for adapter in rack["nodes"][0]["adapters"]:
        adapter.update(tx_bytes_per_sec=5_000_000_000, rx_bytes_per_sec=20_000_000_000)
    with view(rack) as top:
        top.expect("cells: TX")
        top.type("3")
        top.expect("busy 97% +SM 81% +tensor 0% +memory bandwidth 40% +SM clock 1965 MHz",
                   "throttling power-cap", r"^ NVLink +TX  180 GB/s \S+ RX  450 GB/s \S+ +50%",
                   r"^ network\* TX 5.00 GB/s \S+ RX 20.0 GB/s \S+ +40%",
                   "^ PCIe +TX 3.00 MB/s +RX 7.00 GB/s +- ", "NVLink +0 s ↑ cap 900G",
                   "C2C +0 s ↑ cap 224G", r"python3 +user ann\?\[2J +job 815 +rank 12 ")


def test_what_is_unknown_of_a_gpu_is_not_zero(rack, view):
    gpu = gpu_at(rack, 0, 1)
    for key in [key for key in gpu if re.search("ratio|sm_clock|throttle|pcie", key)]:
        del gpu[key]
    for key in "user", "job", "rank":
        del gpu["processes"][0][key]
    del rack["nodes"][0]["adapters"]
    with view(rack) as top:
        top.expect("cells: TX")
        top.type("3")
        top.expect("busy - +SM - +tensor - +memory bandwidth - +SM clock -", "throttling -",
                   "^ network +TX +- +RX +- +- ", "^ PCIe +TX +- +RX +- +- ",
                   "user - +job - +rank - ")


def marks(top):
    """{(tray, module): its cells}, in capitals where highlighted, for GPUs that have any mark."""
    top.expect("cells: TX")
    top.type("mmmm")
    top.expect("cells: difference")
    rows = top.cells()
    blocks = {(tray, module): "".join({"^": "A", "v": "V"}[cell.text] if cell.back else cell.text
                                      for cell in block(rows, tray, module))
              for tray in range(18) for module in range(1, 5)}
    return {place: cells for place, cells in blocks.items() if cells.strip("·◆")}


@pytest.mark.parametrize("peers", ["job", "domain"])
def test_difference_marks_hot_and_slow_gpus_and_links(rack, view, peers):
    for gpu in devices(rack) if peers == "domain" else []:
        del gpu["processes"][0]["job"]
    for module in range(1, 5):  # a whole tray, which its own median would hide
        set_rates(links(gpu_at(rack, 9, module)), 18e9)
    set_rates(links(gpu_at(rack, 0, 1)), 30e9)
    set_rates(links(gpu_at(rack, 2, 3)), 40e9)
    set_rates(links(gpu_at(rack, 2, 3))[4:5], 22e9)
    set_rates(links(gpu_at(rack, 5, 2)), 0)
    set_rates(links(gpu_at(rack, 7, 4))[17:], 23e9)
    with view(rack) as top:
        assert marks(top) == {(0, 1): "◆" + "A" * 17, (2, 3): "AAAAV" + "A" * 13, (5, 2): "V" * 18,
                              (7, 4): "·" * 17 + "^",
                              **{(9, module): "v" * 18 for module in range(1, 5)}}
        top.expect(rf"nvlink0 up  \+0%, GPU \+50% in {peers}")


def test_difference_compares_a_gpu_only_with_its_own_job(rack, view):
    for gpu in devices(rack):
        if gpu["tray"] >= 14:
            gpu["processes"][0]["job"]["id"] = "99"
            set_rates(links(gpu), 0)
    set_rates(links(gpu_at(rack, 15, 1)), 20e9)
    with view(rack) as top:
        assert marks(top) == {(15, 1): "A" * 18}


def test_a_narrowed_gpu_in_no_job_is_compared_with_its_whole_partition(rack, view):
    for gpu in devices(rack):
        del gpu["processes"][0]["job"]
        set_rates(links(gpu), 10e9 if gpu["tray"] == 9 else 20e9)
    with view(rack, "--gpus", "tray09") as top:
        top.expect("cells: TX")
        top.type("mmmm")
        top.expect("GPU -50% in domain", "^ gpu2 v{18} ")


def test_columns_give_names_modules_and_link_numbers(rack, view):
    names = [gpu_at(rack, 0, module)["name"] for module in range(1, 5)]
    links(gpu_at(rack, 4, 3))[12]["state"] = "down"
    with view(rack) as top:
        rows = top.expect(" +".join(f"{name} m{n + 1} +9  12 15" for n, name in enumerate(names)),
                          "^ 17 ").splitlines()
        assert rows[2][rows[3 + 4].index("X"):].startswith("12 ")
        top.resize(80, 26)
        rows = top.expect(" +".join(f"{name} module {n + 1}" for n, name in enumerate(names)),
                          "^ +(0  3  6  9  12 15 *){4}$", "^ 17 ").splitlines()
        assert rows[3][rows[4 + 4].index("X"):].startswith("12 ")


def test_a_column_has_no_name_where_the_trays_disagree(rack, view):
    first, second = gpu_at(rack, 6, 1), gpu_at(rack, 6, 2)
    first["module_id"], second["module_id"] = 2, 1
    with view(rack) as top:
        top.expect(rf"gpu\? m1 .* gpu\? m2 .* {gpu_at(rack, 6, 3)['name']} m3 ")
        top.type("jjjjjj")
        top.expect(f"◆ tray06 {second['name']} nvlink0")


def test_a_domain_gives_its_worst_finding_at_any_width():
    with Terminal("nvltop", "--sim", "dgx-b200:link-down", "--sim-racks", 3) as top:
        finding = re.search(r"FAIL  (\S+ gpu\d nvlink\d+ down)",
                            top.expect("3 domains", r"FAIL  \S+ gpu", without="UNKNOWN"))[1]
        screen = top.expect(rf"^  FAIL .* 143/144 .*\n +└ {finding} \(Xid.*\n  PASS .*\n  PASS ")
        top.press("Down", "Enter")
        top.expect("◆ " + re.search(r"^  PASS +(\S+)", screen, re.MULTILINE)[1])
        top.resize(200, 50)
        top.type("8")
        top.expect(rf"^  FAIL .* 143/144 .* {finding}", without="└")


def test_adapters_stand_under_the_gpus_that_they_serve(rack, view):
    names = [gpu_at(rack, 0, module)["name"] for module in range(1, 5)]
    rates = {"tx_bytes_per_sec": 41_200_000_000, "rx_bytes_per_sec": 3_000_000_000}
    rack["nodes"][0]["adapters"] = [
        {"name": "rdma_vf_rail3", "port": 1, "state": "up", "gpus": names[1:2], **rates,
         "counters": {"symbol_errors": 2, "rx_errors": 5, "tx_bytes": 900}},
        {"name": "pair", "port": 2, "state": "down", "gpus": names[2:]},
        {"name": "spare", "port": 1, "state": "up", "socket": 1, **rates,
         "capacity_bytes_per_sec": 100_000_000_000, "counters": {"rx_errors": 0}}]
    with view(rack, size=(80, 27)) as top:
        top.expect("cells: TX")
        top.type("2")
        top.expect("^ {20}└…vf_rail3 up 7 err┘└pair/2 down TX - RX - GB/s +- err┘$",
                   "^ {21}TX 41.2 RX 3.0 GB/s$",
                   "^ socket 1 no GPU +spare up TX 41.2 GB/s  RX 3.00 GB/s  41% +0 err")


def test_an_adapter_in_sysfs_reaches_the_tray_view(tmp_path):
    double = nvml.Double(tmp_path, nvml.tray(0))
    net = adapters.beside(tmp_path, double)
    with Terminal("nvltop", "--source", "nvml", "--interval", 0.2,
                  env={**double.env, **net.env}) as top:
        top.expect("GPUs")
        top.type("2")
        top.expect(r"(└mlx5_\d up +0 err┘){4}", "(TX 0 RX 0 GB/s 0% *){4}")
        net.write("mlx5_2", "state", "1: DOWN")
        top.expect("└mlx5_2 down", "└mlx5_3 up")
        top.quit()
