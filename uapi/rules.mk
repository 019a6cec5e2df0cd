# SPDX-License-Identifier: GPL-2.0
# The files that are generated from the netlink spec. They are committed, so a build needs no Python.

UAPI_GENERATED := uapi/nvlfabric.h uapi/nvlfabric_names.h kmod/netlink/ops.h kmod/netlink/ops.c
UAPI_PACKAGES := python3-yaml python3-jsonschema
LINT_PACKAGES += $(UAPI_PACKAGES)
LINT_TARGETS += lint-uapi

.PHONY: uapi lint-uapi
uapi: | $(KERNEL_TOOLS) ## Regenerate the headers and netlink policies from uapi/nvlfabric.yaml
	@$(NEED) $(UAPI_PACKAGES)
	uapi/generate.sh $(KERNEL_TOOLS) .

lint-uapi: | $(KERNEL_TOOLS)
	@rm -rf $(O)/uapi
	@uapi/generate.sh $(KERNEL_TOOLS) $(O)/uapi
	@for file in $(UAPI_GENERATED); do diff -u $$file $(O)/uapi/$$file || \
		{ echo "$$file does not match the spec: run 'make uapi'." >&2; exit 1; }; done
