#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# "make run": nvltop on this host's GPUs if it has any, else on the simulated rack.
set -eu

bin=$1

if report=$("$bin/nvlctl" show 2>&1); then
	exec "$bin/nvltop"
fi
echo "${report#nvlctl: }"
echo "So this is a SIMULATED GB200 NVL72 rack: $bin/nvltop --sim gb200-nvl72"
exec "$bin/nvltop" --sim gb200-nvl72
