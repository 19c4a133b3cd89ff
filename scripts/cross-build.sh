#!/bin/sh
# Usage: cross-build.sh musl|aarch64|macos TARGET...
# Builds targets for another platform, in build/PLATFORM. Debian has no libuv for these beside its
# own, so that is built first, from Debian's source package.
set -eu
platform=$1
shift
cd "$(dirname "$0")/.."
sources=$PWD/build/libuv
libuv=$sources/$platform

parts=-DOFFLOOP_ENGINE_ONLY=ON
export PKG_CONFIG_LIBDIR="$libuv"
case $platform in
musl) export CC=musl-gcc && toolchain= ;;
aarch64)
  export CC=aarch64-linux-gnu-gcc
  toolchain='-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64'
  ;;
macos)
  export CC="$PWD/scripts/macos-cc.sh"
  toolchain="-DCMAKE_SYSTEM_NAME=Darwin -DCMAKE_SYSTEM_PROCESSOR=arm64 -DCMAKE_SYSTEM_VERSION=22
    -DCMAKE_AR=$(command -v llvm-ar) -DCMAKE_RANLIB=$(command -v llvm-ranlib)
    -DCMAKE_INSTALL_NAME_TOOL=false"
  parts=-DOFFLOOP_RELEASE=ON
  PKG_CONFIG_LIBDIR=$libuv:$(env -u PKG_CONFIG_LIBDIR pkg-config --variable pc_path pkg-config)
  ;;
*) echo "The platform must be musl, aarch64 or macos, not $platform." >&2 && exit 2 ;;
esac

# apt keeps its lists in the build folder, so this needs no root and changes nothing else.
fetch_libuv() (
  mkdir -p "$sources/apt/lists/partial" "$sources/source"
  cd "$sources/apt"
  # shellcheck disable=SC2016
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
    'Created-By: Packages' 'Origin: Debian' | sort -u >sources.list
  set -- -qq -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=- \
    -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" -o APT::Sandbox::User="$(id -un)"
  [ -s sources.list ] || { echo "This needs Debian's package lists: run apt-get update." >&2 && exit 1; }
  apt-get "$@" update
  apt-get "$@" source --download-only libuv1
  tar -xf libuv1_*.orig.tar.* -C ../source --strip-components=1
)

# shellcheck disable=SC2086
configure() { cmake --log-level=WARNING $toolchain -DCMAKE_BUILD_TYPE=None "$@"; }

[ -e "$sources/source/CMakeLists.txt" ] || fetch_libuv
if [ ! -e "$libuv/libuv.pc" ]; then
  configure -S "$sources/source" -B "$libuv/build" -DCMAKE_C_FLAGS='-w' -DBUILD_TESTING=OFF
  cmake --build "$libuv/build" --target uv
  printf 'Name: libuv\nDescription: libuv\nVersion: 1\nCflags: -I%s\nLibs: -L%s -luv\n' \
    "$sources/source/include" "$libuv/build" >"$libuv/libuv.pc"
fi

configure -S . -B "build/$platform" -DCMAKE_C_FLAGS='-O2 -Werror' $parts
cmake --build "build/$platform" --target "$@"
