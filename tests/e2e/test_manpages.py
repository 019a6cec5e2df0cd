# SPDX-License-Identifier: GPL-2.0
"""The man pages and bash completion, held against what the programs say of themselves."""
import re
import shlex

import pytest

from harness import BIN, ROOT, run

MAN = ROOT / "Documentation/man"
# What bash does at a Tab: it parts the line at spaces, and makes words of each : and = too.
COMPLETE = r"""
. /usr/share/bash-completion/bash_completion
. "$1"
COMP_LINE=$2 COMP_POINT=${#2}
shift 2
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
[[ $(complete -p "${1##*/}") =~ -F\ ([^ ]+) ]] && "${BASH_REMATCH[1]}" "$1"
printf '%s\n' "${COMPREPLY[@]}"
"""


def plain(roff):
    """A line of a page as it is printed."""
    roff = re.sub(r"\\f.|\\c|\\&", "", roff).replace("\\-", "-")
    return "".join(shlex.split(roff)[1:]) if roff.startswith(".") else roff


def parts(page, level):
    """The text under each heading of this level, by the heading."""
    pieces = re.split(rf"^\.{level} (.*)\n", page, flags=re.MULTILINE)
    return {plain(heading): text for heading, text in zip(pieces[1::2], pieces[2::2])}


def section(name, heading):
    return parts((MAN / name).read_text(), "SH")[heading]


def entries(text):
    return {plain(tag) for tag in re.findall(r"^\.TP\n(.*)\n(?!\.TP)", text, re.MULTILINE)}


def described(text):
    shared = section("nvlfabric.7", "SOURCE OPTIONS") if "takes the source options" in text else ""
    return entries(text) | entries(shared)


def options(*command):
    listed = re.findall(r"^ +((?:-., )?--[a-z0-9-]+(?: [A-Z]\S*)?)(?:  |$)",
                        re.sub(r"(?m)^ {7,}.*", "", run(*command, "--help").stdout), re.MULTILINE)
    assert "-h, --help" in listed
    return set(listed)


def verbs():
    return re.findall(r"^  ([a-z-]+) ", run("nvlctl", "--help").stdout, re.MULTILINE)


def complete(line, **where):
    words = re.findall(r"[^ :=]+|[:=]|(?<= )$", line)
    return set(run("bash", "-c", COMPLETE, "bash", ROOT / "tools/packaging/bash/nvlfabric.bash",
                   line, *words, env={"PATH": f"{BIN}:/usr/bin:/bin"}, **where).stdout.split())


def test_pages_are_well_formed():
    run("mandoc", "-T", "lint", "-W", "warning", *sorted(MAN.iterdir()))


@pytest.mark.parametrize("program, page", [("nvltop", "nvltop.1"), ("nvld", "nvld.8")])
def test_a_page_has_the_options_of_its_program(program, page):
    assert described(section(page, "OPTIONS")) == options(program)


def test_each_verb_has_its_operands_and_options():
    written = parts(section("nvlctl.1", "VERBS"), "SS")
    common = entries(section("nvlctl.1", "OPTIONS"))
    assert {heading.split()[0] for heading in written} == set(verbs())
    for heading, text in written.items():
        verb, _, operands = heading.partition(" ")
        usage = run("nvlctl", verb, "--help").stdout.splitlines()[0]
        assert usage == f"Usage: nvlctl {verb} [OPTION...] {operands}".strip()
        assert described(text) | common == options("nvlctl", verb), verb


def test_the_configuration_page_has_every_section_and_key(tmp_path):
    def choices(text, after):
        (tmp_path / "conf").write_text(text)
        refusal = run("nvlctl", "check", "--list-thresholds", "--config", tmp_path / "conf",
                      status=3)
        return set(re.findall(r"\w+", refusal.stderr.split(after)[1]))

    written = parts(section("nvlfabric.conf.5", "SECTIONS"), "SS")
    assert {name.strip("[]") for name in written} == choices("x = 1\n", "the sections are")
    for name, text in written.items():
        keys = {entry.split()[0] for entry in entries(text)}
        assert keys == choices(f"{name}\nx = 1\n", "it has")
    limits = run("nvlctl", "check", "--list-thresholds").stdout
    assert entries(written["[thresholds]"]) == set(re.findall(r"^\w+ = .*", limits, re.MULTILINE))


def test_the_overview_has_every_parameter_of_the_module():
    source = "".join(path.read_text() for path in (ROOT / "kmod").rglob("*.c"))
    settable = re.findall(r'MODULE_PARM_DESC\((\w+),\s+"(?!Read-only)', source)
    assert entries(section("nvlfabric.7", "MODULE PARAMETERS")) == set(settable)


def test_completion_offers_each_verb_and_option():
    assert complete("nvlctl ") == set(verbs())
    for command in [["nvltop"], ["nvld"]] + [["nvlctl", verb] for verb in verbs()]:
        names = {re.search(r"--\S+", option)[0] for option in options(*command)}
        assert complete(f"{' '.join(command)} -") == names, command


@pytest.mark.parametrize("line, offered", [
    ("nvlctl --li", "--links"),
    ("nvlctl --source k", "kernel"),
    ("nvltop --source=n", "nvml"),
    ("nvld --source ", "daemon kernel nvml pci"),
    ("nvltop --sim gb200", "gb200-nvl72 gb200-nvl36x2"),
    ("nvltop --sim gb200-nvl72:all-t", "all-to-all"),
    ("nvltop --sim gb200-nvl72:idle+link-d", "idle+link-down idle+link-degrading"),
    ("nvltop --threshold downs_", "downs_warn= downs_fail="),
    ("nvltop --replay ra", "rack.nvlrec racks"),
    ("nvlctl record -o ra", "rack.nvlrec racks"),
    ("nvld --credentials ra", "racks"),
    ("nvlctl diff --json ra", "rack.nvlrec racks"),
    ("nvlctl stat --json ra", "rack.nvlrec racks"),
    ("nvlctl stat -o out -- nvlto", "nvltop"),
    ("nvlctl stat -- nvltop --sim gb200-nvl7", "gb200-nvl72"),
    ("nvlctl keygen ra", "racks"),
    ("nvltop --interval ra", ""),
    ("nvlctl show ra", ""),
    ("nvlctl nonsense -", ""),
])
def test_completion_of_values(tmp_path, line, offered):
    (tmp_path / "rack.nvlrec").touch()
    (tmp_path / "racks").mkdir()
    assert complete(line, cwd=tmp_path) == set(offered.split())
