#!/bin/sh
# A C compiler for macOS on Arm. Zig brings Apple's headers and the list of what libSystem exports.
# Its linker makes no bundles.
for argument; do
  shift
  [ "$argument" = -bundle ] && argument=-dynamiclib
  set -- "$@" "$argument"
done
exec zig cc -target aarch64-macos.13.0 -fno-sanitize=undefined -Werror=unguarded-availability "$@"
