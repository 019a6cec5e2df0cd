# SPDX-License-Identifier: GPL-2.0
# pytest drives every suite; tests/conftest.py counts the cases inside the C ones.

TEST_PACKAGES += jq zstd libcmocka-dev python3-pytest python3-pytest-xdist

# Files in tests/unit that are no test of their own are linked into every test.
UNIT_TESTS := $(patsubst tests/unit/%.c,$(O)/tests/unit/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(O)/obj/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))

$(UNIT_TESTS): override LDLIBS += -lcmocka
$(UNIT_TESTS): $(O)/tests/unit/%: $(O)/obj/tests/unit/%.o $(UNIT_SUPPORT) $(LIB_OBJECTS) FORCE
	$(link)

# With T, only the unit tests that it names are built.
UNIT_TESTS_DUE = $(if $(filter tests tests/unit,$(patsubst %/,%,$(or $(T),tests))),$(UNIT_TESTS), \
	$(patsubst tests/unit/%.c,$(O)/tests/unit/%,$(filter tests/unit/%.c,$(T))))

.PHONY: test test-build unit-tests
unit-tests: $(UNIT_TESTS)
test-build: tools $(UNIT_TESTS_DUE) $(TEST_DEPS)

test: ## Run the unit, end-to-end and kernel tests
	@$(NEED) $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) -s $(SUBMAKE_JOBS) test-build
	@NVL_BUILD=$(abspath $(O)) NVL_CACHE=$(CACHE) PYTHONDONTWRITEBYTECODE=1 \
		$(PYTHON) -m pytest $(or $(T),-n $(JOBS) --dist loadfile)
