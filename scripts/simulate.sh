#!/usr/bin/env bash
# Runs the replication simulator for as long as asked, on every core.
set -euo pipefail
cd "$(dirname "$0")/.."

usage() {
  cat >&2 <<END
usage: scripts/simulate.sh --million N [--engine NAME]... [--from SEED]
         Plays at least N million ticks on each engine, or on those that are named.
       scripts/simulate.sh [--engine NAME]... [SEEDS [TICKS [FIRST_SEED]]]
         Plays SEEDS scripts (10000), each with TICKS ticks of faults (1000), by default on the pipeline.
The engines are pipeline, slow (the pipeline with its fast path off), legacy, graph and snapshot.
END
  exit 2
}

count='^[1-9][0-9]{0,8}$'
seed='^(0|[1-9][0-9]{0,17})$'
engines=()
million=
from=
while [[ ${1-} == --* ]]; do
  [[ $# -ge 2 ]] || usage
  if [[ $1 == --million && $2 =~ $count ]]; then
    million=$2
  elif [[ $1 == --from && $2 =~ $seed ]]; then
    from=$2
  elif [[ $1 == --engine && $2 =~ ^(pipeline|slow|legacy|graph|snapshot)$ ]]; then
    engines+=("$2")
  else
    usage
  fi
  shift 2
done

if [[ -n $million ]]; then
  [[ $# -eq 0 ]] || usage
  [[ ${#engines[@]} -gt 0 ]] || engines=(pipeline slow legacy graph snapshot)
  flags=(-sim.total "${million}000000" -sim.ticks 1000 -sim.seed "${from:-0}")
else
  [[ $# -le 3 && -z $from && ${1-1} =~ $count && ${2-1} =~ $count && ${3-0} =~ $seed ]] || usage
  [[ ${#engines[@]} -gt 0 ]] || engines=(pipeline)
  flags=(-sim.seeds "${1-10000}" -sim.ticks "${2-1000}" -sim.seed "${3-0}")
fi

# It is built once, so that every engine is played on the same code.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go test -c -o "$work/simulate" ./replication/replicationtest

# The worlds are small and short-lived, so a lazier collector costs little memory.
export GOGC=${GOGC:-800}
failed=()
for engine in "${engines[@]}"; do
  choice=(-sim.engine "$engine")
  [[ $engine != slow ]] || choice=(-sim.slow)
  echo "== $engine"
  "$work/simulate" -test.run '^TestSimulate$' -test.v "${choice[@]}" "${flags[@]}" || failed+=("$engine")
done
if [[ ${#failed[@]} -gt 0 ]]; then
  echo "simulate.sh: failed on ${failed[*]}" >&2
  exit 1
fi
