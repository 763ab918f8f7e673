# The pole's image, its updates and its tests; docs/image.md and docs/hil.md explain them.
# The including Makefile supplies VENV, BIN, VAI_C, and vivado/fabric.mk's names.

SITE ?=
RESEARCH ?=
LAB ?=
SUITE ?= $(SYNTHETIC)
HIL_FLAGS ?=
export SITE LAB SUITE

IMAGE_OUT := build/image
COMPILED := build/models
SYNTHETIC := build/hil-suite
SUITE_SEEDS := 1 2 3
SUITE_PX := 4096
OELINT := $(VENV)-oelint/bin/oelint-adv
CORTEX := build/cortex-a53
DEBIAN_SOURCES = apt-get indextargets --format 'deb $$(REPO_URI) $$(CODENAME) $$(COMPONENT)' 'Origin: Debian' | sort -u
SITE_TOOL = $(BIN)/python petalinux/tools/site_inputs.py $(if $(filter 1,$(RESEARCH)),--research) $(NO_SENSOR_OPTION)
export PATH := $(PATH):/usr/sbin:/sbin

# A site's own model, or else the shipped one.
site_model = $$(test -f "$(SITE)/$(1).irismodel" && echo "$(SITE)/$(1).irismodel" || echo $(1))
# Changes with anything that goes into the bitstream, and with the bitstream itself.
fabric_digest = { echo $(MODULE) $(NO_SENSOR_OPTION); cat "$(SITE)/sensor.yaml" "$(SITE)/pins.csv" board/dpu.tcl board/fabric.dtso \
	vivado/rtl/* vivado/tcl/* vivado/tools/*.py $(FABRIC_OUT)/irispole.bit; } 2>/dev/null | sha256sum

.PHONY: image update system site-fabric system-tools card-tools update-tools hil hil-tools test-board board-tools

image: card-tools system ## Build the image for SD card and eMMC: SITE=DIR DPU_IP=DIR [RESEARCH=1 NO_SENSOR=1]
	petalinux/tools/assemble-card.sh $(IMAGE_OUT)/project/images/linux $(IMAGE_OUT)/irispole.img

update: update-tools system ## Build a signed update, with the same arguments
	petalinux/tools/sign-update.sh $(IMAGE_OUT)/project/images/linux "$$SITE" \
		"$$(cat $(IMAGE_OUT)/version)" $(IMAGE_OUT)/irispole.raucb

# The site's path is plain once it has been checked. All that can fail early comes before the bitstream.
system: system-tools $(BIN)/irispole
	$(SITE_TOOL) check "$$SITE"
	$(MAKE) vitis-ai
	$(MAKE) site-fabric
	$(MAKE) xmodel DETECTOR="$(call site_model,detector)" SEGMENTER="$(call site_model,segmenter)" \
		ENCODER="$(call site_model,encoder)" LENS="$(call site_model,lens)"
	mkdir -p $(IMAGE_OUT) && { git describe --always --dirty || echo unknown; } >$(IMAGE_OUT)/version
	$(SITE_TOOL) stage "$$SITE" $(FABRIC_OUT) $(COMPILED) $(IMAGE_OUT)/payload $(IMAGE_OUT)/version
	petalinux/tools/build-system.sh $(IMAGE_OUT)/project $(FABRIC_OUT)/system.xsa "$$SITE"
	$(BIN)/python petalinux/meta-irispole/recipes-irispole/irispole/files/rootfs/usr/bin/irispole-identify \
		$(IMAGE_OUT)/payload/share >$(IMAGE_OUT)/build.json

site-fabric:
	@if $(fabric_digest) | cmp -s - $(FABRIC_OUT)/inputs.sha256; then echo "The bitstream is up to date."; else \
		$(MAKE) bitstream SENSOR="$(SITE)/sensor.yaml" PINS="$(SITE)/pins.csv" && \
		$(fabric_digest) >$(FABRIC_OUT)/inputs.sha256; fi

system-tools:
	@command -v petalinux-build >/dev/null || \
		{ echo "PetaLinux is missing: install AMD's PetaLinux 2023.2 and source its settings.sh" >&2; exit 2; }
	@test "$$PETALINUX_VER" = 2023.2 || { echo "PetaLinux 2023.2 is needed, not '$$PETALINUX_VER'" >&2; exit 2; }
	@command -v $(firstword $(VAI_C)) >/dev/null || \
		{ echo "$(firstword $(VAI_C)) is missing: it comes with AMD's Vitis AI 3.5; see docs/models.md" >&2; exit 2; }
	@test -d "$$SITE" || { echo "set SITE to the site's folder; docs/image.md says what it holds" >&2; exit 2; }
	@$(call fabric_needs,openssl,openssl)

card-tools: system-tools
	@$(call fabric_needs,sfdisk,fdisk)
	@$(call fabric_needs,mkfs.vfat,dosfstools)
	@$(call fabric_needs,mkfs.ext4,e2fsprogs)
	@$(call fabric_needs,mcopy,mtools)
	@$(call fabric_needs,mkimage,u-boot-tools)

update-tools: system-tools
	@$(call fabric_needs,rauc,rauc)
	@$(call fabric_needs,mksquashfs,squashfs-tools)
	@key=$$(openssl pkey -pubout -in "$$SITE/signing.key" 2>/dev/null) && \
		test "$$key" = "$$(openssl x509 -noout -pubkey -in "$$SITE/signing.crt")" || \
		{ echo "$$SITE/signing.key is missing, or is not the key of signing.crt; see docs/image.md" >&2; exit 2; }

hil: hil-tools $(VENV)/.board $(filter $(SYNTHETIC),$(SUITE)) ## Test a real pole: LAB=FILE [SUITE=DIR HIL_FLAGS=...]
	mkdir -p out && $(BIN)/irispole hil "$$SUITE" --lab "$$LAB" --out "$$(mktemp -d out/hil-XXXX)" \
		$(addprefix --build ,$(wildcard $(IMAGE_OUT)/build.json)) $(HIL_FLAGS)

hil-tools:
	@test -f "$$LAB" || { echo "this needs a pole: set LAB to its labgrid file; see docs/hil.md" >&2; exit 2; }
	@$(call fabric_needs,ssh,openssh-client)

# Its first reference is made with the models of the last image, if there is one.
$(SYNTHETIC): | $(BIN)/irispole
	rm -rf $@.part
	for seed in $(SUITE_SEEDS); do \
		$(BIN)/irispole synth --out $@.part/frames --seed $$seed --frame-px $(SUITE_PX) && \
		$(BIN)/irispole record $@.part/frames --out $@.part/walk-$$seed.irisrec && \
		rm -r $@.part/frames || exit; done
	$(BIN)/irispole hil $@.part --refresh $(addprefix --models ,$(wildcard $(IMAGE_OUT)/payload/share/models))
	mv $@.part $@

test-board: board-tools $(VENV)/.board $(OELINT) vitis-ai $(CORTEX)/.ready ## The DPU runtime, image, updates and hil, without a board
	$(BIN)/pytest tests/board

board-tools:
	@missing=$$(while read -r package; do dpkg -s $$package >/dev/null 2>&1 || echo $$package; \
		done <petalinux/apt-packages.txt); test -z "$$missing" || \
		{ echo "Tools are missing. On Debian 12: apt-get install --no-install-recommends" $$missing >&2; exit 2; }

$(OELINT): petalinux/oelint-requirements.txt | $(BIN)/irispole
	$(BIN)/python -m venv $(VENV)-oelint
	$(VENV)-oelint/bin/pip install --quiet -r $<
	touch $@

# Debian's Python for arm64, with the pole's library versions, or the nearest that have wheels for it.
$(CORTEX)/.ready: requirements/pole.txt | board-tools $(BIN)/irispole
	rm -rf $(CORTEX) && mkdir -p $(CORTEX)
	$(DEBIAN_SOURCES) | \
		mmdebstrap --quiet --variant=extract --arch=arm64 --include=python3,libstdc++6 bookworm $(CORTEX)/root -
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir $(CORTEX)/wheels $$(grep ^sdnotify $<)
	grep == $< | sed 's/^psutil==.*/psutil==6.0.0/; s/^msgpack==.*/msgpack==1.0.5/' | \
		$(BIN)/pip install --quiet -r /dev/stdin --no-compile --no-warn-conflicts --target $(CORTEX)/packages \
		--find-links $(CORTEX)/wheels --python-version 3.11 --only-binary :all: \
		--platform manylinux2014_aarch64 --platform manylinux_2_24_aarch64 --platform manylinux_2_28_aarch64
	$(BIN)/python -m compileall -q -x '/tests?/' $(CORTEX)/root/usr/lib/python3.11 $(CORTEX)/packages
	touch $@

include petalinux/tests/emulator.mk
