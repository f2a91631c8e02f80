PYTHON ?= python3
BIN := .venv/bin
FOLDERS := api assets cli pipeline resources

.PHONY: install demo test lint gpu

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,mysql,pretrained,s3]'
	touch $@

demo: install
	$(BIN)/nightcast demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist worksteal

gpu: install
	$(BIN)/pytest tests/pipeline/models/test_gpu.py
	$(BIN)/python benchmarks/gpu.py

# mypy cannot follow the package-dir map, so it reads the source through a folder of links.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	mkdir -p .venv/links/nightcast
	for folder in $(FOLDERS); do ln -sfn "$(CURDIR)/$$folder" .venv/links/nightcast/$$folder; done
	cd .venv/links && ../bin/mypy --config-file ../../pyproject.toml --package nightcast
