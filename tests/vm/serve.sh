# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# Runs commands for guest.py: one a line on the console, with octal escapes.

stty raw -echo

# The heartbeat also carries the last line that the running command wrote.
while sleep 5; do
	echo "@@alive $(tail -n 1 /run/stdout 2>/dev/null | head -c 200)@@"
done &

echo "@@ready@@"
while read -r line; do
	# New files each time: a job left in the background may still hold the last ones.
	rm -f /run/stdout /run/stderr
	(eval "$(printf %b "$line")") </dev/null >/run/stdout 2>/run/stderr
	status=$?
	printf @@stdout@@
	cat /run/stdout
	printf @@stderr@@
	[ ! -s /run/stderr ] || cat /run/stderr
	echo "@@status $status@@"
done
