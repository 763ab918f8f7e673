# Tests on an emulated pole; docs/verification.md says what they rest on. petalinux/image.mk includes this.

EMULATOR := build/emulator
DRIVER_SOURCE := petalinux/meta-irispole/recipes-kernel/irispole-grabber/files
EMULATOR_PARTS := $(addprefix $(EMULATOR)/,driver/irispole_grabber.ko fabric/model.so trap_registers.so) $(CORTEX)/.ready

.PHONY: test-kernel

test-kernel: board-tools $(VENV)/.board $(EMULATOR_PARTS) ## The kernel's driver and V4L2 cameras, under QEMU
	$(BIN)/pytest petalinux/tests --ignore petalinux/tests/test_boot.py

$(EMULATOR)/kernel/release: petalinux/tests/fetch-kernel.sh | board-tools
	$< $(@D)

$(EMULATOR)/driver/irispole_grabber.ko: $(wildcard $(DRIVER_SOURCE)/*) $(EMULATOR)/kernel/release
	rm -rf $(@D) && cp -r $(DRIVER_SOURCE) $(@D)
	$(MAKE) -s -C $(@D) KERNEL_SRC=$(abspath $(EMULATOR)/kernel/headers) \
		ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- KCFLAGS=-Werror W=1

$(EMULATOR)/fabric/model.so: petalinux/tests/fabric.py vivado/tests/models/full_size.cpp $(wildcard vivado/rtl/*) | $(BIN)/irispole
	PYTHONPATH=vivado/tests:vivado/tools:$$PYTHONPATH $(BIN)/python $< $@

$(EMULATOR)/trap_registers.so: petalinux/tests/trap_registers.c
	mkdir -p $(@D) && $(CC) -O2 -Wall -Werror -shared -fPIC -o $@ $<
