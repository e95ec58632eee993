PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TORCH := torch==2.13.0
NATIVE := CMakeLists.txt $(shell find native -type f)
CMAKE ?= cmake
CONDA ?= micromamba
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# Only what is imported gets compiled, and the tests' many processes must share that work.
unexport PYTHONDONTWRITEBYTECODE

.DELETE_ON_ERROR:
.PHONY: demo test quick format fuzz races benchmark wasm browser
.PHONY: example-kaldi example-laboratory example-whisper fuzz-library test-cpus test-kenlm test-sentencepiece test-torchrun test-wasm test-windows transcriber
.PHONY: $(addprefix benchmark-,automata binaries corpus counting embedding endurance extraction family filtering keyboard ngrams scale speech startup)

demo: $(VENV)/.lutlm
	$(BIN)/python examples/demo.py $(if $(CORPUS),"$(CORPUS)")

test: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(PYTEST)

quick: $(VENV)/.dev
	$(PYTEST) -m "not slow"

wasm: build/wasm/lutlm.js

browser: wasm
	cp examples/browser/* build/wasm
	$(if $(MODEL),cp "$(MODEL)" build/wasm/model.lutlm)
	$(PYTHON) -m http.server --bind 127.0.0.1 --directory build/wasm $(PORT)

# Slow checks, and the Debian packages that they need:
#   test-cpus           the kernels and the trainer on Arm and older x86; g++-aarch64-linux-gnu qemu-user
#   test-kenlm          binaries of every type, from KenLM's own programs; Boost's and Eigen's headers
#   test-sentencepiece  subword models in C; libsentencepiece-dev
#   test-torchrun       a restart under two launchers, over loopback
#   test-windows        the DLL under Wine; g++-mingw-w64-x86-64-posix wine wine64
#   test-wasm           the JavaScript module and its page; chromium, and micromamba
#   fuzz, fuzz-library  damaged files under sanitizers; the second needs clang libclang-rt-dev
#   races               threads under ThreadSanitizer
test-kenlm: build/kenlm/bin/lmplz
test-cpus test-kenlm test-sentencepiece test-torchrun test-windows: test-%: $(VENV)/.dev
	$(BIN)/pytest tests/hosts/test_$*.py

test-wasm: $(VENV)/.dev wasm
	$(BIN)/pytest tests/hosts/test_wasm.py

example-kaldi: $(VENV)/.dev build/example-kaldi/.made
	$(BIN)/pytest tests/hosts/test_kaldi.py

example-laboratory: $(VENV)/.matplotlib
	$(BIN)/python examples/laboratory.py

transcriber: build/example-whisper/.made build/whisper-tiny.bin

example-whisper: $(VENV)/.soundfile transcriber
	$(if $(and $(AUDIO),$(BOOKS)),,$(error Give AUDIO=folder and BOOKS="files..."))
	$(BIN)/python -m benchmarks.whisper_cpp build/example-whisper/transcribe build/whisper-tiny.bin \
	  --audio "$(AUDIO)" --books $(BOOKS) $(OPTIONS)

fuzz-library: $(VENV)/.dev
	$(BIN)/python -m tests.native.fuzzing $(or $(MINUTES),20) $(ONLY)

# Python is not built with the sanitizers, so their libraries must be loaded before it.
preloading = LD_PRELOAD="$$(g++ -print-file-name=$(1)) $$(g++ -print-file-name=libstdc++.so)"

fuzz: build/address,undefined/.built
	ASAN_OPTIONS=detect_leaks=0 $(call preloading,libasan.so) $(<D)/bin/python -m tests.fuzzing $(OPTIONS)

races: build/thread/.built
	setarch --addr-no-randomize env OPENBLAS_NUM_THREADS=1 \
	  TSAN_OPTIONS=suppressions=tests/races.supp $(call preloading,libtsan.so) \
	  $(<D)/bin/python -m pytest tests/core/test_robustness.py tests/training/native/test_loop.py -k threads --capture=no

benchmark: $(VENV)/.matplotlib build/kenlm/bin/lmplz
	$(if $(DATA),,$(error Give DATA=folder, which holds train.txt, valid.txt and test.txt))
	$(BIN)/python -m benchmarks.compare "$(DATA)" --kenlm-programs build/kenlm/bin $(OPTIONS)

benchmark-automata: $(VENV)/.aalpy
	$(BIN)/python -m benchmarks.automata
	$(if $(DATA),$(BIN)/python -m benchmarks.pautomac "$(DATA)")

benchmark-embedding: $(VENV)/.dev build/streams/streams wasm
	$(if $(DATA),,$(error Give DATA=folder, which holds train.txt, valid.txt and test.txt))
	$(BIN)/python -m benchmarks.embedding "$(DATA)" --kenlm-programs build/kenlm/bin \
	  --streams build/streams/streams --library build/library/liblutlm.so --wasm build/wasm \
	  --node build/emscripten/bin/node $(OPTIONS)

benchmark-endurance: $(VENV)/.lutlm
	$(if $(and $(DATA),$(MODELS)),,$(error Give DATA=text and MODELS="files..."))
	$(BIN)/python -m benchmarks.endurance "$(DATA)" $(MODELS)

benchmark-extraction: $(VENV)/.matplotlib
	$(BIN)/python -m benchmarks.extraction

benchmark-family: $(VENV)/.dev
	$(if $(DATA),,$(error Give DATA=folder, which holds train.txt, valid.txt and test.txt))
	$(BIN)/python -m benchmarks.family "$(DATA)" $(OPTIONS)

benchmark-corpus: $(VENV)/.dev build/kenlm/bin/lmplz
	$(if $(DATA),,$(error Give DATA=file, or a folder with train.txt, valid.txt and test.txt))
	$(BIN)/python -m benchmarks.corpora "$(DATA)" --kenlm-programs build/kenlm/bin $(OPTIONS)

benchmark-filtering: $(VENV)/.dev build/kenlm/bin/lmplz
	$(if $(DATA),,$(error Give DATA="folders...", each with raw text in one language))
	$(BIN)/python -m benchmarks.filtering $(DATA) --kenlm-programs build/kenlm/bin $(OPTIONS)

benchmark-keyboard: $(VENV)/.lutlm
	$(if $(DATA),,$(error Give DATA="folders...", each with raw text in one language))
	$(BIN)/python -m benchmarks.keyboard $(DATA) $(OPTIONS)

benchmark-binaries benchmark-counting benchmark-ngrams: benchmark-%: $(VENV)/.dev build/kenlm/bin/lmplz
	$(if $(DATA),,$(error Give DATA=folder, which holds train.txt, valid.txt and test.txt))
	$(BIN)/python -m benchmarks.$* "$(DATA)" --kenlm-programs build/kenlm/bin $(OPTIONS)

benchmark-scale: $(VENV)/.dev
	$(if $(DATA),,$(error Give DATA=folder, which holds train.txt, valid.txt and test.txt))
	$(BIN)/python -m benchmarks.scale "$(DATA)" $(OPTIONS)

benchmark-speech: $(VENV)/.soundfile build/kenlm/bin/lmplz
	$(if $(DATA),,$(error Give DATA=folder, which holds train.txt and valid.txt))
	$(BIN)/python -m benchmarks.speech "$(DATA)" --kenlm-programs build/kenlm/bin $(OPTIONS)

benchmark-startup: $(VENV)/.lutlm
	$(if $(MODELS),,$(error Give MODELS="files..."))
	$(BIN)/python -m benchmarks.startup $(MODELS)

format: $(VENV)/.dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

build/prefix/include/lutlm.h: $(NATIVE)
	$(CMAKE) -S . -B build/library
	$(CMAKE) --build build/library --parallel 2
	$(CMAKE) --install build/library --prefix build/prefix
	touch $@

packages.emscripten := emscripten=4.0.9 typescript
packages.kaldi := "kaldi=5.5.1172=cpu*"
packages.whisper := whisper.cpp=1.8.3
.PRECIOUS: build/%/conda-meta
build/%/conda-meta:
	$(CONDA) create --yes --quiet --prefix ./$(@D) --channel conda-forge $(packages.$*)

build/example-%/.made: $(wildcard examples/kaldi/* examples/whisper/*) build/prefix/include/lutlm.h | build/%/conda-meta
	$(CMAKE) -S examples/$* -B $(@D) -DCMAKE_BUILD_TYPE=Release \
	  -DCMAKE_PREFIX_PATH="$(CURDIR)/build/prefix;$(CURDIR)/build/$*"
	$(CMAKE) --build $(@D)
	touch $@

build/whisper-tiny.bin: | $(VENV)/.dev
	$(BIN)/python examples/whisper/convert.py openai/whisper-tiny $@

# conda-forge pairs Emscripten with a Binaryen that is too old for it, and which linking with -O1 skips.
emscripten := $(CONDA) run --prefix ./build/emscripten
build/wasm/lutlm.js: $(NATIVE) | build/emscripten/conda-meta
	$(emscripten) emcmake $(CMAKE) -S . -B build/wasm-objects -DCMAKE_EXE_LINKER_FLAGS_RELEASE=-O1
	$(emscripten) $(CMAKE) --build build/wasm-objects --parallel 2
	$(CMAKE) --install build/wasm-objects --prefix build/wasm
	$(emscripten) tsc native/wasm/lutlm.js --allowJs --checkJs --strict --target es2022 \
	  --module es2022 --declaration --emitDeclarationOnly --outDir build/wasm
	touch $@

build/streams/streams: $(wildcard benchmarks/native/*) build/prefix/include/lutlm.h build/kenlm/bin/lmplz
	$(CMAKE) -S benchmarks/native -B $(@D) -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH=$(CURDIR)/build/prefix \
	  -DKENLM_SOURCE=$(CURDIR)/build/kenlm-0.3.0 -DKENLM_BUILD=$(CURDIR)/build/kenlm
	$(CMAKE) --build $(@D)

build/%/.built: pyproject.toml $(NATIVE)
	$(PYTHON) -m venv $(@D)
	CXXFLAGS="-fsanitize=$* -fno-sanitize-recover=all -g1" $(@D)/bin/pip install --quiet --no-compile pytest \
	  --editable . --config-settings cmake.build-type=RelWithDebInfo
	touch $@

$(VENV)/.made:
	$(PYTHON) -m venv $(VENV)
	touch $@

# An editable install, so only a change to the native core calls for another.
$(VENV)/.lutlm: $(VENV)/.made pyproject.toml $(NATIVE)
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.made pyproject.toml $(NATIVE)
	$(BIN)/pip install --quiet --no-compile $(TORCH) --editable ".[all,dev]"
	$(BIN)/pip install --quiet --no-compile --no-deps pyctcdecode==0.5.0  # it works on NumPy 2, which datatrove needs
	touch $@ $(VENV)/.lutlm

$(VENV)/.soundfile: | $(VENV)/.dev
	$(BIN)/pip install --quiet --no-compile soundfile
	touch $@

$(VENV)/.matplotlib: | $(VENV)/.dev
	$(BIN)/pip install --quiet --no-compile matplotlib
	touch $@

$(VENV)/.aalpy: | $(VENV)/.dev
	$(BIN)/pip install --quiet --no-compile aalpy==2.0.0
	touch $@

build/kenlm/bin/lmplz: | $(VENV)/.dev
	$(BIN)/pip download --quiet --no-deps --no-binary kenlm --dest build kenlm==0.3.0
	tar -xzf build/kenlm-0.3.0.tar.gz -C build
	$(BIN)/cmake -S build/kenlm-0.3.0 -B build/kenlm -DCMAKE_BUILD_TYPE=Release
	$(BIN)/cmake --build build/kenlm --parallel 2 --target build_binary lmplz
