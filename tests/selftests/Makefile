# SPDX-License-Identifier: GPL-2.0
# The module's kselftests. KSFT is tools/testing/selftests in a kernel source tree:
#
#	make -C tests/selftests KSFT=... run_tests

ifeq ($(KSFT),)
$(error Set KSFT to tools/testing/selftests in a kernel source tree)
endif

TEST_GEN_PROGS := $(basename $(wildcard *_test.c))
TEST_FILES := settings

CFLAGS += -O1 -g -Wall
CFLAGS += -I. -I../.. -isystem $(KSFT)
# Static, so that they run in a bare guest and on a host that lacks the builder's libraries.
LDFLAGS += -static
LOCAL_HDRS += $(wildcard lib/*.h ../../uapi/*.h) ../fakes/kmod/traffic.h

include $(KSFT)/lib.mk

LIB_OBJECTS := $(patsubst lib/%.c,$(OUTPUT)/lib_%.o,$(wildcard lib/*.c))
EXTRA_CLEAN += $(LIB_OBJECTS)

$(TEST_GEN_PROGS): $(LIB_OBJECTS)

$(OUTPUT)/lib_%.o: lib/%.c $(LOCAL_HDRS)
	$(COMPILE.c) $< -o $@

export NVLFABRIC_ABI ?= $(abspath ../../Documentation/ABI/testing)
