#!/usr/bin/env bash
# Compares the exported API with the copy in api/, and fails on any difference.
# A program written against a release must keep working, so a break is never recorded.
# Usage: scripts/check-api.sh [--record]     --record accepts additions
set -euo pipefail
cd "$(dirname "$0")/.."
[[ ${1---record} == --record && $# -le 1 ]] || { echo "usage: scripts/check-api.sh [--record]" >&2; exit 2; }
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
GOBIN=$tmp go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5
module=$(go list -m)
# A recorded copy must name no folder of this machine.
GOFLAGS=${1:+-trimpath} "$tmp/apidiff" -m -w "$tmp/now" "$module"

# apidiff lists commands too, which no program can import. They and the examples are no part of the API.
outside="^- (\.|package $module)/(cmd|examples|scripts)/"

# apidiff exits 0 whatever it finds, so its lines are the verdict.
differences() {
  "$tmp/apidiff" -m "$@" api/exported.apidiff "$tmp/now" >"$tmp/found" 2>"$tmp/log" || { cat "$tmp/log" >&2; return 1; }
  grep -vE -e ' changes:$' -e "$outside" "$tmp/found" || [[ $? == 1 ]]
}
breaks=$(differences -incompatible)
[[ -z $breaks ]] || { printf 'check-api.sh: these changes would break users:\n%s\n' "$breaks" >&2; exit 1; }
additions=$(differences)
if [[ $# == 1 ]]; then
  cp "$tmp/now" api/exported.apidiff
elif [[ -n $additions ]]; then
  printf 'check-api.sh: if these are to stay for good, run it with --record:\n%s\n' "$additions" >&2
  exit 1
fi
