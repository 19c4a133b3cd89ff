#!/bin/sh
# Usage: install.sh install [CMAKE_FLAG...] | install.sh uninstall
# PREFIX and DESTDIR come in the environment, where no character of theirs is special.
set -eu
cd "$(dirname "$0")/.."

fail() {
  echo "$1" >&2
  exit 1
}

# zsh and sh leave the tilde in `make PREFIX=~/.local` as it is.
absolute() {
  case $1 in
  /*) printf '%s\n' "$1" ;;
  \~ | \~/*) printf '%s\n' "$HOME${1#?}" ;;
  \~*) fail "Write $1 as a full path." ;;
  *) printf '%s\n' "$PWD/$1" ;;
  esac
}

choose_prefix() {
  prefix=$(absolute "$1")
  prefix=$(printf '%s\n' "$prefix" | sed -E -e 's|(/\.?)+/|/|g' -e 's|(.)/\.?$|\1|')
  record=build/installed-$(printf %s "$prefix" | cksum | cut -d ' ' -f 1).txt
}

install() {
  choose_prefix "${PREFIX:-/usr/local}"
  cmake -S . -B build --log-level=WARNING -DCMAKE_INSTALL_PREFIX:STRING="$prefix" "$@"
  cmake --build build
  cmake --install build
  cp build/install_manifest.txt "$record"
  printf '%s\n' "$prefix" >build/last-prefix.txt
  [ -n "$DESTDIR" ] || [ ! -w /etc ] || PATH=$PATH:/sbin ldconfig
}

# Folders that other programs share, such as bin, stay even if they are empty.
uninstall() {
  choose_prefix "${PREFIX:-$(cat build/last-prefix.txt 2>/dev/null || echo /usr/local)}"
  [ -e "$record" ] || fail "This checkout has no record of installing to $prefix."
  while IFS= read -r path || [ -n "$path" ]; do
    rm -f "$DESTDIR$path"
    while path=${path%/*} && is_own_folder "$path" && rmdir "$DESTDIR$path" 2>/dev/null; do :; done
  done <"$record"
}

is_own_folder() {
  case /${1#"$prefix"}/ in */offloop/*) ;; *) false ;; esac
}

DESTDIR=${DESTDIR:+$(absolute "$DESTDIR")}
export DESTDIR
"$@"
