PYTHON ?= python3
BIN := .venv/bin
CONDA := $(firstword $(foreach client,micromamba mamba conda,$(shell command -v $(client))))
PIPELINE := en_core_web_lg
REQUIREMENTS := requirements.txt harness/inputs/encoders.requirements.txt tests/requirements.txt

# The build of PyTorch, as in `make setup TORCH=cu126`: cpu, cu126, cu129 or cu130. By default it is pip's choice.
TORCH ?=

.PHONY: setup demo test test-slow lint pipeline torch

setup: $(if $(TORCH),torch) .venv/.installed

torch:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install "$$(grep '^torch==' constraints.txt)+$(TORCH)" \
		--index-url https://download.pytorch.org/whl/$(TORCH)

demo: setup
	$(BIN)/python launch.py sweep vlgnet_tacos --demo

test: setup
	$(BIN)/python -m pytest -n 2 --dist worksteal -m "not slow and not long"

test-slow: setup
	$(BIN)/python -m pytest -n 2 --dist loadgroup -m "slow and not long"

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	cd .ci/typing && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache

.venv/.installed: $(REQUIREMENTS) constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -c constraints.txt $(addprefix -r ,$(REQUIREMENTS))
	@$(MAKE) --no-print-directory pipeline || echo "Warning: spaCy's $(PIPELINE) was not installed." \
		"The demo runs without it. For real data, try 'make pipeline' again."
	touch $@

# spaCy's parser and word vectors are not on PyPI. conda-forge has them as a plain folder.
pipeline:
	@$(BIN)/python -c "import importlib.util as u, sys; sys.exit(not u.find_spec('$(PIPELINE)'))" \
		|| $(if $(CONDA),$(FROM_CONDA) ||) $(BIN)/python -m spacy download $(PIPELINE)

FROM_CONDA = ( rm -rf .venv/conda \
	&& "$(CONDA)" create -q -y -p "$(CURDIR)/.venv/conda" --override-channels -c conda-forge --no-deps \
		"spacy-model-$(PIPELINE)=3.8" \
	&& site=$$($(BIN)/python -c "import sysconfig; print(sysconfig.get_path('purelib'))") \
	&& find .venv/conda -type d -name "$(PIPELINE)*" -prune -exec cp -RL {} "$$site" \; \
	&& rm -rf .venv/conda && test -d "$$site/$(PIPELINE)" )
