# SPDX-License-Identifier: GPL-2.0
"""Whatever goes wrong with one NVML query, no fault passes and no healthy host fails.

The report also names what was not read.

The queries are those that the programs are seen to make, so a new one joins by itself. The seed
chooses which combinations run; NVL_SEED changes it, and NVL_MORE_CASES=1 runs many more.
"""
import itertools
import os
import random
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pytest

from harness import devices, nvml, wait_for
from harness.daemon import Daemon, daemons, peers
from harness.nvml_answers import script
from harness.verdict import check

SEED = int(os.environ.get("NVL_SEED", 1))
MORE_CASES = bool(os.environ.get("NVL_MORE_CASES"))
GPU = 1  # the one with the fault
TRAY, HOST = 5, "tray05"

FABRIC = "nvmlDeviceGetGpuFabricInfoV"
LINK_STATE = "nvmlDeviceGetNvLinkState"
REASONS = "nvmlDeviceGetCurrentClocksEventReasons"
EVENT_SET = ["nvmlEventSetCreate", "nvmlEventSetWait_v2"]
PROCESSES = "nvmlDeviceGetComputeRunningProcesses_v3"
# At the start, and then not for a minute or more.
ASKED_ONCE = {"nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceRegisterEvents", EVENT_SET[0], PROCESSES,
              "nvmlDeviceGetVbiosVersion", "nvmlDeviceGetNvLinkInfo"}
CODES = {"fails": nvml.UNKNOWN_ERROR, "refused": nvml.NO_PERMISSION, "empty": nvml.EMPTY,
         "frozen": nvml.HANG, "unsupported": nvml.NOT_SUPPORTED}


def on_link(**members):
    return lambda machine: vars(machine.gpus[GPU].links[7]).update(members)


def on_fabric(**members):
    return lambda machine: vars(machine.gpus[GPU].fabric).update(members)


def slow_gpu(machine):
    for link in machine.gpus[GPU].links:
        link.speed //= 2


def overheat(machine):
    machine.gpus[GPU].throttle = ["sw-thermal"]


# Each fault: how to make it, and the query that shows it.
FAULTS = {
    "gb200": {
        "link down": (on_link(state="down"), 165),
        "link disabled": (on_link(state="disabled"), 165),
        "link slow": (on_link(speed=26562), 164),
        "BER": (on_link(effective_ber=0x308), 220),
        "recoveries": (on_link(counter_rates={"link_recoveries": 1000}), 213),
        "unhealthy": (on_fabric(health_summary=2), FABRIC),
        "needs a reset": (lambda machine: setattr(machine.gpus[GPU], "recovery_action", 1), 230),
        "slowdown": (overheat, REASONS),
        "C2C down": (lambda machine: setattr(machine.gpus[GPU].c2c[2], "state", "down"), 171),
        "Xid": (lambda machine: machine.events.append({"gpu": GPU, "xid": 150}), EVENT_SET[1]),
    },
    "h100": {
        "link down": (on_link(state="down"), 165),
        "not registered": (on_fabric(status=999), FABRIC),
        "new errors": (on_link(counters={"link_recoveries": 500}),
                       "nvmlDeviceGetNvLinkErrorCounter"),
    },
    "a100-hgx": {
        "link down": (on_link(state="down"), LINK_STATE),
        "links slow": (slow_gpu, 90),
        "slowdown": (overheat, REASONS),
    },
}
NEED_A_DAEMON = {"Xid", "new errors"}

UNUSED = {"gb200": [PROCESSES, LINK_STATE, 146], "h100": [PROCESSES, LINK_STATE, 90],
          "a100-hgx": [PROCESSES]}
LOOKS_GOOD = {"frozen": [91, 146, 147, 170, 172],  # these never change
              "empty": ["nvmlDeviceGetNvLinkRemotePciInfo_v2", "nvmlDeviceRegisterEvents",
                        "nvmlGpmSampleGet"]}


class Case(NamedTuple):
    machine: str
    fault: str  # "" for a healthy machine
    query: object  # a field's id or a symbol; None leaves all as they are
    mode: str
    late: bool  # it has answered before, under a daemon; else a check finds it so from the start
    every_gpu: bool = False


def build(name):
    return nvml.tray(TRAY) if name == "gb200" else nvml.machine(name)


def queries_of(folder, name):
    """The fields and functions that a check asks for, and that this machine answers."""
    double = nvml.Double(folder, build(name))
    double.log_calls()
    check("--source", "nvml", "--window", 0.3, env=double.env)
    answers = script(double.machine)["gpus"][GPU]["calls"]
    served = {answer["call"] for answer in answers} | {
        field["field"] for answer in answers for field in answer.get("fields", [])}
    asked = {query for call in double.calls() if call.gpu == GPU
             for query in (call.symbol, *call.fields)}
    return sorted(asked & served, key=str) + EVENT_SET


def spoil(machine, case):
    """The query goes wrong first, so that a frozen field hides the fault that follows."""
    if case.query in EVENT_SET:
        machine.refuse[case.query] = CODES[case.mode]
    elif case.query:
        for gpu in machine.gpus if case.every_gpu else [machine.gpus[GPU]]:
            if case.mode == "frozen" and isinstance(case.query, int):
                nvml.freeze(machine, gpu, case.query)
            else:
                gpu.refuse[case.query] = CODES[case.mode]
    if case.fault:
        FAULTS[case.machine][case.fault][0](machine)


def is_possible(case):
    # A driver that never starts, and a GPU that hangs altogether, have their own tests.
    if case.mode == "frozen" and case.query in (EVENT_SET[0], "nvmlDeviceGetFieldValues"):
        return False
    if case.late:
        return case.query not in ASKED_ONCE
    # "Not supported" from the start excuses a check.
    return case.mode != "unsupported" and case.fault not in NEED_A_DAEMON


def seen_by_daemon(double, daemon, case):
    calls = list(itertools.dropwhile(
        lambda call: case.query and case.query not in (call.symbol, *call.fields),
        (call for call in double.calls() if call.gpu in (GPU, -1))))
    readings = sum(call.symbol == "nvmlDeviceGetMigMode" for call in calls)
    hangs = case.mode == "frozen" and isinstance(case.query, str)
    if hangs and case.query not in EVENT_SET:
        return calls and devices(daemon.snapshot())[GPU]["state"] == "stale"
    return readings >= 4


def report_on(folder, case, other_trays=()):
    machine = build(case.machine)
    if not case.late:
        spoil(machine, case)
        return check("--source", "nvml", "--window", 0.5, env=nvml.Double(folder, machine).env)

    double = nvml.Double(folder, machine)
    with Daemon("--interval", 0.1, "--name", HOST, env=double.env) as daemon:
        wait_for(lambda: daemon.request("/healthz")[0] == 200 and all(
            gpu.get("window_ms", 0) > 400 for gpu in devices(daemon.snapshot())), "first answers")
        spoil(machine, case)
        double.log_calls()
        wait_for(lambda: seen_by_daemon(double, daemon, case), case)
        only = [] if other_trays else ["--node", HOST]
        report = check("--peers", peers([daemon, *other_trays]), *only)
        daemon.kill()
    return report


def may_go_unnamed(case):
    """The answer is not used on this machine, or cannot be told from a good one."""
    return (case.query in UNUSED[case.machine]
            or case.query in LOOKS_GOOD.get(case.mode, [])
            or (case.query, case.mode, case.late) == (EVENT_SET[1], "frozen", False))  # too brief


def mistake(case, report):
    failed = {finding.get("node") for finding in report["findings"]
              if finding["severity"] == "fail"}
    if case.fault and report["verdict"] == "pass":
        return "a fault passed"
    if failed and not case.fault or case.late and failed - {HOST}:
        return "a healthy host failed"
    if not (report["findings"] or report.get("notes") or may_go_unnamed(case)):
        return "nothing was said"
    return ""


def assert_all_hold(folder, cases, other_trays=()):
    with ThreadPoolExecutor(12) as pool:
        reports = list(pool.map(lambda case: report_on(folder, case, other_trays), cases))
    wrong = [f"{mistake(case, report)}: {case}: {report['headline']}"
             for case, report in zip(cases, reports) if mistake(case, report)]
    assert cases and not wrong, "\n".join([f"{len(wrong)} of {len(cases)}, seed {SEED}", *wrong])


def cases_of(name, faults, queries, lates=(False, True)):
    return list(filter(is_possible, itertools.starmap(Case, itertools.product(
        [name], faults, queries, CODES, lates, (False, True)))))


def choose(rng, cases, count):
    return rng.sample(cases, min(len(cases), count * (8 if MORE_CASES else 1)))


@pytest.mark.parametrize("name", FAULTS)
def test_with_every_query_answering_each_fault_fails(tmp_path, name):
    def verdict(fault):
        expected = {"": "pass", "slowdown": "warn"}.get(fault, "fail")
        case = Case(name, fault, None, "", fault in NEED_A_DAEMON)
        wait_for(lambda: report_on(tmp_path, case)["verdict"] == expected, case)

    with ThreadPoolExecutor() as pool:
        list(pool.map(verdict, ["", *FAULTS[name]]))


@pytest.mark.parametrize("name", FAULTS)
def test_no_fault_hides_behind_the_query_that_shows_it(tmp_path, name):
    rng, cases = random.Random(SEED), []
    for fault, (_, query) in FAULTS[name].items():
        cases += [case for case in cases_of(name, [fault], [query], [False]) if not case.every_gpu]
        cases += choose(rng, cases_of(name, [fault], [query], [True]), 1)
    assert_all_hold(tmp_path, cases)


@pytest.mark.parametrize("name", FAULTS)
def test_each_query_in_turn(tmp_path, name):
    rng, cases = random.Random(SEED), []
    queries = queries_of(tmp_path, name)
    for query in queries:
        cases += choose(rng, cases_of(name, [""], [query], [False]), 1)
    cases += choose(rng, cases_of(name, FAULTS[name], queries, [False]), 8)
    cases += choose(rng, cases_of(name, [""], queries, [True]), 4)
    assert_all_hold(tmp_path, cases)


@pytest.mark.parametrize("name, queries", [
    ("h100", ["nvmlGpmSampleGet", "nvmlGpmMetricsGet"]),
    ("a100-hgx", ["nvmlDeviceGetUtilizationRates", "nvmlDeviceGetPcieThroughput"])])
def test_the_queries_of_activity_which_no_check_makes_itself(tmp_path, name, queries):
    rng, cases = random.Random(SEED), []
    for query in queries:
        cases += choose(rng, cases_of(name, ["", "link down"], [query], [True]), 2)
    assert_all_hold(tmp_path, cases)


def test_one_tray_of_a_rack(tmp_path):
    rng = random.Random(SEED)
    cases = choose(rng, cases_of("gb200", [""], queries_of(tmp_path, "gb200"), [True]), 4)
    cases += choose(rng, [case for fault, (_, query) in FAULTS["gb200"].items()
                          for case in cases_of("gb200", [fault], [query], [True])], 8)
    numbers = [n for n in range(18) if n != TRAY]
    doubles = [nvml.Double(tmp_path, nvml.tray(n)) for n in numbers]
    with daemons(17, lambda n: ["--name", f"tray{numbers[n]:02}"],
                 lambda n: doubles[n].env) as rack:
        healthy = Case("gb200", "", None, "", True)
        wait_for(lambda: report_on(tmp_path, healthy, rack)["verdict"] == "pass", "a pass")
        assert_all_hold(tmp_path, cases, rack)
