# SPDX-License-Identifier: GPL-2.0
"""nvltop's Jobs view, its hints, narrowing to a job, and the first screen of one host."""
import copy
import json
import os
import pwd
import re

import pytest

from harness import ROOT, devices, jobs, nvml, run, show, wait_for
from harness.journal import GPU, Tray
from harness.rack import FakePeer, reply
from harness.recorded import write_recording
from harness.tmux import Terminal

GB = 10 ** 9
TABS = "Rack +Tray +GPU +Link +Switches +Links +Findings +Domains +Sensors +Jobs"
SELECTED, RED, YELLOW = 25, 160, 214
RATES = [180, 198, 162, 360, 36, 18, 0, 0]  # of each GPU of the made-up host, in GB/s


def watch(*args, **options):
    return Terminal("nvltop", "--config", os.devnull, "--interval", 0.2, *args, **options)


def serving(snapshot):
    return FakePeer(lambda: reply(json.dumps(snapshot).encode()))


def cursor(top):
    rows = ("".join(cell.text for cell in row if cell.back == SELECTED) for row in top.cells()[2:])
    return next(filter(None, rows), "")


def expect_cursor(top, pattern):
    wait_for(lambda: re.search(pattern, cursor(top)), f"the cursor on {pattern}")


def process(pid, user, job=None, name="python", **more):
    return {"pid": pid, "name": name, "memory_bytes": 70 * GB, "user": user, **more,
            **({"job": job} if job else {})}


def slurm(number):
    return {"kind": "slurm", "id": str(number)}


def give(gpu, *processes):
    gpu.update(processes=list(processes), process_count=len(processes))


@pytest.fixture(scope="module")
def host():
    """Job 4711 on four GPUs, a pod and a user on one each, an idle GPU, and one with no list."""
    snapshot = show("--sim", "dgx-h100")
    gpus = devices(snapshot)[:8]
    for n, (gpu, rate) in enumerate(zip(gpus, RATES)):
        gpu.update(busy_ratio=(n + 1) / 10, pcie_tx_bytes_per_sec=n * GB, pcie_rx_bytes_per_sec=0)
        for port in gpu["ports"]:
            for rates in port, port["recent"]:
                rates.update(tx_bytes_per_sec=rate * GB // 18, rx_bytes_per_sec=rate * GB // 36)
    for rank, gpu in enumerate(gpus[:4]):
        give(gpu, process(9000 + rank, "alice", slurm(4711), "train.py", rank=rank))
    give(gpus[4], process(9104, "bob", {"kind": "pod", "id": "ab12", "name": "team/worker-0"}))
    give(gpus[5], process(9105, "carol", name="download.py"))
    give(gpus[6])
    del gpus[7]["processes"], gpus[7]["process_count"], gpus[7]["busy_ratio"]
    own, shared = snapshot["nodes"][0]["adapters"][:2]
    own.update(gpus=["gpu4"], tx_bytes_per_sec=7 * GB, rx_bytes_per_sec=GB)
    shared.update(gpus=["gpu0", "gpu1"], tx_bytes_per_sec=GB, rx_bytes_per_sec=10 * GB)
    snapshot["nodes"][0]["adapters"] = [own, shared]
    return snapshot


@pytest.fixture
def top(host):
    with serving(host) as peer, watch("--peers", peer.address) as terminal:
        terminal.expect("8/8 GPUs")
        terminal.type("0")
        terminal.expect("3 jobs")
        yield terminal
        terminal.quit()


@pytest.fixture(scope="module")
def rack():
    """Job 4711 on trays 0 to 5, but for one GPU in each; job 4712 on the rest."""
    snapshot = show("--sim", "gb200-nvl72")
    for tray, node in enumerate(snapshot["nodes"]):
        for gpu in node["devices"]:
            if gpu["type"] == "gpu":
                ours = tray < 6 and gpu["name"] != "gpu2"
                give(gpu, process(1, "alice", slurm(4711)) if ours else
                     process(2, "bob", slurm(4712)))
    return snapshot


def gpu_of(snapshot, tray, name):
    return next(each for each in snapshot["nodes"][tray]["devices"] if each["name"] == name)


def order(top, first):
    """Of job 4711's GPUs, once this one leads."""
    screen = top.expect(f"^ - 4711 .*\n   host00 gpu{first} ")
    return "".join(re.findall("^   host00 gpu([0-3]) ", screen, re.MULTILINE))


def test_jobs_and_their_gpus_have_their_figures(top):
    top.expect(r"^ - 4711 +alice +4 +900 +- +>=10\* +6\.0 +25% +\+90% +[▁-▇]+",
               r"^   host00 gpu0 +rank 0 +180 +- +5\.0\* +0 +10% +-5% +[▁-▇]+",
               r"^   host00 gpu3 +rank 3 +360 +- +- +3\.0 +40% +\+90% ",
               r"^ - team/worker-0 +bob +1 +36\.0 +- +7\.0  +4\.0 +50% +- ",
               r"^ - carol@host00 +1 +18\.0 ", r"\* even share of an adapter",
               r"^ - no process +1 +0 .*\n   host00 gpu6 ",
               r"^ - processes not known +1 .*\n   host00 gpu7 +0 +- +- +7\.0 +- ",
               "job 4711 of alice: 4 GPUs on 1 host", r"NVLink 900 GB/s \(50%\)",
               r"min 162 +median 189 +max 360 GB/s +max/mean 1\.60")


def test_sorting_by_key_and_by_mouse(top):
    assert order(top, 0) == "0123"
    top.type("s")
    assert order(top, 2) == "2013"
    top.type("r")
    assert order(top, 3) == "3102"
    titles = top.screen().splitlines()[3]
    top.click(titles.index("busy"), 3)
    top.expect("↓busy", r"^ - carol@.*\n.*\n - team/.*\n.*\n - 4711 .*\n   host00 gpu3.*\n.*gpu2")
    top.click(titles.index("busy"), 3)
    assert order(top, 0) == "0123"
    for title in "diff", "NVLink", "C2C", "net", "PCIe", "busy", "trend", "user", "GPUs", "job":
        if title == "diff":
            top.click(titles.index("job"), 3)
        top.type("s")
        top.expect(f"[↑↓]{title}|{title}[↑↓]")


def test_folding_and_opening(top):
    top.press("Enter")
    top.expect(r"^ \+ 4711 .*\n - carol")
    top.type("ljj")
    expect_cursor(top, "host00 gpu1")
    top.expect(r"host00 gpu1 .*PID 9001 +train\.py")
    top.press("Enter")
    top.expect("^ host00 gpu1 .*H100", without="3 jobs")
    top.press("Escape")
    expect_cursor(top, "host00 gpu1")
    top.type("h")
    expect_cursor(top, r"\+ 4711")
    top.type("vv")
    top.expect(r"^ \+ 4711 .*\n \+ carol.*\n \+ team.*\n \+ no process", without="^   host00")


def test_find_a_job_user_process_or_pid(top):
    top.type("v")
    for query, row, count in [("worker", "team/worker-0", 1), ("alice", r"\+ 4711", 1),
                              ("9002", "host00 gpu2", 1), ("TRAIN", "host00 gpu0", 4),
                              ("4711 gpu3", "host00 gpu3", 1)]:
        top.type(f"/{query}\r")
        top.expect(f"Match 1 of {count};", without="Find:")
        expect_cursor(top, row)
    top.type("/900\r")
    top.expect('Nothing matches "900"')
    top.type("1/bob\r")
    top.expect("◆ host00 gpu4 ", "Match 1 of 1;")
    top.type("3/9105\r")
    top.expect("^ host00 gpu5 .*H100")
    top.type("6/4711\r")
    top.expect('72 of 144 links match "4711"')
    top.type("/down\r")
    top.expect('0 of 144 links match "down"')


def test_no_process_list_is_not_zero_jobs(host):
    snapshot = copy.deepcopy(host)
    for gpu in devices(snapshot)[:7]:
        del gpu["processes"], gpu["process_count"]
    with serving(snapshot) as peer, watch("--peers", peer.address) as top:
        top.expect("The processes of 8 of 8 GPUs are not known")
        top.type("0")
        top.expect("^ Jobs not known", "processes not known +8 ")
        top.quit()


def test_the_heading_of_a_long_job_stays_in_view():
    with watch("--sim", "gb200-nvl72") as top:
        top.expect(TABS + " +SIMULATED")
        top.type("0G")
        top.expect(r"^ - 4711 +user1 +72 .*\n   tray1\d ", "tray17 gpu3 +rank 71", "^ [▁-█]{72}$")
        top.click(5, 4)
        expect_cursor(top, "- 4711")
        top.resize(200, 50)
        top.expect("rank +PID +NVLink +load +TX +RX .* SM +tensor +mem BW +MHz +throttling",
                   "NVLink.* TX peak")
        top.quit()


def test_a_sum_that_lacks_a_gpu_is_a_lower_bound(host):
    snapshot = copy.deepcopy(host)
    del devices(snapshot)[3]["ports"][0]["tx_bytes_per_sec"]
    with serving(snapshot) as peer, watch("--peers", peer.address) as top:
        top.expect("8/8 GPUs")
        top.type("0")
        top.expect("^ - 4711 +alice +4 +>=540 ", "gpu3 +rank 3 +- ", "NVLink >=540 GB/s")


def test_a_recording_of_release_0_1_has_no_count_of_jobs():
    with watch("--replay", ROOT / "tests/compat/0.1/simulated.nvlrec") as top:
        top.expect("4/4 GPUs")
        top.type("0")
        top.expect("^ Jobs not known", "tray14, in no known job")


def test_ten_tabs_fit_while_paused():
    with watch("--sim", "dgx-h100") as top:
        top.expect("8/8 GPUs")
        top.type("p")
        top.expect(TABS + " +SIMULATED", r"PASS .* PAUSED \d+ s$")
        top.resize(120, 24)
        top.expect(TABS + r" .*PAUSED \d+ s +SIMULATED")


def test_ten_tabs_fit_beside_both_labels(host, tmp_path):
    recording = write_recording(tmp_path / "host.nvlrec", ((n, host) for n in range(0, 600, 20)))
    with watch("--replay", recording) as top:
        tabs = top.expect(f"^{TABS} REPLAY SIMULATED$").splitlines()[0]
        top.click(tabs.index("Jobs"), 0)
        top.expect("3 jobs", f"^{TABS} REPLAY SIMULATED$")
        top.type("p")
        top.expect("PAUSED", f"^{TABS} REPLAY SIMULATED$")
        top.quit()


def test_silent_trays_are_shown_as_silent(rack):
    snapshot = copy.deepcopy(rack)
    for gpu in snapshot["nodes"][2]["devices"]:
        gpu.update(state="stale", age_ms=42000)
    snapshot["nodes"][2].update(state="down", age_ms=42000, reason="timed out")
    snapshot["nodes"][17] = {"name": "tray17", "state": "down", "reason": "refused"}
    with serving(snapshot) as peer, watch("--peers", peer.address, size=(80, 40)) as top:
        top.expect("64/72 GPUs")
        top.type("0")
        top.expect("4711 +alice +15/18 ", r"tray02 gpu0 +silent \d+ s +timed out",
                   r"no data +- +tray17")
        top.type("Glj")
        expect_cursor(top, "tray17")
        top.expect("^   tray17 +silent +refused")
        top.quit()
    with serving(snapshot) as peer, watch("--peers", peer.address, "--job", 4711) as top:
        top.expect("only job 4711 .*15/18 GPUs", "UNKNOWN|FAIL")
        top.type("0G")
        top.expect(r"may belong here.*(\n.*)?tray02")
        top.quit()


@pytest.mark.parametrize("options, env", [((), {}), (("--ascii",), {"NO_COLOR": "1"})])
def test_long_and_wide_names_keep_the_columns(host, options, env):
    snapshot = copy.deepcopy(host)
    for n, gpu in enumerate(devices(snapshot)[:2]):
        pod = {"kind": "pod", "id": str(n), "name": f"研究/\x1b[2J%n{'模型' * 30}-{n}"}
        give(gpu, process(n + 1, "ユーザー" * 9, pod, "学習" * 40))
    with serving(snapshot) as peer, watch("--peers", peer.address, *options, env=env) as top:
        first = top.expect(r"^ gpu1 +2 .+ […<]\S+-1 +- +70\.0 GB ")
        top.type("0")
        screen = top.expect(r"^ . […<]\S+-0 .* 1 +180 ", r"^ . […<]\S+-1 .* 1 +198 ")
        if options:
            assert (first + screen).isascii()
            assert not any(cell.fore or cell.back for row in top.cells() for cell in row)
        top.quit()


def test_a_hint_is_shown_apart_from_findings():
    with watch("--sim", "gb200-nvl72:network-bound") as top:
        top.expect("^ PASS +hint: job 4711: 18 trays share a clique")
        assert not any(cell.back in (RED, YELLOW) for row in top.cells() for cell in row)
        top.type("7")
        top.expect("^  hint +job 4711 +18 trays", "why: .*NCCL_MNNVL_ENABLE", "not a fault",
                   "^ PASS")
        top.press("Enter")
        top.expect(r"^ - 4711 +hint user1 +72 +0 +\S+ +\d{3,}\*", "why: ")
        top.quit()


def test_a_brief_watch_does_not_advise_nvltops_own_window():
    snapshot = show("--sim", "gb200-nvl72:c2c-bound")
    for gpu in devices(snapshot):
        gpu["window_ms"] = 1000
    with serving(snapshot) as peer, watch("--peers", peer.address, size=(120, 40)) as top:
        top.expect("hint: ")
        top.type("7")
        top.expect("rests on 1 s; nvlctl check --window 10 ")


def test_one_key_names_the_straggler_and_why():
    with watch("--sim", "gb200-nvl72:gpu-hot") as top:
        hot = re.search(r"WARN +(tray\d+ gpu\d)", top.expect("WARN +tray"))[1]
        top.type("0")
        top.expect(f"hint: +{hot} lags", f"why: +{hot} is in a thermal slowdown")
        expect_cursor(top, rf"{hot} +lags .* -4\d% ")
        top.quit()


def test_a_job_narrows_every_view(rack):
    snapshot = copy.deepcopy(rack)
    gpu_of(snapshot, 9, "gpu1")["ports"][5]["state"] = "down"
    gpu_of(snapshot, 1, "gpu2")["ports"][5]["state"] = "down"
    with serving(snapshot) as peer, watch("--peers", peer.address, "--job", 4711) as top:
        for key, text in [("1", r"^  5 "), ("2", "gpu3 .* module"), ("3", "^ tray00 gpu1"),
                          ("5", "switch0.* 18/18"), ("6", "worst first"),
                          ("8", "PASS .* 6/6 +18/18"), ("0", "1 job ")]:
            top.type(key)
            top.expect(text, "only job 4711 +18/18 GPUs +324/324 links", "^ PASS",
                       without="missing|module 4|tray0[6-9]|4712|FAIL|tray0. gpu2")
        top.type("7")
        top.expect("^  checks", without="nvlink5")
        gpu_of(snapshot, 4, "gpu0")["ports"][3]["state"] = "down"
        top.expect("^ FAIL +tray04 gpu0 nvlink3 down", "323/324 links", without="more")
        top.quit()


def test_a_few_gpus_are_still_compared_with_their_whole_job(host):
    with serving(host) as peer, watch("--peers", peer.address, "--gpus", "3,6") as top:
        top.expect("only GPUs 3,6 .*2/2 GPUs", r"^ gpu3 .*\n gpu6 ", without="gpu0|missing")
        top.type("0")
        top.expect(r"host00 gpu3 .* \+90% ", "1 of its 4 GPUs", "no process", without="carol")
        top.quit()


@pytest.mark.parametrize("system, gpus, switch", [("gb200-nvl72", "tray03/gpu1", 0),
                                                  ("gb200-nvl36x2", "rack01-tray03", 18)])
def test_a_few_gpus_keep_their_system_and_their_switches(system, gpus, switch):
    with watch("--sim", system, "--gpus", gpus, size=(200, 50)) as top:
        top.expect(f"only GPUs? {gpus} +GB200 NVL")
        top.type("3")
        top.expect(rf"^ +0 up .* switch{switch}\*")


def test_narrowing_follows_a_job_that_starts_and_ends(tmp_path):
    double, site = nvml.Double(tmp_path, "h100"), jobs.Host(tmp_path)
    site.end(double, range(8))
    site.run(double, [0], jobs.slurm(7), user=os.getuid() + 1)
    with Terminal("nvltop", "--source", "nvml", "--interval", 0.2, "--mine",
                  env={**double.env, **site.env}) as top:
        waiting = f"only user {pwd.getpwuid(os.getuid()).pw_name}", "Waiting: ", "UNKNOWN"
        top.expect(*waiting, without="gpu0")
        top.type("2345678901\rjlwfs")
        top.type("1")
        pids = site.run(double, [2, 3], jobs.slurm(8), user=os.getuid())
        top.expect("2/2 GPUs", rf"^ gpu3 +{pids[1]} +\S+ +8 +1 ", without="gpu0|Waiting")
        top.type("0j")
        expect_cursor(top, "gpu2")
        site.end(double, [2, 3])
        top.expect(*waiting, without="gpu2")
        top.quit()


def test_a_replay_plots_only_the_job(host, tmp_path):
    recording = write_recording(tmp_path / "host.nvlrec", ((n, host) for n in range(200)))
    with watch("--replay", recording, "--job", "team/worker-0") as top:
        top.expect("only job team/worker-0", "^ host00 gpu4 ")
        top.type("p{]1")
        # Samples that lie ahead are read in the background, and never played.
        top.expect(r"TX peak 36\.0 GB/s +mean 36\.0 GB/s", r"─ \+\d+ s")
        top.quit()


def test_incidents_on_other_gpus_are_left_out(tmp_path):
    with Tray(tmp_path) as tray:
        tray.set_link("down")
        for gpu, text in [(GPU, "1 among the findings"), (GPU ^ 1, "1 on other GPUs")]:
            with watch(*tray.source, "--gpus", gpu) as top:
                top.expect(f"only GPUs? {gpu}")
                wait_for(lambda: json.loads(run("nvlctl", "incidents", "--json", *tray.source,
                                                status=None).stdout)["incidents"], "the incident")
                top.type("7")
                top.expect(f"1 incident in 7 days, {text}", without="^  incident")
                top.quit()


def test_an_incident_is_listed_for_the_job_that_it_ended(host, tmp_path):
    def frames():
        snapshot = copy.deepcopy(host)
        gpus = devices(snapshot)
        for second in range(60):
            gpus[3]["ports"][7]["state"] = "down" if 15 <= second < 20 else "up"
            for gpu in gpus[:4] if second == 20 else []:
                give(gpu)
            yield second, snapshot
    recording = write_recording(tmp_path / "host.nvlrec", frames())
    for job, text, without in [(4711, "^  incident .*gpu3 nvlink7", "other GPUs"),
                               ("team/worker-0", "1 on other GPUs", "^  incident")]:
        with watch("--replay", recording, "--at", "end", "--job", job) as top:
            top.expect(f"only job {job}")
            top.type("7")
            top.expect("1 incident in the recording", text, without=without)


def test_once_is_narrowed_and_has_hints():
    once = "nvltop", "--once", "--config", os.devnull, "--sim", "gb200-nvl72:network-bound"
    text = run(*once, "--window", 1, "--gpus", "tray03").stdout
    assert "tray03" in text and "tray04" not in text and "share a clique" in text
    assert "job 99" in run(*once, "--window", 1, "--job", 99, status=1).stderr
    assert "--gpus" in run(*once, "--window", 1, "--gpus", "tray77", status=2).stderr


def test_a_job_that_is_not_there_is_still_labelled_as_simulated():
    with watch("--sim", "dgx-h100", "--job", 99) as top:
        top.expect("SIMULATED", "only job 99", r"Waiting: job 99 .*\n.*4711", "^ UNKNOWN")
        top.quit()


def test_a_gpu_that_does_not_exist_is_a_wrong_option():
    with watch("--sim", "dgx-h100", "--gpus", 8) as top:
        assert top.wait() == 2
        assert "gpu8" in top.screen()


def test_one_host_shows_use_and_processes_beside_its_links(tmp_path):
    double, site = nvml.Double(tmp_path, "h100"), jobs.Host(tmp_path)
    site.end(double, range(8))
    pids = site.run(double, range(8), jobs.slurm(4711), user="alice", name="train.py")
    with double.edit():
        double.gpus[5].busy, double.gpus[5].throttle = 0.37, ["hw-slowdown", "hw-thermal"]
    with Terminal("nvltop", "--source", "nvml", "--interval", 0.2,
                  env={**double.env, **site.env}) as top:
        top.expect(r"^ gpu5 \S{18} +[\d.]+ +[\d.]+ +37% +\d+/86 +\d+ W +\d+°C hw-thermal",
                   *(rf"^ gpu{n} +{pid} +alice +4711 +{n} +8\.59 GB train\.py"
                     for n, pid in enumerate(pids)))
        last = site.run(double, range(8), jobs.LOGIN, user="bob")[-1]
        top.expect(r"\d+ of 16", without=str(last))
        top.type("G")
        top.expect(rf"^ gpu7 +{last} +bob +- ")
        top.resize(200, 50)
        top.expect(r"^ gpu4 (\S+ ){18} ", "^ gpu5 .* 37% .* MHz hw-thermal", "TX peak",
                   without=r"\d+ of 16")
        top.quit()
