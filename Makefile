PYTHON ?= python3
POLE_PYTHON ?= python3.10
PYTHONS ?= $(PYTHON)
VENV ?= .venv
BIN := $(VENV)/bin
export IRISPOLE_DATA ?= ../shared/data

VITIS_AI := build/vitis-ai
ARCH ?= build/vivado/arch.json
VAI_C ?= vai_c_xir
DETECTOR ?= detector
SEGMENTER ?= segmenter
ENCODER ?= encoder
LENS ?= lens

.PHONY: help demo test test-pole test-models test-faults test-pages test-cameras test-tools test-install soak lint bench accuracy recognition figures vitis-ai xmodel xmodel-tools

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 14

demo: $(BIN)/irispole ## Enrol a drawn walker, then decide on them, a stranger and a lens wearer
	@mkdir -p out && run=$$(mktemp -d out/demo-XXXX) && trap 'rm -rf $$run/first-walk $$run/frames' EXIT && \
		synth="$(BIN)/irispole synth --cast 1 --no-mishaps --frame-px 2048" && \
		$$synth --out $$run/first-walk --seed 1 && \
		$(BIN)/irispole enrol $$run/site ada $$run/first-walk --card 42:12345 && \
		$$synth --out $$run/frames --seed 2 --people 3 --lenses none,none,textured && \
		$(BIN)/irispole replay $$run/frames --site $$run/site --out $$run

test: $(VENV)/.test ## The tests that need only Python
	$(BIN)/pytest

test-pole: $(VENV)-pole/.ready ## The tests of app/, on the pole's Python and libraries
	PYTHONPATH=app $(VENV)-pole/bin/pytest tests/app

test-models: $(VENV)/.test $(VENV)/.train $(VENV)/.radiomics vitis-ai ## Training, quantisation and accuracy
	PYTHONPATH=$(VITIS_AI) $(BIN)/pytest tests/models

test-faults: $(VENV)/.test ## Kills, cuts, full disks and hangs, on loopback
	$(BIN)/pytest tests/faults

test-pages: $(VENV)/.test $(VENV)/.pages ## The report and the monitor, in headless Chromium
	@command -v chromium >/dev/null || { echo "Chromium is missing: apt-get install chromium" >&2; exit 2; }
	$(BIN)/pytest tests/pages

test-cameras: $(VENV)/.test ## GenICam cameras and `live`, against Aravis's fake camera in a network of its own
	@dpkg -s libaravis-0.8-0 iproute2 >/dev/null 2>&1 || \
		{ echo "Aravis is missing: apt-get install libaravis-0.8-0 iproute2" >&2; exit 2; }
	$(BIN)/pytest tests/cameras

test-tools: $(VENV)/.test $(VENV)-tools/.ready ## An export, through the libraries of CVAT and Label Studio and back
	TOOLS_PYTHON=$(VENV)-tools/bin/python $(BIN)/pytest tests/tools

test-install: $(VENV)/.test ## A wheel and a git checkout, installed and run elsewhere: [PYTHONS="python3.10 ..."]
	PYTHONS="$(PYTHONS)" $(BIN)/pytest tests/install

soak: $(VENV)/.test $(VENV)/.pages ## The same with 100 kills each, then load and memory over a long run
	IRISPOLE_KILLS=100 $(BIN)/pytest tests/faults
	PYTHONPATH=tests $(BIN)/python -m bench latency fleet memory

lint: $(VENV)/.lint $(VENV)/.train ## Style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.test $(VENV)/.pages $(VENV)-open-iris/.ready build/cortex-a53/.ready ## Renew docs/performance.md, on a quiet machine: [ONLY=NAMES]
	OPEN_IRIS_PYTHON=$(VENV)-open-iris/bin/python PYTHONPATH=tests $(BIN)/python -m bench $(ONLY) --page docs/performance.md
	@$(MAKE) --no-print-directory figures

accuracy: $(VENV)/.train ## Renew the tables of docs/accuracy.md: [ONLY=profiles or crowds]
ifneq ($(ONLY),crowds)
	$(BIN)/irispole evaluate profiles $(IRISPOLE_DATA) --page docs/accuracy.md
endif
ifneq ($(ONLY),profiles)
	$(BIN)/irispole evaluate crowds --faces $(IRISPOLE_DATA)/faces --eyes $(IRISPOLE_DATA)/utiris --seed 400 \
		--page docs/accuracy.md
endif
	@$(MAKE) --no-print-directory figures

recognition: $(VENV)/.test $(VENV)-open-iris/.ready ## Renew docs/recognition.md, on a quiet machine: [ONLY=NAMES]
	OPEN_IRIS_PYTHON=$(VENV)-open-iris/bin/python OPENBLAS_NUM_THREADS=1 OPENCV_FOR_THREADS_NUM=1 PYTHONPATH=tests \
		$(BIN)/python -m bench.recognition $(IRISPOLE_DATA) $(ONLY) --page docs/recognition.md
	@$(MAKE) --no-print-directory figures

figures: ## Copy the README's figures from the docs' tables
	$(PYTHON) docs/quote_figures.py README.md

xmodel: xmodel-tools vitis-ai ## Compile the models for the bitstream: [DETECTOR=FILE SEGMENTER=FILE ENCODER=FILE LENS=FILE]
	rm -rf build/models
	PYTHONPATH=$(VITIS_AI) $(BIN)/irispole model compile $(DETECTOR) --arch $(ARCH) --compiler "$(VAI_C)" \
		--out build/models/detector.irismodel
	PYTHONPATH=$(VITIS_AI) $(BIN)/irispole model compile $(SEGMENTER) --arch $(ARCH) --compiler "$(VAI_C)" \
		--out build/models/segmenter.irismodel
	PYTHONPATH=$(VITIS_AI) $(BIN)/irispole model compile $(ENCODER) --arch $(ARCH) --compiler "$(VAI_C)" \
		--out build/models/encoder.irismodel
	PYTHONPATH=$(VITIS_AI) $(BIN)/irispole model compile $(LENS) --arch $(ARCH) --compiler "$(VAI_C)" \
		--out build/models/lens.irismodel

xmodel-tools:
	@command -v $(firstword $(VAI_C)) >/dev/null || \
		{ echo "$(firstword $(VAI_C)) is missing: it comes with AMD's Vitis AI 3.5; see docs/models.md" >&2; exit 2; }
	@test -f $(ARCH) || { echo "$(ARCH) is missing: 'make bitstream' writes it" >&2; exit 2; }

vitis-ai: $(VITIS_AI)/xir.so ## Build AMD's xir and vart modules from Debian's sources

$(VITIS_AI)/xir.so: board/build-vitis-ai.sh $(VENV)/.vitis-ai
	$< $(VITIS_AI) $(BIN)/python

$(BIN)/irispole: pyproject.toml requirements/run.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -r requirements/run.txt -e .
	@touch $@

$(VENV)/.%: requirements/%.txt | $(BIN)/irispole
	$(BIN)/pip install --quiet -r $<
	@touch $@

$(VENV)/.radiomics: $(VENV)/.lens
	$(BIN)/pip install --quiet --no-build-isolation pyradiomics==3.0.1
	@touch $@

$(VENV)-open-iris/.ready $(VENV)-tools/.ready: $(VENV)-%/.ready: requirements/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --no-compile -r $<
	@touch $@

$(VENV)-pole/.ready: requirements/pole.txt requirements/test.txt
	@$(POLE_PYTHON) --version >/dev/null 2>&1 || \
		{ echo "$(POLE_PYTHON) is missing: install Python 3.10 with pyenv or conda, and set POLE_PYTHON" >&2; exit 2; }
	$(POLE_PYTHON) -m venv $(VENV)-pole
	$(VENV)-pole/bin/pip install --quiet -r $<
	@touch $@

include vivado/fabric.mk
-include petalinux/image.mk
