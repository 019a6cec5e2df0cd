# SPDX-License-Identifier: GPL-2.0
"""Runs the cmocka programs, counts the cases of TAP suites, and prints the closing line."""
import collections
import contextlib
import os
import re

import pytest

from harness import BUILD, run
from harness.procs import Process

TAP_RESULT = re.compile(r"^(ok|not ok) \d+.*$", re.MULTILINE)
TAP_PLAN = re.compile(r"^1\.\.(\d+)", re.MULTILINE)

totals = collections.Counter()
skipped_cases = []


@pytest.fixture(scope="session", autouse=True)
def own_configuration(tmp_path_factory):
    """Keeps the programs from the machine's own daemon, credentials and peer lists."""
    path = tmp_path_factory.mktemp("etc") / "nvlfabric.conf"
    path.write_text("[network]\nsocket = no-such.sock\ncredentials = .\n"
                    "[rack]\nimex_config = none\nslurm_dir = none\n")
    os.environ["NVLFABRIC_CONFIG"] = str(path)


def count_tap(item, text):
    results = [match.group(0).strip() for match in TAP_RESULT.finditer(text)]
    failed = [line for line in results if line.startswith("not ok")]
    skipped = [line for line in results if line not in failed and "# SKIP" in line.upper()]
    passed = len(results) - len(failed) - len(skipped)
    item.user_properties.append(("tap", [passed, len(failed), skipped]))
    planned = sum(map(int, TAP_PLAN.findall(text)))
    assert not failed, "\n".join([*failed, "", text[-20000:]])
    assert results and len(results) == planned, f"{len(results)} of {planned} cases ran\n{text}"


@pytest.fixture
def tap(request):
    """tap(text) counts each case of a TAP report as a test, and fails if one failed or is lost."""
    return lambda text: count_tap(request.node, text)


@contextlib.contextmanager
def spawner():
    with contextlib.ExitStack() as started:
        def start(*args, **options):
            process = Process(*args, **options)
            started.callback(process.stop)
            return process
        yield start


@pytest.fixture
def spawn():
    """spawn(program, *args, env=...) starts a Process, which is stopped after the test."""
    with spawner() as start:
        yield start


@pytest.fixture(scope="module")
def spawn_for_module():
    with spawner() as start:
        yield start


class UnitProgram(pytest.Item):
    def runtest(self):
        result = run(BUILD / "tests/unit" / self.path.stem, status=None, timeout=900,
                     env={"CMOCKA_MESSAGE_OUTPUT": "TAP"})
        count_tap(self, result.stdout + result.stderr)
        assert result.returncode == 0, result.stdout + result.stderr

    def repr_failure(self, excinfo):
        return str(excinfo.value)

    def reportinfo(self):
        return self.path, 0, self.path.name


class UnitFile(pytest.File):
    def collect(self):
        yield UnitProgram.from_parent(self, name="cmocka")


def pytest_collect_file(parent, file_path):
    if file_path.parent.name == "unit" and file_path.match("test_*.c"):
        return UnitFile.from_parent(parent, path=file_path)


def pytest_collectreport(report):
    if not report.passed:
        totals[report.outcome] += 1


def pytest_runtest_logreport(report):
    suites = [value for name, value in report.user_properties if name == "tap"]
    if report.when == "call" and suites:
        for passed, failed, skipped in suites:
            totals.update(passed=passed, failed=failed, skipped=len(skipped))
            skipped_cases.extend(skipped)
        if not report.passed and not any(failed for _, failed, _ in suites):
            totals[report.outcome] += 1
    elif report.when == "call" or not report.passed:
        totals[report.outcome] += 1


def pytest_sessionfinish(session):
    if totals["skipped"] and os.environ.get("NVL_NO_SKIP"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_unconfigure(config):
    if hasattr(config, "workerinput"):
        return
    for line in skipped_cases:
        print(line)
    if totals["skipped"] and os.environ.get("NVL_NO_SKIP"):
        print("NVL_NO_SKIP is set, so a skipped test is a failure.")
    print(f"{totals['passed']} passed, {totals['failed']} failed, {totals['skipped']} skipped")
