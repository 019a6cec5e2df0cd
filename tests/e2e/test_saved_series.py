# SPDX-License-Identifier: GPL-2.0
"""Two saved outputs of one host: error growth, rates and nvlctl diff."""
import json
from datetime import timedelta

import pytest

from harness import devices, nvml, ports, run, show, smi
from harness.bug_report import WHEN, report
from harness.verdict import explain, only_finding, place

LINK = ("gpu1", "nvlink9")


def machine(**rates):
    made = nvml.tray(0)
    made.gpus[1].links[9].counters = {"symbol_errors": 5000}
    made.gpus[1].links[9].counter_rates = rates
    return made


def date(seconds):
    return f"{WHEN + timedelta(seconds=seconds):%a %b %e %T UTC %Y}\n"


def output(made, seconds, dated=True):
    return ((date(seconds) if dated else "") + smi.nvlink_status(made)
            + smi.nvlink_errors(made, seconds) + smi.nvlink_throughput(made, seconds))


def write(folder, **texts):
    for name, text in texts.items():
        (folder / name).write_text(text)
    return [folder / name for name in texts]


def link_of(*paths):
    snapshot = show(*(word for path in paths for word in ("--replay", path)))
    assert len(snapshot["nodes"]) == 1
    return ports(devices(snapshot)[1])[9]


def test_one_output_gives_counts_of_unknown_age(tmp_path):
    [path] = write(tmp_path, once=output(machine(), 0))
    finding = only_finding(explain(path))
    assert (finding["severity"], place(finding)[1:]) == ("warn", LINK)
    assert "unknown age" in finding["summary"]
    assert "tx_bytes_per_sec" not in link_of(path)
    assert "unknown age" in run("nvlctl", "show", "--replay", path).stdout


def test_old_errors_that_do_not_grow_pass(tmp_path):
    paths = write(tmp_path, a=output(machine(), 0), b=output(machine(), 600))
    assert explain(*paths)["verdict"] == "pass"


@pytest.mark.parametrize("dated", [True, False])
def test_the_same_output_twice_shows_no_such_thing(tmp_path, dated):
    paths = write(tmp_path, a=output(machine(), 0, dated), b=output(machine(), 0, dated))
    assert "unknown age" in only_finding(explain(*paths))["summary"]


def test_a_link_that_was_down_at_first_warns(tmp_path):
    made = nvml.tray(0)
    made.gpus[1].links[9].state = "down"
    finding = only_finding(explain(*write(tmp_path, a=output(made, 0),
                                          b=output(nvml.tray(0), 300))))
    assert (finding["severity"], finding["rule"]) == ("warn", "link-flapping")
    assert place(finding)[1:] == LINK


@pytest.mark.parametrize("arrange", [
    lambda first, second: {"a": first, "b": second},
    lambda first, second: {"a": second, "b": first},
    lambda first, second: {"both": first + second}], ids=["in order", "reversed", "one paste"])
def test_two_dated_outputs_give_growth_and_rates(tmp_path, arrange):
    made = machine(symbol_errors=2)
    paths = write(tmp_path, **arrange(output(made, 0), output(made, 300)))
    link = link_of(*paths)
    assert link["recent"]["growth"] == {"symbol_errors": 600}
    assert link["tx_bytes_per_sec"] == pytest.approx(made.gpus[1].links[9].tx)
    assert link["rx_bytes_per_sec"] == pytest.approx(made.gpus[1].links[9].rx)
    verdict = explain(*paths)
    finding = only_finding(verdict)
    assert place(finding)[1:] == LINK and "600" in finding["message"]
    assert "unknown age" not in json.dumps(finding)
    assert verdict["covers"]["window_ms"] == 300_000


def test_two_undated_outputs_give_growth_and_no_rates(tmp_path):
    made = machine(symbol_errors=2)
    paths = write(tmp_path, a=output(made, 0, dated=False), b=output(made, 300, dated=False))
    link = link_of(*paths)
    assert link["recent"]["growth"] == {"symbol_errors": 600} and "tx_bytes_per_sec" not in link
    assert place(only_finding(explain(*paths)))[1:] == LINK


def test_in_a_folder_before_comes_before_after(tmp_path):
    made = machine(symbol_errors=2)
    write(tmp_path, **{"after.txt": output(made, 300, False), "before.txt": output(made, 0, False)})
    assert link_of(tmp_path)["recent"]["growth"] == {"symbol_errors": 600}


def test_counters_that_fell_give_neither_growth_nor_a_pass(tmp_path):
    made = machine(symbol_errors=2)
    paths = write(tmp_path, a=date(0) + output(made, 900, False),
                  b=date(300) + output(made, 10, False))
    assert "tx_bytes_per_sec" not in link_of(*paths)
    assert "unknown age" in only_finding(explain(*paths))["summary"]


def test_two_bug_reports_give_growth(tmp_path):
    made = machine(link_recoveries=0.01)
    paths = write(tmp_path, a=report("tray00", made),
                  b=report("tray00", made, when=WHEN + timedelta(minutes=20), uptime=1200))
    assert link_of(*paths)["recent"]["growth"] == {"link_recoveries": 12}
    assert place(explain(*paths)["findings"][0]) == ("tray00", *LINK)


def test_link_states_of_yesterday_do_not_pass_today(tmp_path):
    made = nvml.tray(0)
    paths = write(tmp_path, a=output(made, 0),
                  b=smi.query(made, (WHEN + timedelta(days=1)).timestamp()))
    verdict = explain(*paths)
    assert verdict["verdict"] == "unknown" and "over an hour older" in json.dumps(verdict)


def test_a_link_that_was_down_yesterday_is_named(tmp_path):
    made = nvml.tray(0)
    made.gpus[1].links[9].state = "down"
    paths = write(tmp_path, a=output(made, 0),
                  b=smi.query(made, (WHEN + timedelta(days=1)).timestamp()))
    assert "nvlink9 was inactive" in run("nvlctl", "explain", *paths, status=3).stdout


def test_diff_takes_saved_output(tmp_path):
    made = machine(symbol_errors=2)
    first = output(made, 0)
    made.gpus[3].links[0].state = "down"
    before, after = write(tmp_path, a=first, b=output(made, 300))
    text = run("nvlctl", "diff", before, after, status=1).stdout
    assert "gpu3 nvlink0" in text and "600" in text and "saved" in text.lower()
    changes = json.loads(run("nvlctl", "diff", "--json", before, after, status=1).stdout)
    assert changes["before_saved"] and changes["after_saved"]
    run("nvlctl", "diff", before, before, status=0)
