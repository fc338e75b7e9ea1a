PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
DATA ?= ../shared/data
MODELS = src/mmgesture/recognition/models

.PHONY: demo test lint fuzz benchmark accuracy accuracy-rigs accuracy-measured accuracy-people accuracy-int8
.PHONY: hand6 dual8 hand6-points arm10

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
	for parser in cfg log json xml card pcap array uart table index toml manifest motion; do \
		$(BIN)/python tests/fuzzing.py $$parser -max_total_time=600 || exit; done

# The peers get an environment of their own; mmwcore needs Python 3.12.
benchmark: .venv-peers/.installed $(VENV)/.installed-dev
	.venv-peers/bin/python benchmarks/maps.py
	.venv-peers/bin/python benchmarks/points.py
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/reading.py

accuracy: $(VENV)/.installed
	$(BIN)/python benchmarks/hand6.py
	$(BIN)/python benchmarks/hand6_points.py

accuracy-rigs: $(VENV)/.installed
	$(BIN)/python benchmarks/rigs.py

accuracy-measured: build/motion $(VENV)/.installed
	for model in hand6 dual8; do $(BIN)/python benchmarks/measured.py $< --model $$model || exit; done

accuracy-people: $(VENV)/.installed-dev
	for job in soli new_person new_gesture mhomeges everyday markovic; do \
		$(BIN)/python benchmarks/people.py $$job --data $(DATA) || exit; done

accuracy-int8: build/arm10-set $(VENV)/.installed-dev
	$(BIN)/python benchmarks/int8.py $<

build/motion build/mhomeges:
	$(PYTHON) -m tarfile --extract $(DATA)/$(@F).tar.xz build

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

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -e .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed requirements-dev.txt
	$(BIN)/python -m pip install --quiet --no-compile -r requirements-dev.txt -e ".[train,cluster]"
	touch $@

.venv-peers/.installed: benchmarks/requirements.txt pyproject.toml
	python3.12 -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet -r $< -e .
	touch $@
