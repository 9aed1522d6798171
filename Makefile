PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
PROFILE ?= reduced
NEEDS_DATA = @test -n "$(DATA)" || { echo "Give DATA=folder, as written by: $(BIN)/qam data fetch -o folder"; exit 1; }
PYTEST := QAM_DATA="$(DATA)" OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile
WEIGHTS := build/weights
TEACH = $(BIN)/qam train extractor --train $(WEIGHTS)/whole-dev.jsonl --hold-out "$(DATA)/qam/test.json" \
	--extra "$(DATA)/train-fragments" --extra "$(DATA)/train-pairs" --extra "$(DATA)/iam/stance/train.txt" \
	$$(test -f $(WEIGHTS)/other-topics.jsonl && echo --extra $(WEIGHTS)/other-topics.jsonl) $(ARGS)
READERS := charset-normalizer|clevercsv|cssselect2|lxml|mammoth|markdown-it-py|openpyxl|pypdfium2|python-calamine|tinycss2|trafilatura|xlrd

.PHONY: reference demo setup test test-slow test-oldest lint bench experiments tables weights

demo: .venv/installed
	$(BIN)/qam demo $(if $(DATA),--data "$(DATA)")

setup: .venv/installed

test: .venv/dev-installed
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: .venv/dev-installed
	$(PYTEST) -m slow $(ARGS)

test-oldest: .venv/dev-installed
	$(BIN)/python -m pip install --quiet --no-deps --upgrade --target build/oldest \
		$$(sed -nE 's/^ *"($(READERS))>=([0-9.]+)",/\1==\2/p' pyproject.toml)
	PYTHONPATH=build/oldest $(PYTEST) -m "not slow" tests/files tests/corpus/test_import*.py $(ARGS)

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/installed
	$(BIN)/python -m qam.cli.reference > docs/commands.md

# OpenVINO is only a baseline. Without its dependencies, it has no telemetry.
bench: .venv/dev-installed
	$(NEEDS_DATA)
	test -d build/runtime || $(BIN)/python -m pip install --quiet --no-deps --target build/runtime openvino
	PYTHONPATH=build/runtime $(BIN)/python -m benchmarks "$(DATA)" $(ARGS)

experiments: .venv/installed
	$(NEEDS_DATA)
	$(BIN)/qam experiments --data "$(DATA)" --profile "$(PROFILE)" $(ARGS)

tables: .venv/installed
	$(BIN)/qam tables -o build/tables $(if $(DATA),--data "$(DATA)") $(ARGS)

weights: .venv/installed
	$(NEEDS_DATA)
	test -f $(WEIGHTS)/whole-dev.jsonl || $(BIN)/python -m benchmarks.whole_articles "$(DATA)" dev -o $(WEIGHTS)/whole-dev.jsonl
	if test -d "$(DATA)/other-topics"; then $(BIN)/python -m benchmarks.other_topics "$(DATA)" -o $(WEIGHTS)/other-topics.jsonl; \
		else rm -f $(WEIGHTS)/other-topics.jsonl; echo "$(DATA) has no other-topics/, so these models learn QAM's topics alone. See the model card."; fi
	$(TEACH) --recipe best -o $(WEIGHTS)/extractor
	$(TEACH) --recipe fast --teacher $(WEIGHTS)/extractor -o $(WEIGHTS)/fast
	$(TEACH) --recipe multilingual --teacher $(WEIGHTS)/extractor -o $(WEIGHTS)/multilingual

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "qam needs Python 3.11 or newer. Try: make PYTHON=python3.12")'
	@echo "Installing qam into .venv. The first time, this takes a few minutes."
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	@touch $@

.venv/dev-installed: .venv/installed
	$(INSTALL) ".[dev]"
	@touch $@
