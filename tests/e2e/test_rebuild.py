# SPDX-License-Identifier: GPL-2.0
"""What make rebuilds after a change, with the real makefiles and one-line sources."""
import shutil

import pytest

from harness import ROOT, run
from harness.qemu import setting

MAIN = '#include <stdio.h>\nint main(void) { return puts(NVL_VERSION) < 0; }\n'
SOURCES = {"tools/nvld/main.c": MAIN, "tests/unit/test_one.c": MAIN, "tests/stress/races.c":
           "int main(void) { return 0; }\n", "tools/lib/one.c": "int one;\n",
           "tools/lib/two.c": "int two;\n",
           **{f"tools/lib/source/nvml/{name}": "" for name in ("layout.c", "layout.h", "abi.h")}}
PROGRAM, UNIT_TEST = "build/bin/nvld", "build/tests/unit/test_one"
DOUBLE, STRESS = "build/fakes/nvml/libnvidia-ml.so.1", "build/tests/stress/races"
OBJECT = "build/obj/tools/lib/one.o"
OUTPUTS = (PROGRAM, UNIT_TEST, DOUBLE, STRESS, OBJECT)
# What the make that runs the tests may have been given.
INHERITED = "MAKEFLAGS O SANITIZE WERROR CC CFLAGS CPPFLAGS LDFLAGS LDLIBS".split()


def make(tree, *args):
    unset = [f"--unset={name}" for name in INHERITED]
    run("env", *unset, "make", "-C", tree, *args)


def rebuilt(tree, *settings, outputs=OUTPUTS, goals=None):
    before = {name: (tree / name).stat().st_mtime_ns for name in outputs}
    make(tree, *settings, *(goals or outputs))
    return {name for name in outputs if (tree / name).stat().st_mtime_ns != before[name]}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    tree = tmp_path_factory.mktemp("tree")
    files = dict(SOURCES)
    for pattern in ("Makefile", "scripts/*.mk", "tools/**/rules.mk", "tests/**/rules.mk",
                    "tests/selftests/Makefile"):
        files.update({path.relative_to(ROOT): path.read_text() for path in ROOT.glob(pattern)})
    for name, text in files.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text)
    make(tree, *OUTPUTS)
    return tree


@pytest.fixture
def tree(built, tmp_path):
    return shutil.copytree(built, tmp_path / "tree")


def test_nothing_is_rebuilt_when_nothing_changed(tree):
    """The unit tests' own LDLIBS must not count against the objects that they share."""
    for goal in (UNIT_TEST, PROGRAM, DOUBLE):
        assert not rebuilt(tree, goals=[goal])


@pytest.mark.parametrize("flag, expected", [
    ("CC=gcc", OUTPUTS),
    ("WERROR=1", OUTPUTS),
    ("CPPFLAGS=-DNOTE='\"a, #1 $$x 100%\\n\"'", (PROGRAM, UNIT_TEST, DOUBLE, OBJECT)),
    ("CFLAGS=-O0", (PROGRAM, UNIT_TEST, OBJECT)),
    ("LDFLAGS=-Wl,-z,now", (PROGRAM, UNIT_TEST)),
])
def test_a_flag_rebuilds_what_uses_it_once(tree, flag, expected):
    assert rebuilt(tree, flag) == set(expected)
    assert not rebuilt(tree, flag)
    assert rebuilt(tree) == set(expected)


def test_a_new_version_reaches_the_programs(tree):
    edit(tree / "Makefile", "\nVERSION := ", "\nVERSION := 99.")
    make(tree, PROGRAM)
    assert run(tree / PROGRAM).stdout.startswith("99.")
    make(tree, PROGRAM, "VERSION=7.7")
    assert run(tree / PROGRAM).stdout == "7.7\n"


@pytest.mark.parametrize("rules, flag, expected", [
    ("tests/rules.mk", "-lcmocka", UNIT_TEST),
    ("tests/fakes/nvml/rules.mk", "-fvisibility=hidden", DOUBLE),
])
def test_a_flag_written_in_a_makefile_counts(tree, rules, flag, expected):
    edit(tree / rules, flag, f"{flag} -pipe")
    assert rebuilt(tree) == {expected}


def test_a_deleted_source_leaves_the_programs(tree):
    (tree / "tools/lib/two.c").unlink()
    assert rebuilt(tree) == {PROGRAM, UNIT_TEST}


def test_a_changed_source_is_compiled(tree):
    edit(tree / "tools/lib/one.c", "one", "uno")
    assert rebuilt(tree) == {PROGRAM, UNIT_TEST, OBJECT}


def test_the_selftests_follow_the_flags(tree):
    (tree / "tests/selftests/lib").mkdir()
    (tree / "tests/selftests/lib/one.c").write_text("#include <kselftest.h>\n")
    (tree / "tests/selftests/one_test.c").write_text("int main(void) { return 0; }\n")
    (tree / "tests/fakes/kmod").mkdir()
    (tree / "tests/fakes/kmod/traffic.h").touch()
    tools = f"KERNEL_TOOLS={setting('NVL_KERNEL_TOOLS')}"
    selftest = {"outputs": ["build/tests/selftests/one_test"], "goals": [tools, "vm-selftests"]}
    make(tree, *selftest["goals"])
    assert not rebuilt(tree, **selftest)
    for flag in ("CFLAGS=-O0", "LDFLAGS=-s"):
        assert rebuilt(tree, flag, **selftest)
        assert not rebuilt(tree, flag, **selftest)
