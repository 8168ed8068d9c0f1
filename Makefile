# Each target sets up what it needs inside the checkout: hatch in .hatch, the project in .venv.
PYTHON ?= python3
HATCH := .hatch/bin/hatch
# The tests start thousands of commands, which must not each compile their libraries.
export UV_COMPILE_BYTECODE := 1
# ARGS is for the command line below. In the environment it would reach the checks that the tests cache.
unexport ARGS

.PHONY: demo test test-slow lint live bench soak replay

demo test test-slow lint live bench soak replay: $(HATCH)
	@$(HATCH) run $@ $(ARGS)

$(HATCH):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .hatch
	.hatch/bin/python -m pip install --quiet --disable-pip-version-check hatch
