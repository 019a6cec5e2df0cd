# SPDX-License-Identifier: GPL-2.0
"""What a running daemon keeps of each link's days, and what nvlctl history makes of it."""
import shutil
import time

import pytest

from harness import release, run, wait_for
from harness.daemon import Daemon
from harness.history import WrongClock
from harness.journal import GPU, LINK, Tray, query
from harness.link_history import DAY_MS, HOUR_MS, NEW_TABLES, history, names, today_ms

PART = f"tray00/gpu{GPU}/nvlink{LINK}"
SIM_LINK = "gpu3/nvlink11"


@pytest.fixture
def tray(tmp_path):
    today_ms()
    with Tray(tmp_path) as running:
        yield running


def total(tray, *args):
    return history(PART, *tray.source, *args)["total"]


def pass_time(path, span_ms):
    """Make all that a stopped daemon's journal holds older, as if it had stayed stopped."""
    query(path, "INSERT INTO boot SELECT clock_ms + ?, time_ms FROM boot "
          "ORDER BY clock_ms DESC LIMIT 1", span_ms)
    query(path, "UPDATE boot SET time_ms = time_ms - ? "
          "WHERE clock_ms < (SELECT max(clock_ms) FROM boot)", span_ms)
    query(path, "UPDATE host SET clock_ms = clock_ms + ?", span_ms)


def test_a_links_day_through_restarts_and_a_year(tray):
    tray.flap(2)
    with tray.double.edit():
        tray.link.counters["symbol_errors"] = 40
        tray.link.effective_ber = 0x20c
    tray.count_recoveries(3)
    wait_for(lambda: total(tray).get("effective_ber") == 2e-12, "the BER")
    expected = {"downs": 2, "retrains": 3, "errors": 40, "effective_ber": 2e-12}
    assert names(history(*tray.source)) == [PART]
    for days in (1, 360):
        with tray.stopped():
            pass_time(tray.path, days * DAY_MS)
        assert total(tray, "--since", "365d").items() >= expected.items()
    assert not query(tray.path, "SELECT * FROM growth")
    assert query(tray.path, "SELECT count(*) FROM event WHERE kind = 'port-state'") == [(4,)]
    past = history(PART, *tray.source, "--since", "365d")
    assert [age for age, day in enumerate(reversed(past["days"])) if "errors" in day] == [
        0, 360, 361]
    with tray.stopped():
        pass_time(tray.path, 41 * DAY_MS)
    tray.wait_saved("SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM link_day WHERE errors)")


def test_an_older_file_keeps_its_past_through_the_upgrade(tray):
    tray.count_recoveries(5)
    with tray.stopped():
        pass_time(tray.path, 80 * DAY_MS)
        for table in NEW_TABLES:
            query(tray.path, f"DROP TABLE {table}")
        before = history(PART, "--replay", tray.history, "--since", "90d")["days"]
    after = history(PART, *tray.source, "--since", "90d")["days"]
    assert before[-81]["retrains"] == 5 and before[-81]["errors"] == 0 and after[:-1] == before[:-1]
    assert query(tray.path, "SELECT sum(retrains) FROM link_day") == [(5,)]
    assert not tray.problem()


def test_a_repair_and_a_new_gpu_end_the_ranking_but_not_the_history(tray):
    tray.count_recoveries(5)
    run("nvlctl", "ack", PART, "--repaired", "--socket", tray.daemon.socket)
    assert not names(history(*tray.source))
    with tray.double.edit():
        tray.link.counters["symbol_errors"] = 40
    (link,) = wait_for(lambda: history(*tray.source)["links"], "the new errors")
    assert (link["retrains"], link["errors"]) == (0, 40)
    with tray.released():
        tray.double.replace_gpu(GPU)
    past = history(PART, *tray.source)
    assert not names(history(*tray.source)) and past["total"]["retrains"] == 5
    assert "too little time" in past["swaps"][0]["summary"]
    tray.count_recoveries(4)
    assert history(PART, *tray.source)["swaps"][0]["follows"] == "slot"


def test_only_traffic_counts_as_load(tray):
    def loaded():
        return [gpu["total"].get("loaded_ms") for gpu in history("tray00", *tray.source)["gpus"]]
    with tray.double.edit():
        for index, gpu in enumerate(tray.double.gpus):
            for link in gpu.links:
                link.tx = link.rx = 20e9 if index == GPU else 0
    with tray.stopped():
        query(tray.path, "DELETE FROM watch")
    wait_for(lambda: [load and 1 for load in loaded()] == [0, 1, 0, 0], "one GPU under load")


def test_detail_makes_way_when_every_link_has_errors(tray):
    counters = " UNION ".join(f"SELECT '{name}' AS counter" for name in (
        "symbol_errors", "effective_errors", "rx_errors", "link_integrity_errors",
        "malformed_packets", "link_recoveries"))
    hours = 2100
    with tray.stopped():
        pass_time(tray.path, 89 * DAY_MS)
        (now_ms,), = query(tray.path, "SELECT clock_ms FROM host")
        query(tray.path, f"""
            WITH RECURSIVE ages(n) AS (SELECT ?2 UNION ALL SELECT n - 1 FROM ages WHERE n > 1)
            INSERT INTO growth SELECT t, device_id, kind, number, counter, 1000000, t, t
            FROM (SELECT ?1 - n * 3600000 AS t FROM ages) CROSS JOIN link CROSS JOIN ({counters})
            WHERE kind = 'nvlink'""", now_ms // HOUR_MS * HOUR_MS, hours)
        assert tray.path.stat().st_size > 50e6
    tray.wait_saved("SELECT 1 FROM pragma_page_count, pragma_freelist_count, pragma_page_size "
                    "WHERE (page_count - freelist_count) * page_size < 40e6")
    assert total(tray, "--since", "90d")["errors"] == hours * 5000000


def simulated(folder, node, fault="", *args, **options):
    return Daemon("--sim", f"gb200-nvl72{fault}", "--sim-node", node, "--interval", 0.1,
                  *(("--sim-onset", 0) if fault else ()), "--history", folder, *args, **options)


def errors_of(daemon, part):
    return history(part, "--peers", daemon.address)["total"].get("errors", 0)


@pytest.mark.parametrize("offset_days", [-9000, 100])
def test_a_daemon_with_a_wrong_clock_is_dated_by_the_readers(tmp_path, offset_days):
    clock, part = WrongClock(tmp_path, offset_days * 86400), f"tray14/{SIM_LINK}"
    today_ms()
    with simulated(tmp_path / "history", 14, ":link-degrading", env=clock.env) as daemon:
        errors = wait_for(lambda: errors_of(daemon, part), "errors")
        pasts = [history(part, "--peers", daemon.address)]
        clock.set(0)
        wait_for(lambda: abs(daemon.snapshot()["nodes"][0]["time_ms"] / 1000 - time.time()) < 3600,
                 "a sample with the right date")
        pasts.append(history(part, "--peers", daemon.address))
    for past in pasts:
        assert past["simulated"] and past["total"]["errors"] >= errors
        assert [day for day in past["days"] if len(day) > 2] == past["days"][-1:]


def test_a_moved_tray_serves_the_journal_of_its_former_name(tmp_path):
    with simulated(tmp_path / "disk", 14, ":link-degrading") as daemon:
        wait_for(lambda: errors_of(daemon, f"tray14/{SIM_LINK}") >= 3, "errors")
    with (simulated(tmp_path / "disk", 3, "", "--sim-tray", 14) as moved,
          simulated(tmp_path / "spare", 14, ":link-degrading", "--sim-tray", 18) as spare):
        rack = ("--peers", f"{moved.address},{spare.address}")
        wait_for(lambda: errors_of(spare, f"tray14/{SIM_LINK}") >= 3, "errors")
        shutil.copytree(tmp_path / "disk", tmp_path / "collected")
        for more in ((), ("--history", tmp_path / "collected")):
            past = history(f"tray14/{SIM_LINK}", *rack, *more)
            assert [swap["follows"] for swap in past["swaps"]] == ["slot"]
            assert sorted((gpu["node"], gpu["current"]) for gpu in past["gpus"]) == [
                ("tray03", True), ("tray14", False), ("tray14", True)]
        assert run("nvlctl", "history", *rack).stdout.startswith("[simulated] ")


def test_a_daemon_with_no_folder_says_so_and_the_route_refuses_bad_values():
    with simulated("none", 14, ":link-degrading") as daemon:
        ranking = wait_for(lambda: (found := history("--peers", daemon.address))["links"] and found)
        assert names(ranking) == [f"tray14/{SIM_LINK}"]
        assert "last hour" in ranking["incomplete"][0]["reason"]
        for params in ("since_ms=x", "since_ms=0", "now_ms=-1", "days=1", "device_id=1e3"):
            assert daemon.request(f"/v1/history?{params}")[0] == 400


def test_a_tray_on_release_0_1_is_ranked_by_its_last_hour(tmp_path):
    with (Daemon("--sim", "gb200-nvl72:link-down", "--sim-node", 14,
                 program=release.program("nvld")) as old, simulated(tmp_path, 3) as new):
        ranking = history("--peers", f"{old.address},{new.address}")
    assert [(link["node"], link["trend"]) for link in ranking["links"]] == [("tray14", "down")]
    assert "too old" in {gap["node"]: gap["reason"] for gap in ranking["not_asked"]}["tray14"]
