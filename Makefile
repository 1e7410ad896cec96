PYTHON ?= python3
BIN := .venv/bin
export ORT_DISABLE_TELEMETRY := 1

# The editable install links each file, so a new file needs a new install.
SOURCES := $(sort $(shell find protocol edge export trainer -name '*.py' -o -name '*.html' -o -name '*.css' -o -name '*.js'))
INSTALLED := .venv/installed-$(firstword $(shell echo $(SOURCES) | cksum))

.PHONY: install demo test faults lint bench
install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -e '.[host,postgres,dev]' --config-settings editable_mode=strict
	rm -f .venv/installed-*
	touch $@

demo: install
	$(BIN)/streetnose demo

test: install
	$(BIN)/pytest -n 3 --dist loadfile $(PYTEST_ARGS)

faults: install
	PYTHONPATH=tests $(BIN)/python tests/faults/fault_run.py
	PYTHONPATH=tests $(BIN)/python tests/faults/update_run.py
	PYTHONPATH=tests $(BIN)/python tests/faults/collect_run.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict $(addprefix -p streetnose.,protocol edge export trainer)
	$(BIN)/lint-imports

bench: export PYTHONPATH := tests:tests/faults
bench: install
	$(BIN)/python -m compileall -q build
	$(BIN)/python benchmarks/accuracy.py
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/parts.py
	$(BIN)/python benchmarks/sizes.py
	$(BIN)/python benchmarks/node.py
	$(BIN)/python benchmarks/fleet.py
	$(BIN)/python benchmarks/fleet_sizes.py
	$(BIN)/python benchmarks/drift.py
	$(BIN)/python benchmarks/transfer_logs.py
	$(BIN)/python benchmarks/transfer_sniffs.py
	$(BIN)/python benchmarks/transfer_speed.py
	$(BIN)/python benchmarks/transfer_paper.py docs/figures
	$(BIN)/python benchmarks/odours.py
	$(BIN)/python benchmarks/odours_paper.py docs/figures
	$(BIN)/python benchmarks/odours_speed.py
