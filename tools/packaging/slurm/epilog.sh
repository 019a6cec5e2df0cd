#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Slurm Epilog: log what changed on this node's links during the job.
# It always succeeds, since Slurm drains a node whose epilog fails.

# shellcheck source=tools/packaging/slurm/common.sh
. "${0%/*}/common.sh" || exit 0

# Slurm runs the epilog even where it never ran the prolog.
[ -s "$BASELINE" ] || exit 0

if snapshot "$BASELINE.after"; then
	limited nvlctl diff "$BASELINE" "$BASELINE.after" 2>&1 | log
fi
rm -f "$BASELINE" "$BASELINE.after"
exit 0
