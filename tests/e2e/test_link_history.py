# SPDX-License-Identifier: GPL-2.0
"""nvlctl history on collected journals: days, the ranking, repairs and wrong clocks."""
import shutil

import pytest

from harness import run
from harness.journal import query
from harness.link_history import DAY_MS, HOUR_MS, Journal, history, names

LINK = "tray14/gpu3/nvlink11"


def by_age(past):
    """Days ago: the day's values, for the days of which anything is known."""
    return {age: day for age, day in enumerate(reversed(past["days"])) if len(day) > 2}


def errors_by_age(past):
    return {age: day["errors"] for age, day in by_age(past).items() if day.get("errors")}


def text(*args, locale="C", **options):
    return run("nvlctl", "history", *args, env={"LC_ALL": locale}, **options).stdout


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    folder = tmp_path_factory.mktemp("month")
    with Journal(folder, "tray14") as journal:
        gpu = journal.stay("GPU-a", 24, (6, 4))
        journal.day(gpu, 5, downs=2, link_downs=3, retrains=7, errors=100, effective_ber=2e-13)
        journal.day(gpu, 4, errors=700)
        journal.day(gpu, 5, port=2, errors=5)
        journal.watch(gpu, 2)
        journal.day(gpu, 2, retrains=None, errors=None, effective_ber=None, raw_ber=None)
        journal.day(gpu, 300, errors=9)
        journal.day(journal.stay("GPU-b", 24, (6, 4), gpu=0), 5, errors=20)
    return folder


def test_days_that_were_not_watched_and_values_not_given_are_unknown(month):
    past = history(LINK, "--replay", month)
    days = by_age(past)
    assert len(past["days"]) == 31 and sorted(days) == [2, 4, 5, 6]
    assert [days[5][key] for key in ("downs", "retrains", "errors", "effective_ber")] == [
        3, 7, 100, 2e-13]
    assert days[6]["errors"] == 0 and days[2]["downs"] == 0
    assert not {"retrains", "errors", "effective_ber", "raw_ber"} & set(days[2])
    assert past["total"]["errors"] == 800 and past["simulated"] is False
    assert history(LINK, "--replay", month, "--since", "365d")["total"]["errors"] == 809


def test_a_gpu_and_a_tray_sum_their_links(month):
    assert errors_by_age(history("tray14/gpu3", "--replay", month)) == {4: 700, 5: 105}
    tray = history("tray14", "--replay", month)
    assert errors_by_age(tray) == {4: 700, 5: 125} and by_age(tray)[5]["watched_ms"] <= DAY_MS
    assert names(tray) == [LINK, "tray14/gpu0/nvlink11", "tray14/gpu3/nvlink2"]


def test_the_plot_follows_the_locale(month):
    plain = text(LINK, "--replay", month, "--since", "7d")
    assert plain.isascii() and "errors         ?_.#????  peak 700\n" in plain
    assert ": not watched\n" in plain
    assert "errors         ·▁▂█····  peak 700\n" in text(LINK, "--replay", month, "--since", "7d",
                                                         locale="C.UTF-8")
    assert max(map(len, text("tray14", "--replay", month, "--since", "400d").splitlines())) <= 80


@pytest.mark.parametrize("args, choices", [
    (["tray99"], "the hosts are: tray14"),
    (["tray14/gpu9"], "its devices are: gpu0, gpu3"),
    (["tray14/gpu3/nvlink99"], "its links are: nvlink2, nvlink11"),
    (["--since", "soon"], "ms, s, m, h or d"),
    (["--since", "401d"], "to 400 days"),
    (["tray14", "tray15"], "one PART"),
])
def test_bad_input_lists_the_choices(month, args, choices):
    result = run("nvlctl", "history", "--replay", month, *args, status=2)
    assert choices in result.stderr and not result.stdout


def test_a_degrading_link_comes_first(tmp_path):
    with Journal(tmp_path, "tray01") as journal:
        journal.stay("GPU-noisy", 2, (29, 0), gpu=0)
        for age in range(30):
            share = min((journal.end - journal.midnight(age)) / DAY_MS, 1)
            journal.day(1, age, errors=int(100000 * share))
        journal.day(journal.stay("GPU-old", 2, (29, 0), gpu=1), 20, errors=10**9, downs=40)
        journal.link(journal.stay("GPU-down", 2, (29, 0), gpu=2), state="down")
        journal.stay("GPU-clean", 2, (29, 0), gpu=3)
    with Journal(tmp_path, "tray14") as journal:
        gpu = journal.stay("GPU-a", 24, (29, 0))
        for age, errors in enumerate([160, 80, 40, 20, 10]):
            journal.day(gpu, age, errors=errors)
        fading = journal.stay("GPU-b", 24, (29, 0), gpu=0)
        journal.day(fading, 0, raw_ber=2e-5)
    ranking = history("--replay", tmp_path)
    assert [(name, link["trend"]) for name, link in zip(names(ranking), ranking["links"])] == [
        (LINK, "degrading"), ("tray14/gpu0/nvlink11", "degrading"),
        ("tray01/gpu2/nvlink11", "down"), ("tray01/gpu0/nvlink11", "active"),
        ("tray01/gpu1/nvlink11", "quiet")]
    assert ranking["links"][0]["reason"] == "240 errors since yesterday, up from 2.5 a day"
    assert ranking["links"][1]["reason"] == "raw BER 2e-05, up from 1e-12"
    assert "tray01/gpu1/nvlink11" not in names(history("--replay", tmp_path, "--since", "7d"))


def test_a_journal_that_ended_before_the_span_is_no_clean_rack(tmp_path):
    with Journal(tmp_path, "tray14", ends_days_ago=50) as journal:
        journal.stay("GPU-a", 24, (60, 50), errors=5)
    assert "unknown: no link was watched" in text("--replay", tmp_path)
    assert names(history("--replay", tmp_path, "--since", "90d")) == [LINK]


@pytest.mark.parametrize("part", [LINK, "tray14/gpu3", "tray14"])
@pytest.mark.parametrize("later_errors", [0, 7])
def test_a_repair_sets_aside_what_came_before_it_on_the_same_day(tmp_path, part, later_errors):
    with Journal(tmp_path, "tray14") as journal:
        gpu, noon = journal.stay("GPU-a", 24, (9, 0), effective_ber=3e-12), journal.midnight(3)
        noon += 12 * HOUR_MS
        journal.growth(gpu, noon - HOUR_MS, "symbol_errors", 500)
        journal.growth(gpu, noon + HOUR_MS, "symbol_errors", later_errors)
        journal.day(gpu, 3, errors=500 + later_errors,
                    last_ms=noon + (HOUR_MS if later_errors else -HOUR_MS))
        journal.db.execute("UPDATE link_day_sum SET summed_ms = ?", [journal.end])
    assert names(history("--replay", tmp_path)) == [LINK]
    with Journal(tmp_path, "tray00") as other:
        other.ack("repair", part, noon)
    assert [link["errors"] for link in history("--replay", tmp_path)["links"]] == (
        [later_errors] if later_errors else [])
    past = history(LINK, "--replay", tmp_path)
    assert errors_by_age(past) == {3: 500 + later_errors}
    assert past["repairs"] == [{"part": part, "time_ms": noon, "reason": "RMA-123"}]


def test_only_an_acknowledgement_in_force_marks_a_link(tmp_path):
    with Journal(tmp_path, "tray14") as journal:
        for gpu in range(4):
            journal.stay(f"GPU-{gpu}", 24, (2, 0), gpu=gpu, errors=50)
        journal.ack("ack", "tray14/gpu0/nvlink11", journal.midnight(20))
        journal.ack("ack", "tray14/gpu1", journal.midnight(3))
        journal.ack("clear", "tray14/gpu1", journal.midnight(2))
        journal.ack("ack", LINK, journal.midnight(1), reason="RMA\x1b[2J %s")
    assert {link["device"]: link["acknowledged"] for link in history("--replay", tmp_path)["links"]
            if "acknowledged" in link} == {
        "gpu3": {"reason": "RMA?[2J %s", "until_ms": journal.midnight(1) + 14 * DAY_MS}}
    assert text("--replay", tmp_path).count("acknowledged") == 1


@pytest.mark.parametrize("wrong_by_days", [-20000, -100, 100, 20000])
@pytest.mark.parametrize("boot_days_ago", [25, 15])
def test_a_boot_with_a_wrong_clock_hides_no_day(tmp_path, boot_days_ago, wrong_by_days):
    with Journal(tmp_path, "tray14") as journal:
        gpu = journal.stay("GPU-a", 24, (24, 0))
        for age in (20, 10, 3):
            journal.day(gpu, age, errors=age)
        journal.boot(25)
        journal.boot(15)
        journal.boot(5)
        journal.boot(boot_days_ago, wrong_by_days)
    assert errors_by_age(history(LINK, "--replay", tmp_path)) == {20: 20, 10: 10, 3: 3}


@pytest.mark.parametrize("wrong_by_days", [-20000, 100])
def test_a_collected_journal_whose_last_clock_was_wrong(tmp_path, wrong_by_days):
    with Journal(tmp_path, "tray14") as journal:
        gpu = journal.stay("GPU-a", 24, (9, 0))
        journal.day(gpu, 3, errors=30, last_ms=journal.midnight(3) + 1)
        journal.boot(500, wrong_by_days)
    past = history(LINK, "--replay", tmp_path)
    assert errors_by_age(past) == {3: 30} and "clock was wrong" in past["incomplete"][0]["reason"]


def test_an_older_journal_shows_its_past_and_is_not_changed(tmp_path):
    with Journal(tmp_path, "tray14") as journal:
        gpu = journal.device("GPU-a", 24, (200, 0))
        journal.link(gpu, counters=["symbol_errors"])
        for hour, counter, count in [(1, "symbol_errors", 5), (2, "rx_errors", 6), (2, "downs", 1),
                                     (3, "link_downs", 1), (3, "tx_discards", 99)]:
            journal.growth(gpu, journal.midnight(40) + hour * HOUR_MS, counter, count)
        journal.make_older()
    content = journal.path.read_bytes()
    days = by_age(history(LINK, "--replay", tmp_path, "--since", "365d"))
    assert (days[40]["errors"], days[40]["downs"], days[39]["errors"]) == (11, 1, 0)
    # It had dropped the growth of earlier days, and never kept a BER.
    assert max(days) == 90 and not any({"retrains", "raw_ber"} & set(day) for day in days.values())
    assert journal.path.read_bytes() == content


def test_a_damaged_journal_is_named_and_the_others_count(tmp_path):
    for host, slot in (("tray03", 4), ("tray14", 24)):
        with Journal(tmp_path, host) as journal:
            journal.stay(f"GPU-{host}", slot, (2, 0), errors=50)
    query(tmp_path / "tray03.journal.sqlite", "DROP TABLE link_day_sum")
    query(tmp_path / "tray03.journal.sqlite", "DROP TABLE growth")
    ranking = history("--replay", tmp_path)
    assert names(ranking) == [LINK] and [gap["node"] for gap in ranking["not_asked"]] == ["tray03"]
    assert "could not ask tray03" in run("nvlctl", "history", "tray03", "--replay", tmp_path,
                                         status=1).stderr


def test_a_view_in_the_place_of_a_table_is_refused(tmp_path):
    for host in "tray13", "tray14":
        with Journal(tmp_path, host) as journal:
            journal.stay(f"GPU-{host}", int(host[4:]), (2, 0), errors=5)
    query(journal.path, "DROP TABLE link_day")
    query(journal.path, "CREATE VIEW link_day AS WITH RECURSIVE endless(n) AS (SELECT 1 UNION ALL "
          "SELECT n + 1 FROM endless) SELECT 1 device_id, 'nvlink' kind, 11 number, n clock_ms, "
          "n last_ms, 0 downs, 0 link_downs, 0 link_recovery_failures, 0 retrains, 0 errors, "
          "0 effective_ber, 0 symbol_ber, 0 raw_ber FROM endless")
    ranking = history("--replay", tmp_path)
    assert names(ranking) == ["tray13/gpu3/nvlink11"]
    assert [gap["node"] for gap in ranking["not_asked"]] == ["tray14"]


def test_each_of_many_journals_counts_once_and_the_later_of_two_copies(tmp_path):
    for number in range(24):
        with Journal(tmp_path / "b", f"tray{number:02}") as journal:
            journal.stay(f"GPU-{number}", number, (1, 1), errors=number + 1)
    for folder in "a", "c":
        shutil.copytree(tmp_path / "b", tmp_path / folder)
        older = tmp_path / folder / journal.path.name
        query(older, "UPDATE host SET clock_ms = clock_ms - 1000")
        query(older, "UPDATE link_day SET errors = 999")
    ranking = history("--replay", tmp_path)
    assert [(link["node"], link["errors"]) for link in ranking["links"]] == [
        (f"tray{number:02}", number + 1) for number in reversed(range(24))]


def test_links_that_lead_back_to_a_folder_are_not_followed(tmp_path):
    with Journal(tmp_path, "tray14") as journal:
        journal.stay("GPU-a", 24, (2, 0), errors=5)
    (tmp_path / "tray03.journal.sqlite").write_text("no journal")
    for name in "here", "latest":
        (tmp_path / name).symlink_to(".")
    ranking = history("--replay", tmp_path)
    assert names(ranking) == [LINK] and [gap["node"] for gap in ranking["not_asked"]] == ["tray03"]
