# SPDX-License-Identifier: GPL-2.0
"""What every test needs: paths, the programs, the public samples and waiting."""
import json
import os
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("NVL_BUILD", ROOT / "build"))
CACHE = Path(os.environ.get("NVL_CACHE", Path.home() / ".cache/nvlfabric"))
BIN = BUILD / "bin"
SAMPLES = Path(os.environ.get("NVL_SAMPLES", ROOT.parent / "shared/samples"))

# A sanitizer's own exit code would be 1, which the programs use too.
SANITIZER_EXIT = 99
os.environ["ASAN_OPTIONS"] = f"exitcode={SANITIZER_EXIT}"
os.environ["LSAN_OPTIONS"] = f"print_suppressions=0:suppressions={Path(__file__).parent}/lsan.supp"
os.environ["UBSAN_OPTIONS"] = f"exitcode={SANITIZER_EXIT}:print_stacktrace=1"
# A systemd service's folder is no place for a test daemon's history.
os.environ.pop("STATE_DIRECTORY", None)


def sample(name):
    """The path of a public capture. Skips the test where they are not to hand."""
    path = SAMPLES / name
    if not path.exists():
        pytest.skip(f"the public capture {name} is not here; set NVL_SAMPLES to their folder")
    return path


def command(program, args):
    """Our own programs by name; any other by its path, or from PATH."""
    path = BIN / program if program in ("nvld", "nvlctl", "nvltop") else program
    return [str(path), *map(str, args)]


def run(program, *args, env=None, status=0, timeout=120, input=None, **options):
    """Run a program to its end. It must exit with status; None allows any but a crash."""
    result = subprocess.run(command(program, args), env={**os.environ, **(env or {})},
                            input=input or "", capture_output=True, encoding="utf-8",
                            errors="backslashreplace", timeout=timeout, **options)
    told = f"exit {result.returncode} from {result.args}\n{result.stdout[-3000:]}{result.stderr}"
    assert 0 <= result.returncode != SANITIZER_EXIT, told
    assert status in (None, result.returncode), told
    return result


def show(*args, **options):
    """The snapshot that nvlctl show gives for these options."""
    return json.loads(run("nvlctl", "show", "--json", *args, **options).stdout)


def wait_for(condition, what="the condition", timeout=60):
    """Poll until condition() is true, and return its value."""
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if value:
            return value
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.05)


def devices(snapshot, kind="gpu"):
    return [dev for node in snapshot["nodes"] for dev in node["devices"] if dev["type"] == kind]


def ports(device, kind="nvlink"):
    return [port for port in device["ports"] if port["kind"] == kind]
