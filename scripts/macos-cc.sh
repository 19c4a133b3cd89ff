#!/bin/sh
# A C compiler for macOS on Arm. Zig brings Apple's headers and the list of what libSystem exports.
# Its linker makes no bundles, and it has no list for libiconv.
for argument; do
  shift
  [ "$argument" = -bundle ] && argument=-dynamiclib
  [ "$argument" = -liconv ] && argument=$(dirname "$0")/macos-iconv.tbd
  set -- "$@" "$argument"
done
exec zig cc -target aarch64-macos.13.0 -fno-sanitize=undefined -Werror=unguarded-availability "$@"
