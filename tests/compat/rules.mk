# SPDX-License-Identifier: GPL-2.0
# The names and stored formats that every later release keeps.

TEST_PACKAGES += python3-yaml
TEST_DEPS += $(O)/tests/compat/tables

$(O)/tests/compat/tables: $(O)/obj/tests/compat/tables.o $(LIB_OBJECTS) FORCE
	$(link)

.PHONY: promise-names
promise-names: tools $(O)/tests/compat/tables ## Before a release, add its new names to tests/compat/names
	@NVL_BUILD=$(abspath $(O)) PYTHONPATH=tests $(PYTHON) -B -m harness.names
