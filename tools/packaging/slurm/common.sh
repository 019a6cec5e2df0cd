# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh disable=SC2034
# What the Slurm scripts share: the site's settings, and a few functions.

# Slurm sets no search path.
PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
DRAIN_ON=fail
TIMEOUT=5
NVLCTL_OPTIONS=
CHECK_OPTIONS=
STATE_DIR=/run/nvlfabric-slurm
HOST=$(uname -n)
NODE=${SLURMD_NODENAME:-${HOST%%.*}}

settings=${NVLFABRIC_SLURM_SETTINGS:-/etc/default/nvlfabric-slurm}
if [ -r "$settings" ]; then
	# A syntax error would end the shell with a status that makes Slurm drain the node.
	if settings_text=$(tr -d '\r' <"$settings") && (eval "$settings_text"); then
		eval "$settings_text"
	else
		logger -t nvlfabric "$settings has a mistake, so nothing is checked"
		exit 0
	fi
fi
export PATH
# The options are split into words, and a hostlist's brackets are no pattern.
set -f

BASELINE=$STATE_DIR/job-$SLURM_JOB_ID.json

log() {
	sed -e '/^$/d' -e "s/^/${SLURM_JOB_ID:+job $SLURM_JOB_ID: }/" | logger -t nvlfabric
}

limited() {
	timeout -k 1 "$TIMEOUT" "$@"
}

# Whether word $1 is in the list $2.
listed() {
	printf '%s\n' "$2" | grep -q -i -w "$1"
}

# Traffic counters can tell what a job did, so the files are for root alone.
snapshot() {
	# shellcheck disable=SC2086
	(umask 077 && mkdir -p "$STATE_DIR" &&
		limited nvlctl show --json $NVLCTL_OPTIONS >"$1") && return
	rm -f "$1"
	echo "could not take a snapshot of the links" | log
	return 1
}
