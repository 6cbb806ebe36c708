PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check-deployment bench lint stubs

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --quiet --editable '.[dev]' $(PIP_ARGS)
	@$(BIN)/python -c 'import cv2' 2>/dev/null || $(MAKE) --no-print-directory opencv-libraries
	touch $@

.PHONY: opencv-libraries
opencv-libraries:
	@echo 'OpenCV needs libGL and GLib; installing them with apt-get.'
	$(if $(filter 0,$(shell id -u)),,sudo) sh -c 'apt-get update -qq && apt-get install -y -qq libgl1 libglib2.0-0'

demo: .venv/.installed
	$(BIN)/python examples/demo.py demo

test: .venv/.installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# Also the launcher over SSH, the image's build and half an hour of faults. It needs root.
check-deployment: .venv/.installed
	PIP_ARGS='$(PIP_ARGS)' $(BIN)/pytest -m '' -rA tests/deployment tests/trainer/job/test_faults.py \
		tests/test_benchmarks.py

bench: .venv/.installed
	$(BIN)/python -m benchmarks $(BENCH_ARGS)

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

stubs: .venv/.installed
	$(BIN)/python -m grpc_tools.protoc -Iunletter/training/rpc=proto --python_out=src --pyi_out=src \
		--grpc_python_out=src unletter/training/rpc/policy.proto
