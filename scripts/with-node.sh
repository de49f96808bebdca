#!/bin/sh
# Runs a command under Node 24 or 26 with the dependencies installed: with-node.sh [--build] COMMAND...
# It is a shell script so that `exec` leaves no process between a signal and the command.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
own="$root/.toolchain"

fits() {
  case "$("$1" --version 2>/dev/null)" in v24.* | v26.*) return 0 ;; *) return 1 ;; esac
}

from_conda() {
  for conda in micromamba mamba conda; do
    command -v "$conda" >/dev/null 2>&1 || continue
    echo "Installing Node 24 from conda-forge into .toolchain" >&2
    rm -rf "$own"
    "$conda" create --quiet --yes --prefix "$own" --override-channels --channel conda-forge nodejs=24 >&2 && return 0
  done
  return 1
}

from_npm() {
  echo "No Node 24 or 26 and no conda: installing npm's community-built 'node' package into .toolchain" >&2
  rm -rf "$own"
  mkdir -p "$own/bin"
  echo '{ "private": true, "allowScripts": { "node": true } }' >"$own/package.json"
  (cd "$own" && npm install --no-audit --no-fund node@24 >&2) && ln -s ../node_modules/node/bin/node "$own/bin/node"
}

if ! fits node; then
  fits "$own/bin/node" || from_conda || from_npm || true
  if ! fits "$own/bin/node"; then
    echo "codemode-runtime needs Node 24 or 26, and could not install one. Get it from https://nodejs.org" >&2
    exit 1
  fi
  PATH="$own/bin:$PATH"
fi
PATH="$root/node_modules/.bin:$PATH"
export PATH

if [ ! -x "$root/node_modules/.bin/tsc" ] || [ "$root/package-lock.json" -nt "$root/node_modules/.package-lock.json" ]; then
  (cd "$root" && npm ci --include=dev --no-audit --no-fund >&2)
fi

if [ "$1" = --build ]; then
  shift
  node "$root/scripts/build.js" --if-stale >&2
fi
exec "$@"
