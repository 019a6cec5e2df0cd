# SPDX-License-Identifier: GPL-2.0
"""The verbs that need every tray's journal wait for a peer that a live view would call slow."""
import json
import time

import pytest

from harness import run, wait_for
from harness.daemon import sim_rack
from harness.rack import Relay, states, write_config

DELAY = 1.5


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The options for two trays, of which tray01 takes DELAY to give a snapshot."""
    def delay(path, data):
        if path.startswith("/v1/snapshot") and data.startswith(b"HTTP/"):
            time.sleep(DELAY)
        return data
    with sim_rack(count=2) as rack, Relay(rack[1]) as relay:
        relay.edit = delay
        yield ["--config", write_config(tmp_path_factory.mktemp("slow")),
               "--peers", f"{rack[0].address},{relay.address}"]


def test_a_view_does_not_wait(source):
    text = wait_for(lambda: run("nvlctl", "show", "--json", *source, status=None).stdout)
    assert states(json.loads(text)).get("tray01") != "live"


def test_history_waits(source):
    def watched():
        result = run("nvlctl", "history", "--json", *source, status=None)
        return result.stdout and json.loads(result.stdout)["links_watched"]
    wait_for(lambda: watched() == 2 * 72, "the links of both trays")
