# make [CUDA=1|0] [ARCHS="86 90"] [PYTHON=/path/to/python]: see docs/installing.md.

PYTHON ?= python$(file <.python-version)
VENV ?= .venv
DIST ?= dist
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
FLAVOUR_SCRIPT := $(PYTHON) -B lib/caffe-build/flavour.py

# An environment stays as it was built, until CUDA or ARCHS says otherwise.
BUILT := $(patsubst $(VENV)/built-%,%,$(wildcard $(VENV)/built-*))
CUDA ?= $(or $(RGBD_RCNN_CUDA),$(if $(filter cuda%,$(BUILT)),1,$(if $(BUILT),0)))
ARCHS ?= $(or $(RGBD_RCNN_CUDA_ARCHS),$(subst -, ,$(patsubst cuda-%,%,$(filter cuda%,$(BUILT)))))
CHOICE := RGBD_RCNN_CUDA="$(CUDA)" RGBD_RCNN_CUDA_ARCHS="$(ARCHS)"
FLAVOUR := $(shell command -v $(PYTHON) >/dev/null && $(CHOICE) $(FLAVOUR_SCRIPT) name)
STAMP := $(VENV)/built-$(FLAVOUR)
BUILD_FILES := $(shell find lib/caffe-build -type f -not -path '*/__pycache__/*')

.PHONY: all demo test lint wheel gpu-check reproduce models clean

all: $(STAMP)

$(STAMP): pyproject.toml $(BUILD_FILES)
	@lib/caffe-build/system-packages.sh
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14))' || { echo "Python 3.14 is needed: install it, or set PYTHON." >&2; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(CHOICE) $(FLAVOUR_SCRIPT) build-requirements > $(VENV)/build-requirements.txt
	$(PIP) install --quiet --requirement $(VENV)/build-requirements.txt
	@echo "Compiling Caffe and installing the package. This takes a few minutes."
	$(CHOICE) $(PIP) install --quiet --no-build-isolation --config-settings=build-dir=$(VENV)/caffe-build --editable '.[dev,onnxruntime,openvino,slurm,svm]'
	rm -f $(VENV)/built-* && touch $(VENV)/built-$$($(CHOICE) $(FLAVOUR_SCRIPT) name)

demo: all
	@experiments/scripts/demo.sh

test: all
	$(BIN)/python -m pytest

lint: all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

gpu-check: all
	experiments/scripts/gpu_check.sh $(BIN)/python $(PEER_PYTHON)

# make reproduce [DATA="data/tless data/lm"] [FLAGS="--slurm partition=gpu"]
reproduce: all
ifndef DATA
	data/scripts/fetch_tless.sh
	data/scripts/fetch_tless.sh --split train_primesense
	data/scripts/fetch_linemod.sh
endif
	$(BIN)/rgbd-rcnn reproduce $(or $(DATA),data/tless data/lm) $(FLAGS)

# make bench [BENCH="--rows fill scoring"] [PEERS=build/peers]
PEERS ?= build/peers
.PHONY: bench
bench: all $(PEERS)/installed
	@$(BIN)/python experiments/benchmarks/bench.py --peer-python $(PEERS)/bin/python $(BENCH)

$(PEERS)/installed: experiments/benchmarks/requirements.txt
	test -x $(PEERS)/bin/pip || $(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/python -m pip --disable-pip-version-check install --quiet --requirement $<
	touch $@

wheel:
	@lib/caffe-build/system-packages.sh
	$(PYTHON) -m venv --clear build/wheel-environment
	$(CHOICE) build/wheel-environment/bin/python -m pip wheel --no-deps --wheel-dir $(DIST) .

models: all
	$(BIN)/python -m rgbd_rcnn.nets.catalogue models

clean:
	rm -rf $(VENV) build dist
