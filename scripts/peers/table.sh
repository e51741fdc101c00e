#!/usr/bin/env bash
# Measures every engine on royale, endgame and both yardstick worlds, over broadband and mobile.
#
#   npm ci && scripts/peers/table.sh OUT_DIR
#
#   OUT_DIR/engines.md                     the table, with the versions of each engine and of Node
#   OUT_DIR/scenarios, OUT_DIR/yardsticks  the result folders, each with its report
#
# CONNECTIONS (the workloads' own 100), WARMUP (120), TICKS (120) and COUNT (1) set the size of the job, and
# ENGINES the engines. Its time grows with the connections and the ticks, and most of it is nengi's: at full size
# it is about an hour. The table states the size that it was made at. It needs Node 22.15 or later.
set -euo pipefail

fail() { echo "table.sh: $1" >&2; exit 2; }
[[ $# == 1 && $1 != -* ]] || fail "usage: scripts/peers/table.sh OUT_DIR"
[[ ! -e $1 || -z $(ls -A "$1") ]] || fail "$1 is not an empty folder: choose another"
root=$(cd "$(dirname "$0")/../.." && pwd)
command -v node >/dev/null || fail "node was not found: install the newest Node"
[[ -d $root/node_modules/nengi ]] || fail "the engines are not installed: run npm ci in $root"
mkdir -p "$1"
out=$(cd "$1" && pwd)
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
go build -C "$root" -o "$tmp/" ./cmd/replbench ./scripts/yardstick ./scripts/peers/table
# The results record their command, which should hold no path of this machine.
ln -s "$root/scripts" "$tmp/scripts"
cd "$tmp"
./yardstick spread >spread.csv
./yardstick clustered >clustered.csv

status=0
# measure NAME ARGUMENT...: an engine that fails is named in the table, and the rest go on.
measure() {
  local name=$1
  shift
  ./replbench run "$@" --link broadband,mobile --kernels auto \
    --adapter colyseus='node scripts/peers/colyseus/adapter.js' --adapter nengi='node scripts/peers/nengi/adapter.js' \
    --engine "${ENGINES:-pipeline,legacy,graph,snapshot,colyseus,nengi}" --connections "${CONNECTIONS:-100}" \
    --warmup "${WARMUP:-120}" --ticks "${TICKS:-120}" --count "${COUNT:-1}" --out "$name" >"$out/$name.txt" || status=$?
  [[ -d $name ]] || exit "$status"
  mv "$name" "$out/"
}
measure scenarios royale endgame
measure yardsticks spread.csv clustered.csv --precision 0.0382 --angle-bits 16 --cull 150 --priority flat

./table "$out/scenarios" "$out/yardsticks" | tee "$out/engines.md"
exit "$status"
