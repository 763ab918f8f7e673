# The FPGA design; docs/fabric.md explains it. The including Makefile supplies VENV and BIN.

SENSOR ?= board/sensor.example.yaml
PINS ?= board/pins.example.csv
MODULE ?= 4DE21FA
VIVADO ?= vivado
DPU_IP ?=
NO_SENSOR ?=

NO_SENSOR_OPTION = $(if $(filter 1,$(NO_SENSOR)),--no-sensor)
FABRIC_OUT := build/vivado
TCLINT := $(VENV)-tclint/bin/tclint

# $(call fabric_needs,PROGRAM,DEBIAN PACKAGE)
fabric_needs = command -v $(1) >/dev/null || { echo "$(1) is missing: apt-get install $(2)" >&2; exit 2; }

.PHONY: test-rtl rtl-tools registers bitstream bitstream-tools

test-rtl: rtl-tools $(VENV)/.rtl $(TCLINT) ## Benches, lint, size and Tcl checks of the FPGA design
	$(TCLINT) -c vivado/tclint.toml board/*.tcl vivado/tcl/* vivado/tests/models/*.tcl
	$(BIN)/pytest -c vivado/pytest.ini vivado/tests

rtl-tools:
	@$(call fabric_needs,iverilog,iverilog)
	@$(call fabric_needs,verilator,verilator)
	@$(call fabric_needs,g++,g++)
	@$(call fabric_needs,yosys,yosys)
	@$(call fabric_needs,tclsh,tcl)
	@$(call fabric_needs,dtc,device-tree-compiler)

$(TCLINT): vivado/tclint-requirements.txt | $(VENV)/.rtl
	$(BIN)/python -m venv $(VENV)-tclint
	$(VENV)-tclint/bin/pip install --quiet -r $<
	touch $@

registers: $(VENV)/.rtl ## Regenerate what comes from board/grabber.rdl
	$(BIN)/python vivado/tools/generate_registers.py

bitstream: bitstream-tools $(VENV)/.rtl ## Build the fabric with Vivado: DPU_IP=DIR, and SENSOR=FILE PINS=FILE or NO_SENSOR=1 [MODULE=4DI21FA]
	$(BIN)/python vivado/tools/prepare_build.py $(NO_SENSOR_OPTION) "$(SENSOR)" "$(PINS)" $(FABRIC_OUT)
	dtc -@ -I dts -O dtb -o $(FABRIC_OUT)/irispole.dtbo board/fabric.dtso
	$(VIVADO) -mode batch -nojournal -log $(FABRIC_OUT)/vivado.log -source vivado/tcl/build.tcl \
		-tclargs $(MODULE) "$(DPU_IP)" $(FABRIC_OUT)

bitstream-tools:
	@command -v $(VIVADO) >/dev/null || \
		{ echo "Vivado is missing: install AMD's Vivado 2023.2 and source its settings64.sh" >&2; exit 2; }
	@test -d "$(DPU_IP)" || \
		{ echo "set DPU_IP to the dpu_ip folder of AMD's DPUCZDX8G 4.1 download" >&2; exit 2; }
	@$(call fabric_needs,dtc,device-tree-compiler)
