# SPDX-License-Identifier: GPL-2.0
"""The shipped alerting rules under promtool, with exact times, races and long spans."""
import re

import pytest

from harness import ROOT, run
from harness.prometheus import SHIPPED, program
from harness.timeline import FOREVER, Timeline

LINK = "gpu1 nvlink5"
DOWN = [(LINK, kind, verdict) for kind in ("link-down", "link-noise")
        for verdict in ("fail", "warn")]
STORIES = []


def story(function):
    STORIES.append(function)
    return function


@story
def a_flapping_link_is_one_failure_through_a_long_reboot():
    rack = Timeline(1800)
    for start in range(60, 240, 30):
        rack.finding(1, LINK, "link-down", "fail", start, start + 15)
        rack.finding(1, LINK, "link-flapping", "warn", start + 15, start + 30)
    rack.off(1, 240, 1260)
    # It comes back with no driver, and then outside the fabric.
    rack.cut(1, 240, "nvlfabric_node_info")
    rack.add(1, "nvlfabric_node_info", 1, 1260, 1500, domain="t1", name="t1")
    rack.add(1, "nvlfabric_node_info", 1, 1500, domain="D", name="t1", system="nvl72")
    rack.finding(1, "", "no-data", "unknown", 1260, 1380)
    rack.finding(1, "", "tray-isolated", "fail", 1380, 1500)
    rack.finding(1, LINK, "link-errors", "warn", 1530, 1620)
    rack.expect("NVLinkFault", (60, 1620), rack="A07", slot=2, serial="S11", domain="D",
                rule="link-down")
    return rack


@story
def a_warning_pages_again_as_a_failure_and_a_blip_never():
    rack = Timeline(600)
    rack.finding(1, LINK, "link-errors", "warn", 60, 240)
    rack.finding(1, LINK, "link-ber", "fail", 240)
    rack.finding(2, LINK, "link-lag", "warn", 60, 90)
    rack.off(3, 60, 90)
    rack.expect("NVLinkWarning", (60, 240), suspect="t1 gpu1 nvlink5", rule="link-errors")
    rack.expect("NVLinkFault", (240, FOREVER), suspect="t1 gpu1 nvlink5", rule="link-ber")
    return rack


@story
def an_alert_keeps_its_first_rule_and_the_next_fault_has_its_own():
    rack = Timeline(900, trays=2)
    rack.finding(1, LINK, "link-ber", "fail", 30, 180)
    rack.finding(1, LINK, "link-down", "fail", 180, 300)
    rack.finding(1, LINK, "link-flapping", "fail", 600)
    rack.expect("NVLinkFault", (30, 300), rule="link-ber", first_rule="")
    rack.expect("NVLinkFault", (600, FOREVER), rule="link-flapping")
    return rack


@story
def victims_scraped_before_their_cause_never_page_and_later_ones_do():
    rack = Timeline(1200, old=[0, 1])
    for tray in (0, 2, 3):
        rack.victim(tray, 60)
    rack.finding(4, "gpu0", "gpu-needs-reset", "fail", 60, 600)
    rack.finding(5, "gpu0", "gpu-firmware", "fail", 120, 600)
    rack.xid(5, 145, 60)
    rack.xid(5, 119, 120)
    rack.finding(1, LINK, "link-down", "fail", 105, 300)
    rack.expect("NVLinkFault", (105, 600), rack="A07", slot=2, serial="S11")
    for tray in (2, 3):
        rack.xid(tray, 145, 900)
    rack.expect("NVLinkWarning", (900, FOREVER), suspect="an unseen cause", serial="C")
    return rack


@story
def a_tray_that_dies_is_the_cause_of_its_victims():
    rack = Timeline(900)
    rack.off(1, 75, 600)
    for tray in (0, 2, 3):
        rack.victim(tray, 60)
    rack.expect("NVLinkTraySilent", (75, 600), rack="A07", slot=2, serial="S10")
    return rack


@story
def requests_for_a_reset_with_no_cause_are_faults_of_their_own():
    rack = Timeline(450)
    for tray in (1, 2):
        rack.finding(tray, "gpu1", "gpu-needs-reset", "fail", 60)
        rack.expect("NVLinkFault", (60, FOREVER), serial=f"S{tray}1")
    rack.finding(3, LINK, "link-down", "fail", 240)
    rack.expect("NVLinkFault", (240, FOREVER), serial="S31")
    return rack


@story
def an_old_acknowledged_fault_does_not_explain_a_new_request_for_a_reset():
    rack = Timeline(600, trays=3)
    rack.declare(0, "ack", "t1 gpu1 nvlink5", 15, 9999, DOWN)
    rack.finding(1, LINK, "link-down", "fail", 15)
    rack.victim(0, 420)
    rack.xid(1, 149, 420)
    rack.finding(2, "gpu0", "gpu-needs-reset", "fail", 420)
    rack.expect("NVLinkFault", (420, FOREVER), serial="S20")
    return rack


@story
def an_acknowledged_dead_link_explains_only_the_errors_that_come_with_its_own():
    rack = Timeline(810, trays=3)
    rack.finding(1, LINK, "link-down", "fail", 30)
    rack.victim(0, 30)
    rack.declare(0, "ack", "t1 gpu1 nvlink5", 210, 9999, DOWN)
    rack.expect("NVLinkFault", (30, 210), serial="S11")
    rack.xid(0, 145, 405)
    rack.xid(1, 149, 420)
    rack.victim(2, 690)
    rack.expect("NVLinkWarning", (690, FOREVER), wait=60, suspect="an unseen cause")
    rack.check('count(ALERTS{alertname="NVLinkWarning", alertstate="firing"}) or vector(0)', 0, 675)
    return rack


@story
def a_tray_that_is_off_may_be_acknowledged_by_its_address_or_position():
    rack = Timeline(330)
    for tray, name in (1, "10.0.0.1"), (2, "position2"):
        rack.off(tray, 30)
        rack.declare(0, "ack", name, 105 + 15 * tray, 9999, chassis_serial="C", tray=tray)
        rack.expect("NVLinkTraySilent", (30, 105 + 15 * tray), host=f"t{tray}")
    return rack


@story
def a_gpu_that_hangs_during_maintenance_alerts():
    rack = Timeline(690, trays=2)
    rack.declare(0, "ack", "t1", 15, 9999)
    rack.finding(1, "gpu0", "gpu-released", "unknown", 30)
    rack.finding(1, "gpu1", "gpu-stale", "unknown", 30)
    rack.expect("NVLinkUnknown", (30, FOREVER), wait=600, serial="S11")
    return rack


@story
def a_switch_tray_is_one_alert_until_the_last_tray_recovers():
    rack = Timeline(750, old=[0])
    rack.finding(1, LINK, "link-down", "fail", 30, 150)
    rack.link_down(1, 1, 5, 30)
    for tray in range(6):
        start = 135 if tray == 0 else 150
        rack.finding(tray, "", "switch-down", "fail", start, 300 + 45 * tray, "a switch (inferred)")
        for link in (14, 15):
            rack.link_down(tray, 0, link, start, 300)
            rack.link_down(tray, 1, link, start, 300)
            if tray:
                rack.add(tray, "nvlfabric_switch_tray_info", 1, start, 300, domain="D",
                         port=f"nvlink{link}", switch_tray=7, slot=16)
    rack.finding(1, LINK, "link-down", "fail", 345)
    rack.expect("NVLinkFault", (30, FOREVER), suspect="t1 gpu1 nvlink5")
    rack.expect("NVLinkFault", (150, 525), suspect="switch tray 7 (inferred)", slot=16, serial="C")
    return rack


@story
def two_links_of_a_gpu_that_flap_are_one_alert():
    rack = Timeline(480)
    for start in range(60, 300, 45):
        rack.finding(1, "gpu1", "gpu-links-down", "fail", start, start + 15)
        for link in (5, 6):
            rack.finding(1, f"gpu1 nvlink{link}", "link-flapping", "fail", start + 15, start + 45)
    rack.expect("NVLinkFault", (60, 330), suspect="t1 gpu1")
    return rack


@story
def a_lost_gpu_keeps_its_alert_when_it_loses_its_name():
    rack = Timeline(600, trays=2)
    rack.finding(1, "gpu1", "gpu-lost", "fail", 30, 150)
    rack.finding(1, "", "gpu-lost", "fail", 165, 450, "t1 0009:01:00.0")
    rack.expect("NVLinkFault", (30, 450), serial="S11")
    return rack


@story
def a_rack_that_loses_power_is_one_alert():
    rack = Timeline(600)
    for tray in range(6):
        rack.off(tray, 60 + 15 * (tray > 1), 300 + 15 * tray)
    rack.expect("NVLinkTraySilent", (75, 375), rack="A07", suspect="the domain")
    return rack


@story
def a_tray_with_a_warning_may_reboot_but_not_stay_off():
    rack = Timeline(1200, trays=2)
    rack.finding(1, LINK, "link-errors", "warn", 30)
    rack.off(1, 120)
    rack.expect("NVLinkWarning", (30, FOREVER))
    rack.expect("NVLinkTraySilent", (1020, FOREVER))
    return rack


@story
def a_hot_tray_is_one_alert_that_hides_no_other():
    rack = Timeline(1200, trays=3)
    rack.finding(1, "gpu0", "gpu-slowdown", "warn", 30, 240)
    rack.finding(1, "gpu1", "gpu-slowdown", "warn", 120, 240)
    rack.finding(1, "", "gpu-slowdown", "warn", 240, 420)
    rack.finding(1, "gpu1", "gpu-slowdown", "warn", 420, 1020)
    rack.finding(1, "gpu1", "gpu-xid", "warn", 450, 540)
    rack.finding(1, "gpu1", "gpu-links-down", "fail", 690, 780)
    rack.expect("NVLinkGpuSlowdown", (30, 1020), suspect="t1", slot=2, rack="A07", device="")
    rack.expect("NVLinkWarning", (450, 540), suspect="t1 gpu1", rule="gpu-xid")
    rack.expect("NVLinkFault", (690, 780), suspect="t1 gpu1", rule="gpu-links-down")

    rack.finding(2, "gpu0", "gpu-slowdown", "warn", 30)
    rack.off(2, 300)
    rack.expect("NVLinkGpuSlowdown", (30, FOREVER), suspect="t2")
    rack.expect("NVLinkTraySilent", (300, FOREVER), host="t2")
    return rack


@story
def a_hot_rack_is_one_alert_and_an_acknowledged_gpu_none():
    rack = Timeline(450)
    for tray in range(4):
        rack.finding(tray, "", "gpu-slowdown", "warn", 60)
    rack.expect("NVLinkGpuSlowdown", (60, FOREVER), suspect="the domain")
    rack.declare(0, "ack", "t5 gpu1", 15, 9999, [("gpu1", "gpu-slowdown", "warn")])
    rack.finding(5, "gpu1", "gpu-slowdown", "warn", 60)
    return rack


@story
def a_leak_pages_at_once_and_outlasts_power_and_acknowledgements():
    rack = Timeline(750, trays=2)
    rack.declare(0, "ack", "t1", 15, 9999)
    rack.add(1, "nvlfabric_sensor_state", lambda time: 3 if 60 <= time < 120 else
             4 if 360 <= time < 540 else 1, sensor="plate", kind="leak")
    rack.finding(1, "", "leak", "fail", 60, 120, "t1 plate")
    rack.off(1, 120, 360)
    rack.add(0, "nvlfabric_sensor_state", lambda time: 4 + time // 15 % 2, sensor="a", kind="leak")
    rack.add(0, "nvlfabric_sensor_state", 3, sensor="b", kind="power")
    rack.expect("NVLinkCoolantLeak", (60, 540), wait=0, rack="A07", slot=2, serial="S10")
    return rack


@story
def an_acknowledgement_outlasts_the_power_of_its_holder_but_not_its_time():
    rack = Timeline(900, old=[1])
    rack.finding(1, LINK, "link-down", "fail", 30)
    rack.victim(4, 30)
    rack.declare(2, "ack", "t1 gpu1 nvlink5", 120, 720, DOWN)
    rack.declare(3, "ack", "t2", 135, 9999)
    rack.off(2, 180)
    rack.finding(1, "gpu0", "gpu-lost", "fail", 300)
    rack.expect("NVLinkFault", (30, 120), (720, FOREVER), suspect="t1 gpu1 nvlink5")
    rack.expect("NVLinkFault", (300, FOREVER), suspect="t1 gpu0")
    return rack


@story
def an_acknowledgement_covers_neither_a_failure_nor_a_new_gpu():
    rack = Timeline(750)
    for tray in (1, 2):
        rack.declare(0, "ack", f"t{tray} {LINK}", 15 * tray, 9999, [(LINK, "link-noise", "warn")])
        rack.finding(tray, LINK, "link-errors", "warn", 30)
    rack.finding(1, LINK, "link-down", "fail", 300, 315)
    rack.expect("NVLinkFault", (300, FOREVER), host="t1")
    rack.cut(2, 450, "nvlfabric_device_info")
    rack.gpu(2, 1, "NEW", 450)
    rack.expect("NVLinkWarning", (450, FOREVER), serial="NEW")
    return rack


@story
def a_repair_on_another_tray_ends_the_past_and_not_the_future():
    rack = Timeline(600, trays=2)
    rack.finding(1, LINK, "link-errors", "fail", 30, 420, quiet=True)
    rack.declare(0, "repair", "t1", 180)
    rack.finding(1, LINK, "link-errors", "fail", 420, quiet=True)
    rack.expect("NVLinkFault", (30, 180), (420, FOREVER))
    return rack


@story
def declared_empty_slots_never_alert():
    rack = Timeline(900, trays=4)
    rack.add(0, "nvlfabric_rack_trays", 3, domain="D")
    rack.add(0, "nvlfabric_rack_empty_slots", 2, domain="D")
    rack.cut(3, 60)
    for tray in (8, 9):
        rack.add(tray, "up", 0)
    return rack


@story
def a_tray_that_leaves_the_targets_shrinks_the_rack_unless_it_is_acknowledged():
    rack = Timeline(1050, trays=4)
    rack.declare(0, "ack", "t3", 15, 300)
    rack.cut(3, 60)
    rack.add(9, "up", 0, 75, 150)
    rack.expect("NVLinkDomainShrank", (300, FOREVER), wait=600, rack="A07")
    return rack


@story
def a_target_that_never_answered_and_missing_data_alert():
    rack = Timeline(750, trays=1)
    rack.add(9, "up", 0, 30)
    rack.finding(0, "gpu1", "not-read", "unknown", 30)
    rack.expect("NVLinkTraySilent", (30, FOREVER), instance="t9:9772")
    rack.expect("NVLinkUnknown", (30, FOREVER), wait=600, serial="S01")
    return rack


@pytest.mark.parametrize("tell", STORIES, ids=lambda tell: tell.__name__)
def test_alerts(tell, tmp_path):
    tell().run(tmp_path)


@pytest.mark.parametrize("threshold", [0, 1])
def test_a_clique_of_one_tray_alerts_unless_that_is_usual(threshold, tmp_path):
    rack = Timeline(450, old=[1])
    for tray in range(6):
        rack.add(tray, "nvlfabric_device_fabric_state", 4, device="gpu0")
        rack.add(tray, "nvlfabric_device_fabric_clique_id",
                 lambda time, tray=tray: 7 if tray == 1 and 60 <= time < 240 else 1, device="gpu0")
    rack.add(0, "nvlfabric_odd_clique_trays", threshold, domain="D")
    if threshold:
        rack.expect("NVLinkWarning", (60, 240), host="t1", slot=2)
    rack.run(tmp_path)


def test_retraining_over_a_day_alerts_for_growth_alone(tmp_path):
    hour = 3600
    rack = Timeline(26 * hour, trays=1, step=hour // 2)
    counts = [lambda time: 505 + time // (8 * hour), 505, lambda time: 505 * (time < 20 * hour)]
    for link, count in enumerate([*counts, counts[0]]):
        rack.add(0, "nvlfabric_port_link_recoveries_total", count, device="gpu1",
                 port=f"nvlink{link}")
    rack.declare(0, "repair", "t0 gpu1 nvlink3", 23 * hour)
    rack.expect("NVLinkRetraining", (24 * hour, FOREVER), wait=0, port="nvlink0", serial="S01")
    rack.run(tmp_path)


def test_the_other_rules_pass_their_tests_and_no_alert_is_without_one():
    tests = ROOT / "tests/prometheus/rules.test.yml"
    run(program("promtool"), "test", "rules", tests)
    text = tests.read_text() + (ROOT / "tests/e2e/test_alert_rules.py").read_text()
    for alert in re.findall(r"- alert: (\w+)", (SHIPPED / "nvlfabric.rules.yml").read_text()):
        assert f"alertname: {alert}\n" in text or f'expect("{alert}"' in text
