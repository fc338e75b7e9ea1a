PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint fuzz benchmark accuracy accuracy-rigs hand6 dual8

demo: $(VENV)/.installed
	@$(BIN)/mmgesture demo

test: $(VENV)/.installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

fuzz: $(VENV)/.installed-dev
	$(BIN)/python -m pip install --quiet atheris
	for parser in cfg log json xml card pcap array uart table index toml manifest; do \
		$(BIN)/python tests/fuzzing.py $$parser -max_total_time=600 || exit; done

# The peers get an environment of their own; mmwcore needs Python 3.12.
benchmark: .venv-peers/.installed
	.venv-peers/bin/python benchmarks/maps.py
	.venv-peers/bin/python benchmarks/points.py

accuracy: $(VENV)/.installed
	$(BIN)/python benchmarks/hand6.py

accuracy-rigs: $(VENV)/.installed
	$(BIN)/python benchmarks/rigs.py

hand6: build/hand6-scenes $(VENV)/.installed-dev
	$(BIN)/mmgesture train $< --out src/mmgesture/recognition/models/hand6.mmg \
		--epochs 13 --no-augment --overwrite

build/hand6-scenes: | $(VENV)/.installed
	$(BIN)/mmgesture simulate $@ --scenes 6000 --seed 1

dual8: build/dual8-scenes $(VENV)/.installed-dev
	$(BIN)/mmgesture train $< --out src/mmgesture/recognition/models/dual8.mmg --epochs 15 --overwrite

build/dual8-scenes: | $(VENV)/.installed
	$(BIN)/mmgesture simulate $@ --scenes 2400 --features velocity --seed 1

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -e .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed requirements-dev.txt
	$(BIN)/python -m pip install --quiet -r requirements-dev.txt -e ".[train]"
	touch $@

.venv-peers/.installed: benchmarks/requirements.txt pyproject.toml
	python3.12 -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet -r $< -e .
	touch $@
