PYTHON ?= python3
# Through the environment, so that the shell never parses a URL's & or ?.
override SOURCE := $(value SOURCE)
export SOURCE

# An environment that uv made starts without pip, and uv knows that user's index.
ifneq ($(shell grep -qs '^uv *=' .venv/pyvenv.cfg && command -v uv),)
INSTALL = uv pip install --python .venv
else
INSTALL = .venv/bin/pip install
INSTALLER = .venv/bin/pip
endif

.PHONY: run test lint

# Either command fetches musicnn's weights, and goes on without them if it must.
run: .venv/.run
	@if [ -n "$$SOURCE" ]; then exec .venv/bin/genred run "$$SOURCE"; else exec .venv/bin/genred demo --fetch; fi

test: .venv/.test
	.venv/bin/pytest

# mypy takes a package's name from its folder, hence the link.
lint: .venv/.lint
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	link=$$(mktemp -d) && ln -s "$(CURDIR)" "$$link/genred" && cd "$$link" && \
	MYPYPATH="$$link" "$(CURDIR)/.venv/bin/mypy" --strict --config-file genred/pyproject.toml \
		--cache-dir "$(CURDIR)/.mypy_cache" -p genred; status=$$?; rm -r "$$link"; exit $$status

.venv/bin/pip:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(INSTALLER)
	$(INSTALL) --quiet --editable .
	@touch $@

.venv/.test .venv/.lint: .venv/.%: pyproject.toml | $(INSTALLER)
	$(INSTALL) --quiet --editable ".[$*]"
	@touch $@
