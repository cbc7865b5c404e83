PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo lab test test-slow test-oldest test-sheets test-latex lint bench scale gpu examples

demo: .venv/.core  ## Run the N21 experiment on the built-in corpus, and print its verdict
	$(BIN)/papermill --no-progress-bar --log-level ERROR notebooks/transfer.ipynb out.ipynb \
		-f params/stories.yaml < /dev/null

lab: .venv/.core  ## Open the notebooks in JupyterLab
	$(BIN)/jupyter lab

test: .venv/.test  ## The quick tests
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow"

test-slow: .venv/.all  ## The tests that drive a browser, download a model or take long
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m slow

test-oldest: .venv/.test  ## The quick tests, with the oldest versions that pyproject.toml allows
	.ci/oldest --numprocesses 2 --dist loadfile

test-sheets: .venv/.test  ## Rating sheets through LibreOffice: apt install libreoffice-calc
	soffice --version
	$(BIN)/pytest -m libreoffice tests/ratings

test-latex: .venv/.test  ## Exported tables through LaTeX: apt install texlive-{latex,fonts}-recommended
	pdflatex --version
	$(BIN)/pytest -m latex tests/report

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench  ## Time docxfer beside its peers; OUT=FILE keeps the ratios
	$(BIN)/python -m benchmarks $(if $(OUT),--out $(OUT))

scale: .venv/.core  ## Show how time and memory grow with the input
	$(BIN)/python -m benchmarks.scale

gpu:  ## On a GPU host, with a Python that has docxfer's dependencies: checks and timings
	$(PYTHON) -m pytest -m gpu tests/method
	$(PYTHON) -m benchmarks.gpu

WORKDIR ?= sweeps/examples
examples: .venv/.core  ## Run the example sweep and the analysis notebooks, for reports/examples
	$(BIN)/papermill --no-progress-bar notebooks/sweep.ipynb out.ipynb \
		-p grid params/sweeps/examples.yaml -p workdir $(WORKDIR) < /dev/null
	$(BIN)/python -m scripts.examples $(WORKDIR) reports/examples

EXTRAS := .venv/.test .venv/.lint .venv/.bench

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable .
	touch $@

$(EXTRAS): .venv/.%: .venv/.core
	$(PIP) --editable ".[$*]"
	touch $@

.venv/.all: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable ".[all]"
	touch .venv/.core $(EXTRAS) $@
