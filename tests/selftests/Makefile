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
FLAGS_FILE := $(OUTPUT)/.flags
EXTRA_CLEAN += $(LIB_OBJECTS) $(FLAGS_FILE)

# The rule that links is lib.mk's. Every program has these objects, so they carry all the flags.
$(FLAGS_FILE): export BUILD_FLAGS := $(LINK.c) $(LDLIBS)
$(FLAGS_FILE): FORCE
	@printenv BUILD_FLAGS | cmp -s - $@ || printenv BUILD_FLAGS >$@
.PHONY: FORCE

$(TEST_GEN_PROGS): $(LIB_OBJECTS)

$(OUTPUT)/lib_%.o: lib/%.c $(LOCAL_HDRS) $(FLAGS_FILE)
	$(COMPILE.c) $< -o $@

export NVLFABRIC_ABI ?= $(abspath ../../Documentation/ABI/testing)
