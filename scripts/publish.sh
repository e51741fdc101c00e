#!/usr/bin/env bash
# Measures all that results/published and plots/ hold, and replaces them. Run it on an idle machine.
#
#   scripts/publish.sh [PART...]
#
# With no PART it runs them all, in about 35 minutes on two cores. Each part writes NAME.txt, in the Go
# benchmark format, and NAME.table.txt, which is its command and what that printed. The parts release
# and engines write only a table.
# The peers need Node and clang (CLANG), and the traces a folder of data (TRACES). Without them a part
# is skipped aloud, and its earlier files are removed.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
all=(tiers designs release ablations peers engines deltas traces quality connections transport profiles kernels)
for part in "$@"; do
  [[ " ${all[*]} " == *" $part "* ]] || { echo "publish.sh: no part is named '$part': use ${all[*]}" >&2; exit 2; }
done
[[ $# -gt 0 ]] || set -- "${all[@]}"
last_release=088968c
published=$root/results/published
traces=${TRACES:-$root/../shared/data/traces}
mkdir -p "$published" "$root/plots"
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
go build -C "$root" -o "$tmp/" ./cmd/replbench
go build -C "$root" -o "$tmp/benchstat" golang.org/x/perf/cmd/benchstat
cd "$tmp"

# lab NAME ARGUMENT...: one run of the lab.
lab() {
  local name=$1
  shift
  { echo "\$ replbench run $*"; ./replbench run "$@" --quiet --out "$name"; } | sed 's/ Report: .*//' >"$name.table.txt"
  cp "$name/bench.txt" "$published/$name.txt"
  cp "$name.table.txt" "$published/"
}

# figure NAME FILE: one plot of a run.
figure() { cp "$2" "$root/plots/$1.svg"; }

# tabulate NAME ARGUMENT...: benchstat's table of a file that is not the lab's.
tabulate() {
  local name=$1
  shift
  (cd "$published" && echo "\$ benchstat $* $name.txt" && "$tmp/benchstat" "$@" "$name.txt") >"$published/$name.table.txt"
}

kernels() {
  # One sample of each at a time, so that the tiers take turns.
  go test -C "$root" -c -o "$tmp/simd.test" ./simd
  for _ in 1 2 3 4 5 6; do ./simd.test -test.run '^$' -test.bench . -test.benchmem -test.benchtime 50ms; done | grep -v '^PASS' >kernels.txt
  cp kernels.txt "$published/"
  tabulate kernels -filter '/n:4096 .unit:sec/op' -col /kernels
}

tiers() {
  lab tiers royale --count 4
  figure tiers tiers/plots/stages-royale.svg
  figure tiers-speed-up tiers/plots/speed-up-royale.svg
  figure tiers-distribution tiers/plots/distribution-royale.svg
  figure bandwidth tiers/plots/bandwidth-royale.svg
}

designs() {
  lab designs royale --engine legacy,graph,snapshot,pipeline --ticks 100 --count 4
  figure designs designs/plots/stages-royale.svg
  figure designs-speed-up designs/plots/speed-up-royale.svg
  lab designs-scalar royale --engine legacy,graph,snapshot,pipeline --kernels scalar --ticks 100 --count 3
}

connections() {
  lab connections royale --engine legacy,graph,snapshot,pipeline --connections 25,100,200 --ticks 60 --count 1
  figure connections connections/plots/royale-sec-op-by-connections.svg
}

release() {
  { echo "\$ scripts/speed.sh $last_release"; "$root/scripts/speed.sh" "$last_release"; } >release.table.txt
  cp release.table.txt "$published/"
}

ablations() {
  go build -C "$root" -o "$tmp/" ./replication/internal/ablate
  { echo "\$ go run ./replication/internal/ablate royale"; ./ablate -out ablations royale; } >ablations.table.txt
  cp ablations/bench.txt "$published/ablations.txt"
  cp ablations.table.txt "$published/"
}

engines() {
  rm -f "$published/engines.md"
  "$root/scripts/peers/table.sh" engines || echo "some engines failed, or were skipped" >&2
  [[ ! -e engines/engines.md ]] || cp engines/engines.md "$published/"
}

deltas() {
  lab deltas royale --deltas predicted,plain --ticks 100 --count 3
  figure deltas deltas/plots/trade-off-royale-sec-op-by-payload-b-client-tick.svg
}

traces() {
  rm -f "$published"/{rocketleague,juelich}.*
  cp "$traces"/{rocketleague_3v3,juelich_corridor}.csv . 2>/dev/null ||
    { echo "skipped the traces: set TRACES to the folder with rocketleague_3v3.csv and juelich_corridor.csv" >&2; return; }
  local flags=(--connections 1 --link perfect --rtt 100ms --priority flat --warmup 0 --deltas predicted,plain --count 1)
  lab rocketleague rocketleague_3v3.csv --tick-rate 30 "${flags[@]}"
  lab juelich juelich_corridor.csv --tick-rate 25 "${flags[@]}"
}

quality() {
  lab quality endgame --bandwidth 128kbit --priority sphere,error --count 1
  figure quality-error quality/plots/err-m-by-class-endgame.svg
  figure quality-staleness quality/plots/p99-stale-ticks-by-class-endgame.svg
}

transport() { lab transport royale --transport sim,quic --ticks 150 --count 1; }

profiles() {
  go run -C "$root" ./scripts/yardstick clustered >clustered.csv
  profile royale royale
  profile clustered clustered.csv --precision 0.0382 --angle-bits 16 --link perfect --priority flat --warmup 60
}

profile() {
  local name=profile-$1
  shift
  { echo "\$ replbench profile $* --out $name"; ./replbench profile "$@" --out "$name" 2>/dev/null; } >"$name.table.txt"
  cp "$name.table.txt" "$published/"
}

peers() {
  rm -f "$published"/{colyseus,clang}.* "$root"/plots/{colyseus,clang}-*.svg
  ENGINES=pipeline COUNT=4 "$root/scripts/peers/run.sh" peers || { echo "skipped the peers" >&2; return; }
  if [[ -e peers/colyseus.txt ]]; then
    cp peers/colyseus.txt peers/colyseus.md "$published/"
    tabulate colyseus -filter '.unit:(sec/op OR payload-B/client/tick OR relevant/client OR p99-stale-ticks OR allocs/op)' -row /engine -col /workload
  fi
  for file in peers/plots-*/*.svg; do
    peer=${file#peers/plots-}
    cp "$file" "$root/plots/${peer%%/*}-${file##*/}"
  done
  if [[ -e peers/clang.txt ]]; then
    cp peers/clang.txt "$published/"
    tabulate clang -filter '/n:4096 .unit:sec/op' -col '/kernels@(clang avx512 avx2 neon scalar)'
  fi
}

for part in "$@"; do
  echo "== $part ($SECONDS s)" >&2
  "$part"
done
