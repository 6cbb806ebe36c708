PYTHON ?= python3.14
BIN := .venv/bin
INSTALL ?= $(@D)/bin/pip install

.PHONY: demo test check-deployment bench peer lint stubs

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL) --quiet --editable '.[dev]' $(PIP_ARGS)
	touch $@

# PaddleOCR's own package, to compare with. Its OpenCV needs libGL and GLib.
peer: .venv/peer/.installed
.venv/peer/.installed: | .venv/.installed
	$(PYTHON) -m venv .venv/peer
	$(INSTALL) --quiet 'paddleocr>=3.8,<4' onnxruntime
	touch $@

demo: .venv/.installed
	$(BIN)/python examples/demo.py demo

test: .venv/.installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# Also the launcher over SSH, the image's build and half an hour of faults. It needs root.
check-deployment: .venv/.installed
	PIP_ARGS='$(PIP_ARGS)' $(BIN)/pytest -m '' -rA tests/deployment tests/trainer/job/test_faults.py \
		tests/test_benchmarks.py

bench: peer
	$(BIN)/python -m benchmarks $(BENCH_ARGS)

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

stubs: .venv/.installed
	$(BIN)/python -m grpc_tools.protoc -Iunletter/training/rpc=proto --python_out=src --pyi_out=src \
		--grpc_python_out=src unletter/training/rpc/policy.proto
