# SPDX-License-Identifier: GPL-2.0
# Other makers' TLS and HTTP for the daemon's tests, and the tools that give it namespaces.
TEST_PACKAGES += curl openssl iproute2 util-linux
