# SPDX-License-Identifier: GPL-2.0
"""Acknowledgements in a rack that is partly on release 0.1."""
import json
import os

from harness import release, run, wait_for
from harness.daemon import Daemon, peers
from harness.history import sample_times

SIM = ("--sim", "gb200-nvl72:link-down", "--interval", 0.1, "--sim-node")
ACK = ("ack", "tray14/gpu3/nvlink11", "--for", "1h", "--reason", "RMA-123", "--config", os.devnull)


def test_a_new_tray_stores_it_for_an_old_one_and_old_readers_go_on(tmp_path):
    with Daemon(*SIM, 0) as new, Daemon(*SIM, 14, program=release.program("nvld")) as old:
        source = ("--peers", peers([new, old]))
        assert "too old" in run("nvlctl", *ACK, *source, "--socket", old.socket, status=1).stderr

        def acknowledged():
            made = run("nvlctl", *ACK, *source, "--socket", new.socket, "--json", status=None)
            return not made.returncode and json.loads(made.stdout)["findings"]
        (finding,) = wait_for(acknowledged, "the finding")
        assert finding["rule"] == "link-down" and finding["acknowledged"]["reason"] == "RMA-123"

        # After its first snapshot it takes updates, which now have a column that it does not know.
        path = tmp_path / "old.nvlrec"
        run(release.program("nvlctl"), "record", "--peers", new.address, "--config", os.devnull,
            "--interval", 0.1, "--duration", 2, "-o", path)
        assert len(set(sample_times(path))) > 2
        frames = run("nvlctl", "show", "--json", "--follow", "--replay", path).stdout.splitlines()
        assert "down" not in {json.loads(frame)["nodes"][0]["state"] for frame in frames}
