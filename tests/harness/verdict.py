# SPDX-License-Identifier: GPL-2.0
"""nvlctl check and explain, and log lines in the driver's formats to give them."""
import json

from harness import run, wait_for

EXITS = {"pass": 0, "warn": 1, "fail": 2, "unknown": 3}

SIGNAL = 0x004505c6
PEER = 0x021425c6


def judged(*args, **options):
    """The JSON of a verb that gives a verdict, whose exit code must agree with it."""
    result = run("nvlctl", *args, "--json", status=None, **options)
    assert result.stdout, result.stderr
    report = json.loads(result.stdout)
    assert result.returncode == EXITS[report["verdict"]]
    return report


def check(*args, **options):
    return judged("check", "--kernel-log", "none", *args, **options)


def explain(*args, **options):
    return judged("explain", *args, **options)


def settled(*args, until=lambda report: True, **options):
    """The first check that has all its data, and for which until() holds."""
    def attempt():
        report = check(*args, **options)
        return report if report["verdict"] != "unknown" and until(report) else None
    return wait_for(attempt, "a verdict", timeout=180)


def place(part):
    return tuple(part[key] for key in ("node", "device", "port") if key in part)


def only_finding(report):
    assert len(report["findings"]) == 1, report["findings"]
    return report["findings"][0]


def xid(pci, code, text):
    return f"NVRM: Xid (PCI:{pci[:10]}): {code}, {text}"


def nvlink5(pci, code, unit, level, link, word):
    words = " ".join(f"0x{value:08x}" for value in (word, 0, 0, 0, 0, 0))
    return xid(pci, code, f"{unit} {level} XC0 i0 Link {link:02d} ({words})")


def link_down(pci, link, word=SIGNAL):
    return nvlink5(pci, 149, "NETIR_LINK_EVT", "Fatal", link, word)


def ber_event(pci, link):
    return nvlink5(pci, 149, "NETIR_BER_EVENT", "Nonfatal", link, 0x00080226)


def echo(pci, link=3):
    unit = "pid=4242, name=ray::Worker, RLW_SRC_TRACK"
    return nvlink5(pci, 145, unit, "Nonfatal", link, 0x040808e2)
