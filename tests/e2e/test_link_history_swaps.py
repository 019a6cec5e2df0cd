# SPDX-License-Identifier: GPL-2.0
"""After a tray swap, history says which part the errors follow, or why it cannot tell."""
import pytest

from harness import run
from harness.link_history import CHASSIS, Journal, history, names

LINK = "tray14/gpu3/nvlink11"
BEFORE, AFTER = (20, 6), (5, 0)


def swaps(folder, part=LINK):
    return history(part, "--replay", folder)["swaps"]


@pytest.mark.parametrize("after, follows, words", [
    ({"errors": 40}, "slot", "stayed with the slot, which points to the cable cartridge or"),
    ({"effective_ber": 1e-11}, "slot", "stayed with the slot"),
    ({}, "tray", "moved with the tray"),
    ({"hours": 0.1}, "unknown", "too little time"),
    ({"load": 0}, "unknown", "too little load"),
    ({"load": None}, "unknown", "load since the swap is not known"),
    ({"errors": None}, "unknown", "have not been counted"),
])
def test_one_journal_with_new_gpus(tmp_path, after, follows, words):
    with Journal(tmp_path, "tray14") as journal:
        journal.stay("GPU-old", 24, BEFORE, installed=False, errors=100)
        journal.stay("GPU-new", 24, AFTER, **after)
    past = history(LINK, "--replay", tmp_path)
    (swap,) = past["swaps"]
    assert (swap["follows"], swap["old_uuid"], swap["new_uuid"]) == (follows, "GPU-old", "GPU-new")
    assert words in swap["summary"]
    assert [(gpu["uuid"], gpu["current"]) for gpu in past["gpus"]] == [
        ("GPU-old", False), ("GPU-new", True)]
    assert past["gpus"][0]["total"]["errors"] == 1500
    ranked = history("--replay", tmp_path)["links"]
    assert [(link["follows"], link["errors"]) for link in ranked] == (
        [("slot", 6 * after.get("errors", 0))] if follows == "slot" else [])


def test_one_stray_error_is_no_return_and_rare_errors_need_longer(tmp_path):
    with Journal(tmp_path / "stray", "tray14") as journal:
        journal.stay("GPU-old", 24, BEFORE, installed=False, errors=100)
        journal.day(journal.stay("GPU-new", 24, AFTER), 2, errors=1)
    assert swaps(tmp_path / "stray")[0]["follows"] == "tray"
    with Journal(tmp_path / "rare", "tray14") as journal:
        journal.day(journal.stay("GPU-old", 24, BEFORE, installed=False), 9, retrains=4)
        journal.stay("GPU-new", 24, AFTER)
    assert "too little time" in swaps(tmp_path / "rare")[0]["summary"]


def test_the_answer_outlasts_a_later_repair_of_the_slot(tmp_path):
    with Journal(tmp_path, "tray14") as journal:
        journal.stay("GPU-old", 24, (120, 101), installed=False, errors=100)
        journal.day(journal.stay("GPU-new", 24, (100, 0)), 99, errors=300)
    assert swaps(tmp_path)[0]["follows"] == "slot"


@pytest.mark.parametrize("names_move", [True, False])
@pytest.mark.parametrize("in_slot, on_tray, follows", [
    (50, 0, "slot"), (0, 50, "tray"), (50, 50, "both"), (0, 0, "unknown")])
def test_two_trays_change_slots(tmp_path, names_move, in_slot, on_tray, follows):
    """The host names go with the trays, or stay with the slots, which starts new journals."""
    moves = [("tray14", "GPU-a", 24, 100, "tray03", 4, on_tray),
             ("tray03", "GPU-b", 4, 0, "tray14", 24, in_slot)]
    for host, uuid, slot, errors, slot_name, new_slot, new_errors in moves:
        with Journal(tmp_path / uuid, host, ends_days_ago=0 if names_move else 6) as journal:
            journal.stay(uuid, slot, BEFORE, installed=not names_move, errors=errors)
            if names_move:
                journal.stay(uuid, new_slot, AFTER, errors=new_errors)
        if not names_move:
            with Journal(tmp_path / uuid, slot_name) as journal:
                journal.stay(uuid, new_slot, AFTER, errors=new_errors)
    for host in ("tray14", "tray03"):
        (swap,) = swaps(tmp_path, f"{host}/gpu3/nvlink11")
        assert (swap["follows"], swap["slot"], swap["old_uuid"]) == (follows, 24, "GPU-a")
    assert follows != "unknown" or "stopped with the swap" in swap["summary"]
    past = history("tray03" if names_move else "tray14", "--replay", tmp_path)
    assert past["total"]["errors"] == 1500 + 6 * in_slot
    assert {(gpu["uuid"], gpu["slot"]) for gpu in past["gpus"] if gpu["elsewhere"]} == {
        ("GPU-a", 4), ("GPU-b", 4)}
    assert {link["slot"]: link["errors"] for link in history("--replay", tmp_path)["links"]} == {
        slot: 6 * errors for slot, errors in ((24, in_slot), (4, on_tray)) if errors}


def test_the_old_trays_journal_is_asked_for_and_then_used(tmp_path):
    with Journal(tmp_path / "rack", "tray14") as journal:
        journal.stay("GPU-new", 24, AFTER, errors=40)
    with Journal(tmp_path / "removed", "tray14", ends_days_ago=6) as journal:
        journal.stay("GPU-old", 24, BEFORE, errors=100)
    assert not swaps(tmp_path / "rack")
    assert "--history DIR" in run("nvlctl", "history", LINK, "--replay", tmp_path / "rack").stdout
    both = ("--replay", tmp_path / "rack", "--history", tmp_path / "removed")
    assert history(LINK, *both)["swaps"][0]["follows"] == "slot"
    assert [link["uuid"] for link in history(*both)["links"]] == ["GPU-new"]


COVER = {"rule": "link-errors", "device": "gpu3", "port": "nvlink11", "uuid": "GPU-old",
         "summary": "900 new errors in 60 min"}


@pytest.mark.parametrize("part, record, errors, words", [
    (LINK, {"uuid": "GPU-old", "module_id": 4}, 40, "stayed with the slot"),
    (LINK, {"uuid": "GPU-old", "module_id": 4}, 0, "moved with the tray"),
    ("tray14", {"uuid": "GPU-old-0", "covers": [COVER]}, 40, "stayed with the slot"),
    ("tray14", {"uuid": "GPU-old-0"}, 40, "journal is not in view"),
    (LINK, {"uuid": "GPU-new", "module_id": 4}, 40, None),
    ("tray14", {"uuid": "GPU-new-0"}, 40, None),
])
def test_an_acknowledgement_on_another_tray_stands_in(tmp_path, part, record, errors, words):
    with Journal(tmp_path, "tray14") as journal:
        journal.stay("GPU-new-0", 24, AFTER, gpu=0)
        journal.stay("GPU-new", 24, AFTER, errors=errors)
    with Journal(tmp_path, "tray00") as journal:
        journal.ack("ack", part, journal.midnight(7), chassis_serial=CHASSIS, slot=24, **record)
    assert [words in swap["summary"] for swap in swaps(tmp_path)] == ([True] if words else [])


def test_errors_that_came_with_the_new_tray(tmp_path):
    with Journal(tmp_path, "tray14") as journal:
        journal.stay("GPU-old", 24, BEFORE, installed=False)
        journal.stay("GPU-new", 24, AFTER, errors=40)
    assert [swap["summary"] for swap in swaps(tmp_path)] == ["the errors began after the swap"]


def test_a_new_host_name_alone_is_no_swap(tmp_path):
    with Journal(tmp_path, "before", ends_days_ago=6) as journal:
        journal.stay("GPU-a", 24, BEFORE, errors=100)
    with Journal(tmp_path, "tray14") as journal:
        journal.stay("GPU-a", 24, AFTER, errors=100)
    ranking = history("--replay", tmp_path)
    assert not swaps(tmp_path) and names(ranking) == [LINK]
    assert ranking["links"][0]["errors"] == 2100
