#!/usr/bin/env bash
# Measures every engine on royale, endgame and both yardstick worlds, over broadband and mobile.
#
#   npm ci && scripts/peers/table.sh OUT_DIR
#
#   OUT_DIR/engines.md       the table, with the versions of each engine and of Node
#   OUT_DIR/WORLD            the result folder of our own engines, with its report
#   OUT_DIR/WORLD-adapters   that of the other engines
#
# It needs Node 22.15 or later. At full size it takes hours, most of which are nengi's. This takes minutes:
#
#   CONNECTIONS=10 TICKS=60 ADAPTER_WARMUP=45 scripts/peers/table.sh OUT_DIR
#
# CONNECTIONS is the players (100), TICKS the measured ticks (150) and COUNT the samples (1). WARMUP is each
# world's own by default. An engine with no budget sends a whole scope at once, so ADAPTER_WARMUP may be shorter.
# WORLDS, LINKS, ENGINES and ADAPTERS are comma lists that choose fewer. The table states the size of each row.
set -euo pipefail

fail() { echo "table.sh: $1" >&2; exit 2; }
[[ $# == 1 && $1 != -* ]] || fail "usage: scripts/peers/table.sh OUT_DIR"
[[ ! -e $1 || -z $(ls -A "$1") ]] || fail "$1 is not an empty folder: choose another"
IFS=, read -ra worlds <<<"${WORLDS:-royale,endgame,spread,clustered}"
for world in "${worlds[@]}"; do
  [[ $world =~ ^(royale|endgame|spread|clustered)$ ]] || fail "WORLDS has '$world': use royale, endgame, spread or clustered"
done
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

status=0
folders=()
# measure NAME ARGUMENT...: adds one run to the table. If an engine fails, the rest go on.
measure() {
  local name=$1
  shift
  echo "== $name ($SECONDS s)" >&2
  ./replbench run "$@" --link "${LINKS:-broadband,mobile}" --connections "${CONNECTIONS:-100}" \
    --ticks "${TICKS:-150}" --count "${COUNT:-1}" --quiet --out "$name" >"$out/$name.txt" || status=$?
  [[ -d $name ]] || return 0
  mv "$name" "$out/"
  folders+=("$out/$name")
  ./table "${folders[@]}" >"$out/engines.md"
}

for world in "${worlds[@]}"; do
  source=("$world")
  warmup=${WARMUP:-}
  if [[ $world == spread || $world == clustered ]]; then
    ./yardstick "$world" >"$world.csv"
    source=("$world.csv" --precision 0.0382 --angle-bits 16 --cull 150 --priority flat)
    warmup=${warmup:-120}
  fi
  measure "$world" "${source[@]}" ${warmup:+--warmup "$warmup"} \
    --engine "${ENGINES:-pipeline,legacy,graph,snapshot}" --kernels auto

  # Neither keeps to a budget, so neither has a ratio on these links, and they need not take turns with ours.
  warmup=${ADAPTER_WARMUP:-$warmup}
  measure "$world-adapters" "${source[@]}" ${warmup:+--warmup "$warmup"} --engine "${ADAPTERS:-colyseus,nengi}" \
    --adapter colyseus='node scripts/peers/colyseus/adapter.js' --adapter nengi='node scripts/peers/nengi/adapter.js'
done
cat "$out/engines.md"
echo "== done ($SECONDS s)" >&2
exit "$status"
