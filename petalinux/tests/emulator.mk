# Tests on an emulated pole; docs/verification.md says what they rest on. petalinux/image.mk includes this.

EMULATOR := build/emulator
DRIVER_SOURCE := petalinux/meta-irispole/recipes-kernel/irispole-grabber/files
EMULATOR_PARTS := $(addprefix $(EMULATOR)/,driver/irispole_grabber.ko fabric/model.so trap_registers.so) $(CORTEX)/.ready

# In place of what Yocto puts into the image.
DEBIAN_SYSTEM := base-files,base-passwd,bash,coreutils,dash,dbus,diffutils,e2fsprogs,findutils,grep,kmod,libstdc++6
DEBIAN_SYSTEM := $(DEBIAN_SYSTEM),libubootenv-tool,openssh-server,python3,rauc-service,sed,systemd-sysv,udev,util-linux

.PHONY: test-kernel test-boot

test-kernel: board-tools $(VENV)/.board $(EMULATOR_PARTS) ## The kernel's driver and V4L2 cameras, under QEMU
	$(BIN)/pytest petalinux/tests --ignore petalinux/tests/test_boot.py

test-boot: board-tools $(VENV)/.board $(EMULATOR_PARTS) $(EMULATOR)/debian/.ready ## A card's whole start and update under QEMU; as root, and not in CI
	$(BIN)/pytest --exitfirst petalinux/tests/test_boot.py

$(EMULATOR)/debian/.ready: petalinux/tests/emulator.mk | board-tools $(BIN)/irispole
	rm -rf $(@D) && mkdir -p $(@D)
	$(DEBIAN_SOURCES) | mmdebstrap --quiet --variant=extract --arch=arm64 --include=$(DEBIAN_SYSTEM) bookworm $(@D) -
	cd $(@D) && rm -rf etc/init.d usr/share/doc usr/share/info usr/share/locale usr/share/man usr/lib/*/gconv usr/lib/*/perl*
	$(BIN)/python -m compileall -q --invalidation-mode unchecked-hash $(@D)/usr/lib/python3.11
	touch $@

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
