VERSION := $(shell cat .python-version)
is_version = -c 'import sys; sys.exit(not sys.version.startswith("$1."))' 2>/dev/null
# The first Python of that version, wherever its own installers, uv or pyenv put it.
find_python = $(or $(shell for each in python$1 python3 python \
	"$$(py -$1 -c 'import sys; print(sys.executable)' 2>/dev/null)" \
	"$$(uv python find --system $1 2>/dev/null)" \
	"$${PYENV_ROOT:-$$HOME/.pyenv}"/versions/$1*/bin/python; \
	do "$$each" $(is_version) && echo "$$each" && break; done), \
	$(error This needs Python $1: get it from python.org, or run "uv python install $1"))
PYTHON ?= $(call find_python,$(VERSION))
VENV ?= .venv
BIN = $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
DATA ?= ../shared/data
MODELS = src/mmgesture/recognition/models

# Or every process that a test starts would compile PyTorch again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint fuzz benchmark accuracy accuracy-rigs accuracy-measured accuracy-people accuracy-int8
.PHONY: accuracy-checks check-installs hand6 dual8 hand6-points arm10

demo: $(VENV)/.installed
	@$(BIN)/mmgesture demo

test: $(VENV)/.installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-installs: $(VENV)/.installed
	$(BIN)/python tests/installs.py $(DATA)

fuzz: $(VENV)/.installed-dev
	$(BIN)/python -m pip install --quiet --group fuzz
	for parser in cfg log json xml card pcap array uart table index toml manifest motion; do \
		$(BIN)/python tests/fuzzing.py $$parser -max_total_time=600 || exit; done

benchmark: .venv-mmwcore/.installed $(VENV)/.installed-dev
	$(BIN)/python -m pip install --quiet --group peers
	$(BIN)/python benchmarks/maps.py
	$(BIN)/python benchmarks/points.py
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/reading.py

accuracy: $(VENV)/.installed
	$(BIN)/python benchmarks/hand6.py
	$(BIN)/python benchmarks/hand6_points.py
	$(BIN)/python benchmarks/spans.py

accuracy-checks: build/markovic build/grobelny build/mhomeges build/background $(VENV)/.installed
	$(BIN)/python benchmarks/sample_checks.py --captures $(DATA)/captures
	$(BIN)/python benchmarks/point_checks.py build --captures $(DATA)/captures
	$(BIN)/python benchmarks/rig_checks.py

accuracy-rigs: $(VENV)/.installed
	$(BIN)/python benchmarks/rigs.py

accuracy-measured: build/motion $(VENV)/.installed
	for model in hand6 dual8; do $(BIN)/python benchmarks/measured.py $< --model $$model || exit; done

accuracy-people: $(VENV)/.installed-dev
	for job in soli new_person new_gesture mhomeges everyday markovic confidence reach; do \
		$(BIN)/python benchmarks/people.py $$job --data $(DATA) || exit; done

accuracy-int8: build/arm10-set $(VENV)/.installed-dev
	$(BIN)/python benchmarks/int8.py $<

build/motion build/mhomeges build/markovic build/grobelny build/background: | $(VENV)/.installed
	$(BIN)/python -m tarfile --extract $(DATA)/$(@F).tar.xz build

hand6: build/hand6-scenes $(VENV)/.installed-dev
	$(BIN)/mmgesture train $< --out $(MODELS)/$@.mmg --epochs 7 --no-augment --threshold 0.8 --overwrite

build/hand6-scenes: | $(VENV)/.installed
	$(BIN)/mmgesture simulate $@ --scenes 3600 --seed 1

dual8: build/dual8-scenes $(VENV)/.installed-dev
	$(BIN)/mmgesture train $< --out $(MODELS)/$@.mmg --epochs 10 --threshold 0.7 --overwrite

build/dual8-scenes: | $(VENV)/.installed
	$(BIN)/mmgesture simulate $@ --scenes 1400 --features velocity --seed 1

hand6-points: build/hand6-points-scenes $(VENV)/.installed-dev
	$(BIN)/mmgesture train $< --out $(MODELS)/$@.mmg --overwrite

build/hand6-points-scenes: | $(VENV)/.installed
	$(BIN)/mmgesture simulate $@ --scenes 2000 --points --seed 1

arm10: build/arm10-set $(VENV)/.installed-dev
	$(BIN)/mmgesture train $< --out $(MODELS)/$@.mmg --leave-out 803,804,807,816,819 --overwrite

build/arm10-set: | build/mhomeges $(VENV)/.installed
	$(BIN)/mmgesture import build/mhomeges $@ --layout mhomeges

# An environment of another version of Python is made afresh.
NEW_VENV = $(BIN)/python $(call is_version,$(VERSION)) || \
	"$(PYTHON)" -m venv $(if $(wildcard $(VENV)/pyvenv.cfg),--clear) $(VENV)

$(VENV)/.installed: pyproject.toml .python-version
	@$(NEW_VENV)
	$(BIN)/python -m pip install --quiet --upgrade -e .
	touch $@

$(VENV)/.installed-dev: pyproject.toml .python-version
	@$(NEW_VENV)
	$(BIN)/python -m pip install --quiet --upgrade --no-compile --group dev -e ".[train,cluster]"
	touch $@ $(VENV)/.installed

# mmwcore runs on Python 3.12 alone, so it is timed in a process of its own.
.venv-mmwcore/.installed: pyproject.toml | $(VENV)/.installed
	"$(call find_python,3.12)" -m venv $(@D)
	$(BIN)/python -m pip --python $(@D) install --quiet --group mmwcore
	touch $@
