#!/usr/bin/env bash
# Tests the simulator: plants each fault of scripts/mutants in a copy of the engine,
# and requires the run that CI does to catch it.
# Usage: scripts/mutants.sh [PATCH...]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
[[ $# -gt 0 ]] || set -- "$root"/scripts/mutants/*.patch
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R "$root"/{go.mod,go.sum,replication,simd} "$copy"

simulate() { go test -C "$copy" -trimpath -vet off ./replication/replicationtest -run '^TestSimulate$' >"$copy/log" 2>&1; }

simulate || { cat "$copy/log"; echo "mutants.sh: the simulator fails with no fault planted" >&2; exit 1; }
status=0
for patch in "$@"; do
  name=$(basename "$patch" .patch)
  if ! git -C "$copy" apply --unidiff-zero <"$patch"; then
    echo "STALE     $name: edit the patch to match the engine"
    status=1
    continue
  fi
  # Only the simulator's own verdict counts, and not a copy that fails to build.
  if ! simulate && verdict=$(grep -m 1 -o 'seed [0-9]* breaks "[^"]*"' "$copy/log"); then
    echo "caught    $name: $verdict"
  else
    echo "SURVIVED  $name: $(head -n 3 "$copy/log")"
    status=1
  fi
  cp -R "$root/replication" "$copy"
done
exit $status
