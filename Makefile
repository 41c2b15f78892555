# Each target installs what it needs: Debian packages (with sudo, unless run as root), and Python
# packages into .venv.

VENV ?= .venv
PYTHON := $(abspath $(VENV))/bin/python
JOBS ?= $(shell nproc)
# For `make bench`. `bench/compare.py --help` lists the options.
MODELS ?= $(firstword $(wildcard ../shared/models) examples/demo)
BENCH_OPTIONS ?=
# For `make fuzz`, as in "model --seconds 1200". `tests/fuzz/run.py --help` lists the options.
FUZZ_OPTIONS ?=
# For `make wheel`: the Pythons to try it on.
PYTHONS ?= $(PYTHON)

CXX_FILES = $(shell git ls-files --cached --others --exclude-standard '*.c' '*.cc' '*.h')

.PHONY: help release dev demo test quick-lint lint format operators verify fuzz bench bench-startup wheel clean
.NOTPARALLEL:

help:
	@echo 'make demo      Build the twite command and classify a digit'
	@echo 'make test      Run the tests'
	@echo 'make lint      Check formatting, and run clang-tidy, ruff and mypy'
	@echo 'make format    Format the code'
	@echo 'make operators Rewrite docs/operators.md from the code'
	@echo 'make verify    Run the slow checks: sanitizers, and Arm and Haswell in emulators'
	@echo 'make fuzz      Fuzz the file readers, the compiler and the kernels, and report coverage'
	@echo 'make bench     Time Twite beside LiteRT and OpenVINO on the models in MODELS=folder'
	@echo 'make wheel     Build an sdist and self-contained wheels in dist/, and try them'
	@echo 'make bench-startup  Measure loading time and memory, plain and packed, beside LiteRT'
	@echo 'make clean     Delete the build'

packages-%:
	@tools/install-debian-packages $*

$(VENV)/installed: tools/python-packages.txt | packages-test
	test -x $(PYTHON) || /usr/bin/python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

release: packages-build
	cmake --preset release
	cmake --build build/release --parallel $(JOBS)

dev: $(VENV)/installed
	cmake --preset dev -DTWITE_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(PYTHON)
	cmake --build build/dev --parallel $(JOBS)

demo: release
	build/release/bin/twite run examples/demo/digits_int8.tflite examples/demo/seven.png \
	  --labels examples/demo/labels.txt

test: dev
	ctest --test-dir build/dev --output-on-failure
	$(PYTHON) -m pytest -q

quick-lint: packages-lint $(VENV)/installed
	@clang-format-14 --dry-run --Werror $(CXX_FILES)
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m ruff check
	$(PYTHON) -m mypy

# clang-tidy needs the build's generated headers, so the quick checks go first.
lint: quick-lint dev
	tools/run-clang-tidy build/dev $(JOBS)

format: packages-lint $(VENV)/installed
	@clang-format-14 -i $(CXX_FILES)
	$(PYTHON) -m ruff format

operators: dev
	TWITE_REWRITE_DOCS=1 build/dev/bin/twite_tests --gtest_filter='OperatorTable.*'

# An OpenCL driver is not built for sanitizers, and its compiler takes too long in an emulator.
WITHOUT_OPENCL = TWITE_OPENCL_LIBRARY=none

unit-tests-%: packages-verify
	cmake --preset $*
	cmake --build build/$* --parallel $(JOBS)
	$(WITHOUT_OPENCL) ctest --test-dir build/$* --output-on-failure

# The converter has its own environment, since it pins packages that the tests share.
build/tensorflow/installed: | packages-test
	/usr/bin/python3 -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check 'tensorflow-cpu~=2.22.1'
	touch $@

unit-tests-tsan: export TWITE_STRESS_TASKS = 100000

verify: export TWITE_TENSORFLOW_PYTHON = $(abspath build/tensorflow)/bin/python
verify: dev build/tensorflow/installed unit-tests-asan unit-tests-tsan unit-tests-aarch64
	$(WITHOUT_OPENCL) qemu-x86_64 -cpu Haswell build/dev/bin/twite_tests --gtest_brief=1
	$(PYTHON) -m pytest -q -m slow

fuzz: packages-fuzz $(VENV)/installed
	cmake --preset fuzz
	cmake --build build/fuzz --parallel $(JOBS) --target twite_fuzz
	$(PYTHON) tests/fuzz/run.py build/fuzz $(FUZZ_OPTIONS)

bench: dev
	PYTHONPATH=build/dev/python $(PYTHON) bench/compare.py '$(MODELS)' --output build/bench \
	  $(BENCH_OPTIONS)
	build/dev/bin/twite_async_bench examples/demo/digits_int8.tflite \
	  $(wildcard $(MODELS)/mobilenet_v2_224_int8.tflite) | tee build/bench/async.md

wheel: $(VENV)/installed
	tools/build-wheel $(PYTHON)
	tools/check-wheel $(PYTHONS)

bench-startup: dev
	PYTHONPATH=build/dev/python:tests/python $(PYTHON) bench/startup.py '$(MODELS)' $(BENCH_OPTIONS)

clean:
	rm -rf build dist
