# SPDX-License-Identifier: GPL-2.0
# The tests give "nvlctl topo --dot" to Graphviz itself.
TEST_PACKAGES += graphviz
