#!/bin/sh
# Usage: build.sh [TARGET...]
# Builds, in build/release, what the .deb and the npm tarball are made of: hardened programs that
# name no folder of this machine.
set -eu
cd "$(dirname "$0")/.."

if command -v ninja >/dev/null; then export CMAKE_GENERATOR="${CMAKE_GENERATOR:-Ninja}"; fi
export CMAKE_BUILD_PARALLEL_LEVEL="${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"

hardening='-fstack-protector-strong -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2'
linking=-Wl,-z,relro,-z,now

# In the npm tarball, programs find their libraries beside them. Installing removes that path.
# shellcheck disable=SC2016
cmake -S . -B build/release --log-level=WARNING -DOFFLOOP_RELEASE=ON -DCMAKE_BUILD_TYPE=Release \
  -DCMAKE_INSTALL_PREFIX=/usr -DCMAKE_BUILD_RPATH='$ORIGIN' \
  -DCMAKE_C_FLAGS_RELEASE="-O2 -DNDEBUG -UOFFLOOP_BUILD_DIR $hardening" \
  -DCMAKE_EXE_LINKER_FLAGS_RELEASE=$linking -DCMAKE_SHARED_LINKER_FLAGS_RELEASE=$linking \
  -DCMAKE_MODULE_LINKER_FLAGS_RELEASE=$linking
cmake --build build/release --target "${@:-all}"
