PYTHON ?= python3
VENV = .venv
# Through the environment, so that the shell never parses a URL's & or ?.
override SOURCE := $(value SOURCE)
export SOURCE

# An environment that uv made starts without pip, and uv knows that user's index.
ifneq ($(shell grep -qs '^uv *=' $(VENV)/pyvenv.cfg && command -v uv),)
INSTALL = uv pip install --python $(VENV)
else
INSTALL = $(VENV)/bin/pip install
INSTALLER = $(VENV)/bin/pip
endif

.PHONY: run test lint

# Either command fetches musicnn's weights, and goes on without them if it must.
run: $(VENV)/.run
	@if [ -n "$$SOURCE" ]; then exec $(VENV)/bin/genred run "$$SOURCE"; else exec $(VENV)/bin/genred demo --fetch; fi

test: $(VENV)/.test
	$(VENV)/bin/pytest

# mypy takes a package's name from its folder, hence the link.
lint: $(VENV)/.lint
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	link=$$(mktemp -d) && ln -s "$(CURDIR)" "$$link/genred" && cd "$$link" && \
	MYPYPATH="$$link" "$(abspath $(VENV))/bin/mypy" --strict --config-file genred/pyproject.toml \
		--cache-dir "$(CURDIR)/.mypy_cache" -p genred; status=$$?; rm -r "$$link"; exit $$status

$(VENV)/bin/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(INSTALLER)
	$(INSTALL) --quiet --editable .
	@touch $@

$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: pyproject.toml | $(INSTALLER)
	$(INSTALL) --quiet --editable ".[$*]"
	@touch $@
