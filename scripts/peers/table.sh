#!/usr/bin/env bash
# Measures every engine on royale, endgame and both yardstick worlds, over broadband and mobile.
#
#   npm ci && scripts/peers/table.sh OUT_DIR
#
#   OUT_DIR/engines.md   the table, with the versions of each engine and of Node
#   OUT_DIR/WORLD        the result folder of that world, with its report
#
# All the engines take turns on the same ticks, and do only the work that every one of them can do: each
# change is sent at once, with no budget, and royale and endgame lose their calls and their OwnerOnly field.
#
# It needs Node 22.15 or later, and takes about six minutes. CONNECTIONS is the players (16), WARMUP the ticks
# before measuring (30), TICKS the measured ticks (30) and COUNT the samples (3). The time grows with each,
# and most of it is nengi's. WORLDS, LINKS and ENGINES are comma lists that choose fewer.
set -euo pipefail

fail() { echo "table.sh: $1" >&2; exit 2; }
[[ $# == 1 && $1 != -* ]] || fail "usage: scripts/peers/table.sh OUT_DIR"
[[ ! -e $1 || -z $(ls -A "$1") ]] || fail "$1 is not an empty folder: choose another"
IFS=, read -ra worlds <<<"${WORLDS:-royale,endgame,spread,clustered}"
for world in "${worlds[@]}"; do
  [[ $world =~ ^(royale|endgame|spread|clustered)$ ]] ||
    fail "WORLDS has '$world': use royale, endgame, spread or clustered"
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
for world in "${worlds[@]}"; do
  echo "== $world ($SECONDS s)" >&2
  if [[ $world == spread || $world == clustered ]]; then
    ./yardstick "$world" >"$world.csv"
    source=("$world.csv" --precision 0.0382 --angle-bits 16 --cull 150)
  else
    # A built-in scenario has its calls last.
    ./replbench show "$world" | sed -e '/^\[\[call]]/,$d' -e 's/, condition = "OwnerOnly"//' >"$world-state.toml"
    source=("$world-state.toml")
  fi
  # If an engine fails, the rest go on.
  ./replbench run "${source[@]}" --link "${LINKS:-broadband,mobile}" --bandwidth none --priority flat \
    --connections "${CONNECTIONS:-16}" --warmup "${WARMUP:-30}" --ticks "${TICKS:-30}" --count "${COUNT:-3}" \
    --engine "${ENGINES:-pipeline,legacy,graph,snapshot,colyseus,nengi}" --kernels auto \
    --adapter colyseus='node scripts/peers/colyseus/adapter.js' --adapter nengi='node scripts/peers/nengi/adapter.js' \
    --quiet --out "$world" >"$out/$world.txt" || status=$?
  [[ -d $world ]] || continue
  mv "$world" "$out/"
  folders+=("$out/$world")
  ./table "${folders[@]}" >"$out/engines.md"
done
cat "$out/engines.md"
echo "== done ($SECONDS s)" >&2
exit "$status"
