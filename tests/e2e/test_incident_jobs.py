# SPDX-License-Identifier: GPL-2.0
"""Incidents name the jobs that they hit, also once those jobs and their trays are gone."""
import json

import pytest

from harness import devices, jobs, run, show, wait_for
from harness.daemon import daemons, peers
from harness.incidents import listing, only_incident
from harness.journal import GPU, Tray, query
from harness.recorded import write_recording
from harness.tmux import Terminal

HIT = {"kind": "slurm", "id": "4711", "user": "alice", "on_suspect": True}


@pytest.fixture
def tray(tmp_path):
    with Tray(tmp_path) as started:
        started.host = jobs.Host(tmp_path)
        with started.stopped():
            started.daemon.args += ("--config", started.host.config)
        yield started


def start_job(tray, gpus, number, user):
    """Returns when the journal has it, with its user's name."""
    tray.host.run(tray.double, gpus, jobs.slurm(number), user)
    wanted = (str(number), user, " ".join(f"gpu{gpu}" for gpu in gpus))
    wait_for(lambda: wanted in open_spans(tray), f"job {number}")


def end_job(tray, gpus, number):
    tray.host.end(tray.double, gpus)
    wait_for(lambda: all(span[0] != str(number) for span in open_spans(tray)), "the job's end")


def open_spans(tray):
    reply = json.loads(tray.daemon.request("/v1/incidents")[1])
    return [(span.get("id"), span.get("user"), span["gpus"]) for span in reply["jobs"]
            if "ended_ms" not in span]


def test_the_job_that_died_of_a_fault_is_named_after_a_reboot(tray):
    start_job(tray, [0, GPU], 4711, "alice")
    start_job(tray, [2], 4712, "bob")
    tray.fatal_xid()
    end_job(tray, [0, GPU], 4711)
    start_job(tray, [GPU], 4713, "carol")
    incident = only_incident(*tray.source)
    assert (incident["jobs"], incident["jobs_complete"]) == ([HIT], True)

    with tray.stopped():
        tray.host.end(tray.double, [GPU, 2])
        tray.reboot()
    for source in tray.source, ("--replay", tray.history):
        assert only_incident(*source)["jobs"] == [HIT]
        assert "\n  jobs     4711 (alice)\n" in run("nvlctl", "incidents", *source).stdout
        ticket = ("nvlctl", "report", "--incident", incident["id"], *source)
        assert "\njobs: 4711 (alice)\n" in run(*ticket).stdout
        assert json.loads(run(*ticket, "--json").stdout)["incident"]["jobs"] == [HIT]


def test_a_tray_that_crashes_names_the_jobs_that_it_had(tray):
    start_job(tray, [0, 1], 4711, "alice")
    tray.wait_saved("SELECT 1 FROM episode_job WHERE user = 'alice' AND gpus = 'gpu0 gpu1'")
    tray.daemon.kill()
    tray.host.end(tray.double, [0, 1])
    tray.host.run(tray.double, [0], jobs.slurm(4712), "bob")
    tray.reboot()
    tray.start()
    incident = only_incident(*tray.source)
    assert (incident["rule"], incident["jobs"]) == ("tray-silent", [HIT])


def test_idle_gpus_do_not_speak_for_one_whose_job_is_unknown(tray):
    tray.host.run(tray.double, [0], "0::/system.slice/slurmd.service\n")
    tray.wait_saved("SELECT 1 FROM episode_job WHERE gpus = 'gpu1 gpu2 gpu3'")
    tray.daemon.kill()
    tray.host.end(tray.double, [0])
    tray.reboot()
    tray.start()
    incident = only_incident(*tray.source)
    assert incident["rule"] == "tray-silent" and "jobs" not in incident


def test_a_known_job_does_not_speak_for_an_unknown_one_on_its_gpu(tray):
    tray.host.run(tray.double, [GPU], "0::/system.slice/slurmd.service\n", "bob")
    start_job(tray, [GPU], 4711, "alice")
    tray.fatal_xid()
    incident = only_incident(*tray.source)
    assert (incident["jobs"], incident["jobs_complete"]) == ([HIT], False)


def test_no_job_is_not_an_unknown_one(tray):
    start_job(tray, [2], 4712, "bob")
    tray.fatal_xid()
    incident = only_incident(*tray.source)
    assert (incident["jobs"], incident["jobs_complete"]) == ([], True)
    assert "\n  jobs     none\n" in run("nvlctl", "incidents", *tray.source).stdout

    assert tray.daemon.stop() == 0
    query(tray.path, "DELETE FROM episode_job")
    assert "jobs" not in only_incident("--replay", tray.history)
    assert "  jobs  " not in run("nvlctl", "incidents", "--replay", tray.history).stdout


def test_jobs_take_bounded_room_and_those_of_faults_go_last(tray):
    start_job(tray, [GPU], 4711, "alice")
    tray.fatal_xid()
    only_incident(*tray.source)
    with tray.stopped():
        query(tray.path, """
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
            INSERT INTO episode_job
            SELECT 'slurm', i, NULL, 'bob', 'gpu3', 1, 1, 2, 1, 0, i FROM n""")
    assert only_incident(*tray.source)["jobs"] == [HIT]
    tray.wait_saved("SELECT 1 WHERE (SELECT count(*) FROM episode_job) < 4000")
    assert only_incident(*tray.source)["jobs"] == [HIT]


def test_a_job_that_met_no_fault_leaves_no_record(tray):
    start_job(tray, [0], 4711, "alice")
    end_job(tray, [0], 4711)
    assert listing(*tray.source)["incidents"] == []
    assert query(tray.path, "SELECT * FROM episode_job WHERE job IS NOT NULL") == []


def test_a_job_on_several_trays_is_named_once(tmp_path):
    trays = [13, 14, 15]
    with daemons(3, lambda n: ["--sim", "gb200-nvl72:link-down", "--sim-node", trays[n],
                               "--sim-onset", 3, "--history", tmp_path / str(n)]) as rack:
        incident = only_incident("--peers", peers(rack),
                                 until=lambda found: len(found["victims"]) == 11)
        [process] = devices(rack[1].snapshot())[3]["processes"]
        assert incident["jobs"] == [{**process["job"], "user": process["user"], "on_suspect": True}]


def test_nvltop_names_the_job_of_a_recorded_fault(tmp_path):
    snapshot = show("--sim", "dgx-b200")
    gpu = devices(snapshot)[3]
    [process] = gpu["processes"]

    def frames():
        for second in range(40):
            process.update({"job": {"kind": "slurm", "id": "777" if second < 20 else "778"},
                            "user": "erin"})
            gpu["ports"][7]["state"] = "up" if second < 15 else "down"
            yield second, snapshot
    with Terminal("nvltop", "--replay", write_recording(tmp_path / "a.nvlrec", frames())) as top:
        top.expect("REPLAY")
        top.type("p}}7")
        top.expect("ongoing: down")
        top.type("j")
        top.expect(r"Jobs: 777 \(erin\)", without="778")
