# SPDX-License-Identifier: GPL-2.0
"""make install and make uninstall, always into a temporary folder."""
import json
import os
import stat

import pytest

from harness import BUILD, ROOT, devices, run

PROGRAMS = ("nvlctl", "nvld", "nvltop")
EXECUTABLE = {*(f"bin/{name}" for name in PROGRAMS),
              "share/nvlfabric/slurm/check.sh", "share/nvlfabric/slurm/epilog.sh"}
READABLE = {*(f"share/bash-completion/completions/{name}" for name in PROGRAMS),
            "share/man/man1/nvlctl.1", "share/man/man1/nvltop.1", "share/man/man5/nvlfabric.conf.5",
            "share/man/man7/nvlfabric.7", "share/man/man8/nvld.8", "share/doc/nvlfabric/daemon.md",
            "lib/systemd/system/nvld.service", "lib/sysusers.d/nvlfabric.conf",
            "lib/udev/rules.d/80-nvlfabric.rules", "share/nvlfabric/slurm/common.sh",
            "share/nvlfabric/prometheus/nvlfabric.rules.yml",
            "share/nvlfabric/prometheus/alertmanager.yml",
            "share/nvlfabric/grafana/nvlfabric.json"}


def make(target, stage, *settings):
    """With no kernel headers, and under a umask that would hide the files from other users."""
    return run("make", "-C", ROOT, target, f"O={os.path.relpath(BUILD, ROOT)}", f"DESTDIR={stage}",
               "KDIR=/nonexistent", *settings, env={"MAKEFLAGS": ""}, umask=0o077).stdout


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    stage = tmp_path_factory.mktemp("stage")
    assert "Installed the programs only" in make("install", os.path.relpath(stage, ROOT))
    assert [path.name for path in stage.iterdir()] == ["usr"]
    return stage / "usr/local"


def test_every_file_has_its_place_and_mode(installed):
    assert files(installed) >= EXECUTABLE | READABLE
    for path in installed.rglob("*"):
        runs = path.is_dir() or str(path.relative_to(installed)) in EXECUTABLE
        assert stat.S_IMODE(path.lstat().st_mode) == (0o755 if runs else 0o644), path


def test_the_programs_run_without_the_checkout(installed):
    def hidden(program, *args):
        script = 'mount -t tmpfs none "$0" && cd / && exec "$@"'
        return run("unshare", "--map-root-user", "--mount", "sh", "-c", script, ROOT,
                   installed / "bin" / program, *args).stdout

    assert len(devices(json.loads(hidden("nvlctl", "--json", "--sim", "gb200-nvl72")))) == 72
    assert "72/72 GPUs" in hidden("nvltop", "--once", "--sim", "gb200-nvl72")
    assert hidden("nvld", "--version").startswith("nvld (nvlfabric) ")


@pytest.mark.parametrize("prefix, folder, command", [
    ("/usr/", "usr", "/usr/bin/nvld"),
    ("/opt/R&D 100%", "opt/R&D 100%", '"/opt/R&D 100%%/bin/nvld"'),
])
def test_uninstall_removes_all_of_ours_and_nothing_else(tmp_path, prefix, folder, command):
    stage = tmp_path / "a stage"
    other = stage / folder / "bin/other"
    other.parent.mkdir(parents=True)
    other.touch()
    make("install", stage, f"PREFIX={prefix}")
    unit = (stage / folder / "lib/systemd/system/nvld.service").read_text()
    assert f"\nExecStart={command}\n" in unit

    for _ in range(2):
        make("uninstall", stage, f"PREFIX={prefix}")
        assert files(stage) == {f"{folder}/bin/other"}
        assert not list(stage.rglob("*nvl*"))
