# SPDX-License-Identifier: GPL-2.0
"""A public incident, rebuilt: one link retrains, then fails, and 63 healthy GPUs log errors."""
import json
from datetime import datetime, timezone

from harness import nvml, run, wait_for
from harness.daemon import daemons, peers
from harness.verdict import check, echo, link_down, only_finding, place, settled, xid

TRAYS, JOB_TRAYS = 18, 16
TRAY, GPU, LINK = 3, 1, 5
CULPRIT = (f"tray{TRAY:02}", f"gpu{GPU}", f"nvlink{LINK}")


def assert_warning(report):
    finding = only_finding(report)
    assert (report["verdict"], finding["rule"]) == ("warn", "link-recoveries")
    assert place(finding) == place(report["risks"][0]) == CULPRIT
    assert "from 505 to 508" in finding["message"]


def is_whole(report):
    return [(len(f["victims"]), "down for" in f["summary"]) for f in report["findings"]] == [
        (63, True)]


def assert_incident(report):
    finding = only_finding(report)
    assert (report["verdict"], finding["rule"], place(finding)) == ("fail", "link-down", CULPRIT)
    assert finding["xid"]["meaning"] == "signal"
    assert {place(victim) for victim in finding["victims"]} == {
        (f"tray{tray:02}", f"gpu{gpu}") for tray in range(JOB_TRAYS) for gpu in range(4)
    } - {CULPRIT[:2]}


def fail_link(doubles, logs):
    with doubles[TRAY].edit() as machine:
        machine.gpus[GPU].links[LINK].state = "down"
        machine.gpus[GPU].links[LINK].counters["link_recovery_failures"] = 1
        machine.gpus[GPU].recovery_action = 4
    for tray in range(JOB_TRAYS):
        for index, gpu in enumerate(doubles[tray].gpus):
            lines = [echo(gpu.pci, index)]
            if (tray, index) == (TRAY, GPU):
                lines = [link_down(gpu.pci, LINK),
                         xid(gpu.pci, 154, "GPU recovery action changed from 0x0 (None) to 0x4 "
                                           "(Drain and Reset)")]
            with logs[tray].open("a") as log:
                log.writelines(f"[171167.620236] {line}\n" for line in lines)
            doubles[tray].xid(index, 149 if len(lines) > 1 else 145)


def test_a_warning_before_and_one_finding_after_live_and_replayed(tmp_path, spawn):
    doubles = [nvml.Double(tmp_path, nvml.tray(n)) for n in range(TRAYS)]
    logs = [tmp_path / f"tray{n:02}.log" for n in range(TRAYS)]
    recording = tmp_path / "rack.nvlrec"
    for log in logs:
        log.write_text("[    0.000000] Linux version 6.8.0\n")
    with doubles[TRAY].edit() as machine:
        machine.gpus[GPU].links[LINK].counters["link_recoveries"] = 505

    def replayed(until):
        """Wait for a time in the recording at which a check satisfies until(), and return it."""
        def attempt():
            if not recording.exists() or not recording.stat().st_size:
                return None
            end = run("nvlctl", "show", "--json", "--replay", recording, status=None).stdout
            if not end:
                return None
            time = datetime.fromtimestamp(json.loads(end)["time_ms"] / 1000, timezone.utc)
            at = time.isoformat(timespec="milliseconds")
            return until(check("--replay", recording, "--at", at)) and at
        return wait_for(attempt, "the recording to catch up", timeout=180)

    with daemons(TRAYS, lambda n: ["--name", f"tray{n:02}", "--kernel-log", logs[n]],
                 env=lambda n: doubles[n].env) as rack:
        source = ("--peers", peers(rack))
        assert settled(*source, until=lambda report: report["risks"])["verdict"] == "pass"
        recorder = spawn("nvlctl", "record", "-o", recording, *source)
        replayed(lambda report: report["verdict"] == "pass")

        with doubles[TRAY].edit() as machine:
            machine.gpus[GPU].links[LINK].counters["link_recoveries"] = 508
        assert_warning(settled(*source, until=lambda report: report["findings"]))
        warned_at = replayed(lambda report: report["verdict"] == "warn")

        fail_link(doubles, logs)
        assert_incident(settled(*source, until=is_whole))
        failed_at = replayed(is_whole)
        recorder.stop()

    assert_warning(check("--replay", recording, "--at", warned_at))
    report = check("--replay", recording, "--at", failed_at)
    assert_incident(report)
    assert report["replayed"] and "[replay]" in report["headline"]
