# SPDX-License-Identifier: GPL-2.0
# The kernel module.

KDIR ?= /lib/modules/$(shell uname -r)/build
# Kbuild gives these names a meaning of its own.
KBUILD = $(MAKE) -C $(KDIR) M=$(CURDIR)/kmod O=
unexport O

.PHONY: module module-install kernel-headers

kernel-headers:
	@[ -e "$(KDIR)/Makefile" ] || { echo "$(KDIR) has no kernel headers:" \
		"install linux-headers-$$(uname -r), or set KDIR." >&2; exit 1; }

module: kernel-headers ## Build kmod/nvlfabric.ko, for the running kernel or KDIR
	$(KBUILD) modules

module-install: module ## Install the module, under DESTDIR if that is set
	$(KBUILD) $(if $(DESTDIR),INSTALL_MOD_PATH=$(abspath $(DESTDIR))) modules_install
	$(if $(DESTDIR),,depmod -a $$($(MAKE) -s -C $(KDIR) O= kernelrelease))

clean::
	find kmod tests/fakes/kmod -type f \( -name '*.o' -o -name '*.ko' -o -name '*.mod' -o \
		-name '*.mod.c' -o -name '.*.cmd' -o -name '.*.d' -o -name Module.symvers -o \
		-name modules.order \) -delete
