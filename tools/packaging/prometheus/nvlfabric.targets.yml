# SPDX-License-Identifier: GPL-2.0
# Every tray of every rack, in any order: the daemons say which rack they are in.
# For example:  - targets: ["tray00:9772", "tray01:9772"]
- targets: []
