# A front for CMake. `make test`, `make lint` and `make bench` take ONLY=area.
PREFIX ?= /usr/local
FUZZ_SECONDS ?= 60
JOBS ?= $(shell nproc)
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
export CMAKE_GENERATOR ?= $(if $(shell command -v ninja),Ninja,Unix Makefiles)
MAKEFLAGS += --no-print-directory

suffix := $(if $(ONLY),-$(ONLY))

.NOTPARALLEL:
.PHONY: all configure run test lint format bench install uninstall deb clean
.PHONY: fuzzers fuzz
.PHONY: need-build need-test need-lint need-bench need-deb

all: configure
	cmake --build build

configure: need-build
	@cmake -S . -B build --log-level=WARNING $(CMAKE_FLAGS)

run: all
	build/offloop serve build/examples/fibo.so --input-header fibo --fallback 'hello world'

test: need-test node_modules/.package-lock.json all $(if $(filter-out fuzz,$(ONLY)),,fuzzers)
	cmake --build build --target tests$(suffix)
	@cmake -S . -B build/asan --log-level=WARNING -DOFFLOOP_SANITIZE=address,undefined
	cmake --build build/asan --target c-tests$(suffix)
	@cmake -S . -B build/tsan --log-level=WARNING -DOFFLOOP_SANITIZE=thread
	cmake --build build/tsan --target c-tests$(suffix)
	@node tests/run.mjs $(ONLY)

fuzzers: need-test
	@cmake -S . -B build/fuzz --log-level=WARNING -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=None \
	  -DCMAKE_C_FLAGS='-O1 -gline-tables-only' -DOFFLOOP_SANITIZE=fuzzer-no-link,address,undefined
	cmake --build build/fuzz --target fuzzers

fuzz: fuzzers
	@FUZZ_SECONDS=$(FUZZ_SECONDS) FUZZ_ONLY=$(ONLY) JOBS=$(JOBS) node --test tests/fuzz/*.test.mjs

# clang-tidy needs the headers that the build generates.
lint: need-lint node_modules/.package-lock.json all
	@scripts/lint.sh check $(ONLY)

format: need-lint node_modules/.package-lock.json
	@scripts/lint.sh format $(ONLY)

bench: need-bench node_modules/.package-lock.json bench/node_modules/.package-lock.json all
	cmake --build build --target benchmarks
	@node bench/run.mjs $(ONLY)

install: need-build
	@cmake -S . -B build --log-level=WARNING -DCMAKE_INSTALL_PREFIX='$(abspath $(PREFIX))' $(CMAKE_FLAGS)
	cmake --build build
	cmake --install build
	@cp build/install_manifest.txt build/installed.txt
	@[ -n '$(DESTDIR)' ] || [ ! -w /etc ] || PATH=$$PATH:/sbin ldconfig

uninstall:
	sed 's|^|$(DESTDIR)|' build/installed.txt | xargs -d '\n' rm -f

deb: need-deb
	packaging/deb/build.sh

clean:
	rm -rf build prebuilds

need-build need-test need-lint need-bench need-deb: need-%:
	@scripts/install-packages.sh $*

node_modules/.package-lock.json: package-lock.json
	@node -e 'process.exit(+(parseInt(process.versions.node) < 20))' || \
	  { echo "This needs Node.js 20 or later; Debian 12's own is 18." >&2; exit 1; }
	npm ci --ignore-scripts --no-audit --no-fund

bench/node_modules/.package-lock.json: bench/package-lock.json
	cd bench && npm ci --ignore-scripts --no-audit --no-fund
