# SPDX-License-Identifier: GPL-2.0
# Two small programs that let the tests drive the library's client side one step at a time.

TEST_PACKAGES += iproute2 mount openssl util-linux

PEER_DRIVERS := $(O)/tests/peers/follow $(O)/tests/peers/list
TEST_DEPS += $(PEER_DRIVERS)

$(PEER_DRIVERS): $(O)/tests/peers/%: $(O)/obj/tests/peers/%.o $(LIB_OBJECTS) FORCE
	$(link)

BENCH_TARGETS += bench-peers
.PHONY: bench-peers
bench-peers: tools $(PEER_DRIVERS) ## Time reads of a rack while one of its peers fails and recovers
	@NVL_BUILD=$(abspath $(O)) PYTHONPATH=tests $(PYTHON) -B tests/bench/peers.py
