# Each target sets up what it needs, in .env/ and build/. docs/building.md describes them.

CONDA ?= $(firstword $(foreach tool,$(MAMBA_EXE) micromamba mamba $(CONDA_EXE) conda,$(shell command -v $(tool))))
JOBS ?= $(shell nproc)
BUILD ?= build

MAIN := $(CURDIR)/.env/main
POCL := $(CURDIR)/.env/pocl
CLANG := $(CURDIR)/.env/clang
PYTHON := $(MAIN)/bin/python
CONDA_FORGE := --yes --quiet --override-channels --channel conda-forge
conda = $(or $(CONDA),$(error Recurra gets its libraries with micromamba, mamba or conda, and none of them is on PATH))

export PATH := $(MAIN)/bin:$(PATH)
export CMAKE_PREFIX_PATH := $(MAIN)
export PYTHONNOUSERSITE := 1
export PIP_ROOT_USER_ACTION := ignore

.PHONY: build demo bench wheel clean lint format
.PHONY: build-tests test test-slow test-exporters test-gpu test-neon sanitizers oclgrind fuzz
.NOTPARALLEL:

# $(call configure,FOLDER) and $(call configure_sanitized,FOLDER,SANITIZERS)
configure = cmake -S . -B $(1) -G Ninja --log-level=WARNING -DPython_EXECUTABLE=$(PYTHON) -DRECURRA_TESTS=ON
configure_sanitized = $(call configure,$(1)) -DRECURRA_SANITIZE=$(2) -DRECURRA_FEW_TARGETS=ON \
  -DCMAKE_BUILD_TYPE=Sanitize "-DCMAKE_CXX_FLAGS_SANITIZE=-O1 -g1"

build: .env/build.done
	$(call configure,$(BUILD))
	cmake --build $(BUILD) --parallel $(JOBS) --target _recurra

demo: build .env/silero.done
	$(PYTHON) examples/demo.py --model .env/silero/silero_vad/data/silero_vad.onnx $(if $(AUDIO),"$(AUDIO)")

bench: build .env/bench.done
	$(PYTHON) -m bench.suite $(ARGS)

wheel: .env/main.done
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(PYTHON) -m pip wheel --no-deps --wheel-dir dist --config-settings build-dir=$(BUILD)/wheel .

clean:
	rm -rf $(BUILD) dist python/recurra/*.so

# Tests

# Software drivers only, with validation, and with caches that stay in the checkout. PoCL would compile each kernel a
# second time for its grid. The validation layer needs a newer C++ runtime than the one that onnxruntime would load.
DRIVERS = LD_PRELOAD=$(MAIN)/lib/libstdc++.so.6 VK_DRIVER_FILES=$$(echo $(MAIN)/share/vulkan/icd.d/lvp_icd*.json) \
  VK_LAYER_PATH=$(MAIN)/share/vulkan/explicit_layer.d RECURRA_VULKAN_VALIDATION=1 \
  OCL_ICD_VENDORS=$(POCL)/etc/OpenCL/vendors POCL_WORK_GROUP_SPECIALIZATION=0 $(CACHES)
CACHES = XDG_CACHE_HOME=$(abspath $(BUILD))/caches RECURRA_CACHE_DIR=$(abspath $(BUILD))/caches/recurra
CTEST = ctest --output-on-failure --no-tests=error --parallel $(JOBS) --test-dir
PYTEST = RECURRA_BUILD_DIR=$(abspath $(BUILD)) OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(PYTHON) -m pytest

build-tests: build .env/test.done
	cmake --build $(BUILD) --parallel $(JOBS)

test: .env/drivers.done build-tests
	$(DRIVERS) $(CTEST) $(BUILD)
	$(DRIVERS) $(PYTEST) --numprocesses $(JOBS) --dist worksteal $(ARGS)

test-slow: .env/drivers.done .env/slow.done .env/silero.done build-tests
	$(DRIVERS) $(PYTEST) -m slow $(ARGS)

test-exporters: .env/drivers.done .env/exporters.done build
	$(DRIVERS) $(PYTEST) -m exporters $(ARGS)

test-gpu: build-tests
	$(CACHES) $(CTEST) $(BUILD)
	$(CACHES) $(PYTEST) $(ARGS)

# $(call sanitized,FOLDER,SANITIZERS,RUNTIME) builds a copy of the package, and runs the C++ tests and some of Python's.
# The interpreter is not instrumented, so the runtime is preloaded, and its own leaks are not looked for.
define sanitized
	mkdir -p $(1)/package && cp -r python/recurra $(1)/package && rm -f $(1)/package/recurra/*.so
	$(call configure_sanitized,$(1),$(2)) -DRECURRA_PACKAGE_DIR=$(abspath $(1))/package/recurra
	cmake --build $(1) --parallel $(JOBS)
	$(SANITIZER_OPTIONS) $(CTEST) $(1) --exclude-regex real_time
	$(SANITIZER_OPTIONS) ASAN_OPTIONS=detect_leaks=0 PYTHONPATH=$(abspath $(1))/package \
	  LD_PRELOAD="$$($(CXX) -print-file-name=$(3)) $(MAIN)/lib/libstdc++.so.6" $(PYTEST) $(SANITIZED_TESTS)
endef
SANITIZED_TESTS ?= tests/test_session.py tests/test_known_faults.py
SANITIZER_OPTIONS = $(DRIVERS) LD_PRELOAD= RECURRA_VULKAN_VALIDATION=0 LD_LIBRARY_PATH=$(MAIN)/lib \
  LSAN_OPTIONS=suppressions=$(CURDIR)/tools/leak_suppressions.txt \
  TSAN_OPTIONS=ignore_noninstrumented_modules=1:die_after_fork=0
comma := ,

sanitizers: .env/build.done .env/drivers.done
	$(call sanitized,$(BUILD)/address,address$(comma)undefined,libasan.so)
	$(call sanitized,$(BUILD)/thread,thread,libtsan.so)

test-neon: .env/main.done
	cmake -S tests/neon -B $(BUILD)/neon -G Ninja --log-level=WARNING
	cmake --build $(BUILD)/neon --parallel $(JOBS)
	$(CTEST) $(BUILD)/neon

# An input that fails is kept in build/fuzz.
FUZZ_SECONDS ?= 1800
fuzz: .env/test.done
	CC=clang CXX=clang++ $(call configure_sanitized,$(BUILD)/fuzz,fuzzer-no-link$(comma)address$(comma)undefined) \
	  -DRECURRA_PYTHON=OFF
	cmake --build $(BUILD)/fuzz --parallel $(JOBS) --target import_fuzzer
	cd tests && $(PYTHON) -m support.fuzz_seeds $(abspath $(BUILD))/fuzz/corpus
	cd $(BUILD)/fuzz && for format in onnx tflite; do \
	  tests/fuzz/import_fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=20 corpus/$$format || exit 1; done

oclgrind: build-tests
	tools/oclgrind.sh $(BUILD)

# Linters

SOURCES = $(shell git ls-files '*.c' '*.cpp' '*.hpp' 'include/*.h')

lint: build .env/test.done .env/lint.done .env/clang.done
	ruff format --check
	ruff check
	mypy
	@$(CLANG)/bin/clang-format-14 --dry-run --Werror $(SOURCES)
	$(PYTHON) $(CLANG)/bin/run-clang-tidy -clang-tidy-binary $(CLANG)/bin/clang-tidy -p $(BUILD) -j $(JOBS) \
	  -quiet -hide-progress -extra-arg=-Wno-ignored-gch '^$(CURDIR)/(src|python|tests|bench)/'

format: .env/lint.done .env/clang.done
	ruff format
	@$(CLANG)/bin/clang-format-14 -i $(SOURCES)

# Set-up. A .done file marks each finished step.

.env/main.done: environment.yml
	rm -rf $(MAIN) $(POCL) .env/*.done
	$(conda) env create --yes --quiet --prefix $(MAIN) --file environment.yml
	echo $(CURDIR)/python > $$($(PYTHON) -c "import site; print(site.getsitepackages()[0])")/recurra.pth
	printf '#!/bin/sh\nexec $(PYTHON) -m recurra "$$@"\n' > $(MAIN)/bin/recurra && chmod +x $(MAIN)/bin/recurra
	touch $@

GROUPS := build test lint bench slow exporters
$(GROUPS:%=.env/%.done): .env/%.done: pyproject.toml .env/main.done
	$(PYTHON) -m pip install --quiet --group $*
	touch $@

.env/silero.done: .env/main.done
	$(PYTHON) -m pip install --quiet --no-deps --upgrade --target .env/silero "silero-vad>=6,<7"
	touch $@

# PoCL needs an older SPIRV-Tools than glslang does, and an older LLVM than lavapipe.
.env/drivers.done: .env/main.done | .env/test.done
	$(conda) install $(CONDA_FORGE) --prefix $(MAIN) mesa-lavapipe vulkan-validation-layers
	rm -rf $(POCL) && $(conda) create $(CONDA_FORGE) --prefix $(POCL) pocl-cpu
	$(PYTHON) tools/separate_llvm.py $(POCL)/lib/libLLVM.so.* $(POCL)/lib/libclang-cpp.so.*
	touch $@

# From version 22, clang-tidy skips system headers, which halves its time. The format is that of Debian 12's version.
.env/clang.done: .env/main.done
	rm -rf $(CLANG) && $(conda) create $(CONDA_FORGE) --prefix $(CLANG) clang-tools=22 clang-22 clang-format-14
	touch $@
