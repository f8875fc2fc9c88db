# Each target installs kgstore into $(VENV) first.
VENV ?= .venv

SUPPORTED := import sys; sys.exit(sys.version_info[:2] not in [(3, 11), (3, 12)])
# Each is run, because a version manager's stub can be on the PATH and still not work.
PYTHON ?= $(shell for name in python3.12 python3.11 python3 python; do \
	$$name -c '$(SUPPORTED)' 2>/dev/null && echo $$name && exit; done; echo python3)

# Named after this folder, so that a checkout that has been moved or copied installs itself again.
INSTALLED := $(VENV)/installed-$(shell pwd | cksum | cut -d ' ' -f 1)

.PHONY: demo test quick install

demo: install
	"$(VENV)/bin/kgstore" demo

test: install
	"$(VENV)/bin/python" -m pytest --numprocesses 2 --dist loadfile

# Under a minute, with no Neo4j.
quick: install
	"$(VENV)/bin/python" -m pytest --numprocesses 2 --quick

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt | $(VENV)/bin/pip
	"$(VENV)/bin/python" -m pip install --constraint constraints.txt --editable '.[dev]'
	@touch "$@"

$(VENV)/bin/pip:
	@"$(PYTHON)" -c '$(SUPPORTED)' 2>/dev/null || { \
		echo "kgstore needs Python 3.11 or 3.12, as DGL has no later wheels, but $(PYTHON) is" \
			"$$("$(PYTHON)" --version 2>/dev/null || echo missing)." \
			"Install one and run: make $(MAKECMDGOALS) PYTHON=/path/to/python3.12" >&2; exit 1; }
	"$(PYTHON)" -m venv "$(VENV)"
