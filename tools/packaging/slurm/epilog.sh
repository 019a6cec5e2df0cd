#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Slurm Epilog: log what changed on this node's links during the job.
# It always succeeds, since Slurm drains a node whose epilog fails.

# This may be a link, and a file that "." cannot read ends the shell with a failure.
common=$(command -p readlink -f "$0")
common=${common%/*}/common.sh
if [ ! -r "$common" ]; then
	logger -t nvlfabric "cannot read $common, so nothing is checked"
	exit 0
fi
# shellcheck source=tools/packaging/slurm/common.sh
. "$common"

# Slurm runs the epilog even where it never ran the prolog.
[ -s "$BASELINE" ] || exit 0

if snapshot "$BASELINE.after"; then
	limited nvlctl diff "$BASELINE" "$BASELINE.after" 2>&1 | log
fi
rm -f "$BASELINE" "$BASELINE.after"
exit 0
