# SPDX-License-Identifier: GPL-2.0
# One libFuzzer program, which holds every target.

FUZZ_PACKAGES := clang libclang-rt-dev
TEST_PACKAGES += $(FUZZ_PACKAGES)

# It always has sanitizers, so every O shares it.
FUZZ_O := build/fuzz
FUZZER := $(FUZZ_O)/fuzzer
FUZZ_CC ?= clang
FUZZ_SECONDS ?= 600
FUZZ_SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all

# The HTTP client is left out: tests/fuzz/http.c answers from the input, and opens no socket.
FUZZ_LEFT_OUT := net/http.c net/transfer.c netlink/% sampling/% source/kernel/% source/pci/% \
	source/peers/% source/sim/%
FUZZ_SOURCES := $(wildcard tests/fuzz/*.c tests/fakes/nvml/*.c) tools/nvlctl/capture/layout.c \
	tools/lib/source/peers/answer.c tools/lib/sampling/gather.c tools/nvlctl/export/profile.c \
	$(patsubst %,tools/nvlctl/stat/%.c,changes comparison gpu histogram link report result \
		result_json saved tally words) \
	$(filter-out $(FUZZ_LEFT_OUT:%=tools/lib/%),$(LIB_OBJECTS:$(O)/obj/%.o=%.c))
FUZZ_WRAPPED := glob nvl_file_read nvl_gather_files script_current usleep
FUZZ_OBJECTS := $(FUZZ_SOURCES:%.c=$(FUZZ_O)/obj/%.o)

$(FUZZ_O)/obj/%.o: %.c FORCE
	$(call if_changed,CC,$(FUZZ_CC) $(NVL_CPPFLAGS) -std=gnu11 -O1 -gline-tables-only -fno-omit-frame-pointer \
		$(FUZZ_SANITIZERS) $(FUZZ_COVERAGE) -MMD -MP -c -o $@ $<)
$(FUZZ_O)/obj/tools/%.o $(FUZZ_O)/obj/tests/fakes/%.o: FUZZ_COVERAGE := -fsanitize=fuzzer-no-link

-include $(wildcard $(FUZZ_OBJECTS:.o=.d))

$(FUZZER): $(FUZZ_OBJECTS) FORCE
	$(call if_changed,LD,$(FUZZ_CC) -fsanitize=fuzzer $(FUZZ_SANITIZERS) \
		$(FUZZ_WRAPPED:%=-Wl,--wrap=%) -o $@ $(FUZZ_OBJECTS) $(NVL_LDLIBS))

TEST_DEPS += $(if $(T),$(if $(filter tests tests/ tests/fuzz%,$(T)),$(FUZZER)),$(FUZZER))

.PHONY: fuzz
fuzz: ## Fuzz each parser, or those in FUZZ_TARGETS, for FUZZ_SECONDS (600)
	@$(NEED) $(BUILD_PACKAGES) $(FUZZ_PACKAGES) python3-pytest
	@$(MAKE) -s $(SUBMAKE_JOBS) $(FUZZER)
	@PYTHONPATH=tests $(PYTHON) -B tests/fuzz/campaign.py $(FUZZ_SECONDS) $(FUZZ_TARGETS)
