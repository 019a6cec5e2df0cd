# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# The guest of "make run-vm".

insmod "$NVLFABRIC_KO"
nvld --sim gb200-nvl72:link-down --sim-node 14 >/tmp/nvld.log 2>&1 &
daemon=$!
until [ -e /sys/class/nvlfabric/gpu3/ports/nvlink0/tx_bytes_per_sec ]; do
	kill -0 $daemon 2>/dev/null || { cat /tmp/nvld.log && exit 1; }
	sleep 0.2
done

cat <<END

Linux $(uname -r) with the real nvlfabric.ko, fed by nvld with one SIMULATED GB200 tray,
which has one link down. No value here comes from hardware. Try:

  ls /sys/class/nvlfabric
  cat /sys/class/nvlfabric/gpu2/ports/nvlink5/tx_bytes_per_sec
  grep -lx -e down -e disabled /sys/class/nvlfabric/gpu*/ports/nvlink*/state
  nvlctl show --source kernel
  nvltop --source kernel
  nvlctl events & sleep 1; kill -STOP $daemon; sleep 5; kill -CONT $daemon

"exit" powers the guest off.

END
# So that the manual's commands work as they are written.
printf '#!/bin/sh\nexec "$@"\n' >/bin/sudo && chmod +x /bin/sudo
export PS1='simulated:\w# '
setsid cttyhack sh
