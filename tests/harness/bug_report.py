# SPDX-License-Identifier: GPL-2.0
"""Writes a machine of the NVML double as nvidia-bug-report.sh would.

The frame follows real reports and the script. No real report of a host with NVLink was seen, so
the sections of nvidia-smi come from smi.py.
"""
import gzip
from datetime import datetime, timedelta, timezone

from harness import nvml, smi
from harness.nvml_machines import TRAY_PCI
from harness.verdict import echo, link_down

RULE = "_" * 44 + "\n\n"
WHEN = datetime(2026, 3, 9, 10, 30, tzinfo=timezone.utc)
FAULT_AT = WHEN - timedelta(minutes=20)
BOOT = WHEN - timedelta(days=2)
CAUSE = ("tray03", "gpu1", "nvlink5")


def kernel_logs(host, messages, zone):
    """Each (time, text) three times over, as a host with rsyslog has it."""
    stamped = [(time.astimezone(zone), f"[{(time - BOOT).total_seconds():12.6f}]", text)
               for time, text in [(BOOT + timedelta(seconds=9), "NVRM: loading NVIDIA UNIX Open "
                                   "Kernel Module for aarch64"), *messages]]
    return [
        "Scanning kernel log files for NVIDIA kernel messages:\n\n  /var/log/kern.log:\n"
        + "".join(f"{time.isoformat(timespec='microseconds')} {host} kernel: {up} {text}\n"
                  for time, up, text in stamped)
        + "\n  journalctl -b -0:\n"
        + "".join(f"{time:%b %d %T} {host} kernel: {text}\n" for time, _, text in stamped)
        + "\n  journalctl -b -1:\n",
        "dmesg:\n\n" + "".join(f"{up} {text}\n" for _, up, text in stamped)]


def report(host, machine, messages=(), when=WHEN, uptime=0, filler=""):
    """@uptime is that of the counters, as in smi.py. @filler is one more section."""
    commands = {
        "--query": smi.query(machine, when.timestamp()),
        "nvlink --errorcounters": smi.nvlink_errors(machine, uptime),
        "nvlink --remotelinkinfo": smi.nvlink_remote(machine),
        "nvlink --status": smi.nvlink_status(machine)}
    sections = [
        "Start of NVIDIA bug report log file.\n\n"
        f"Date: {when:%a %b %e %T %Z %Y}\nuname: Linux {host} 6.8.0-64k #1 SMP aarch64 GNU/Linux\n",
        f"*** /proc/cmdline\n*** ls: -r--r--r-- 1 root root 0 {when:%F %T}.000000000 {when:%z} "
        "/proc/cmdline\nro quiet\n",
        filler,
        *kernel_logs(host, messages, when.tzinfo),
        *(f"/usr/bin/nvidia-smi {command}\n\n{output}" for command, output in commands.items()),
        "End of NVIDIA bug report log file.\n"]
    return "".join(f"{RULE}{section}\n" for section in sections if section)


def rack(faulty=True, system="gb200-nvl72"):
    """Each tray's (host, machine, messages). CAUSE goes down, and all other GPUs notice."""
    for index in range(18):
        host, machine, messages = f"tray{index:02}", nvml.tray(index, system), []
        for n, pci in enumerate(TRAY_PCI if faulty else []):
            if (host, f"gpu{n}") == CAUSE[:2]:
                machine.gpus[n].links[5].state = "down"
                messages.append((FAULT_AT, link_down(pci, 5)))
            else:
                messages.append((FAULT_AT + timedelta(seconds=1 + n), echo(pci, n)))
        yield host, machine, messages


def write_rack(folder, **options):
    """As people collect it: a folder for each tray, with a file of the same name in each."""
    for host, machine, messages in rack(**options):
        (folder / host).mkdir(parents=True)
        (folder / host / "nvidia-bug-report.log.gz").write_bytes(
            gzip.compress(report(host, machine, messages).encode(), 1))
    return folder
