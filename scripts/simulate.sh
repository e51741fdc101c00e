#!/usr/bin/env bash
# Runs the replication simulator for as long as asked, on every core.
# Usage: scripts/simulate.sh [SEEDS [TICKS [FIRST_SEED]]]
# The default is 10,000 seeds from 0, each with 1,000 ticks of faults.
set -euo pipefail
cd "$(dirname "$0")/.."
[[ $# -le 3 && " ${1-1} ${2-1} ${3-0}" =~ ^\ [1-9][0-9]*\ [1-9][0-9]*\ (0|[1-9][0-9]*)$ ]] ||
  { echo "usage: scripts/simulate.sh [SEEDS [TICKS [FIRST_SEED]]], in whole numbers, with SEEDS and TICKS from 1" >&2; exit 2; }
# The worlds are small and short-lived, so a lazier collector costs little memory.
GOGC=${GOGC:-800} exec go test ./replication/replicationtest -run '^TestSimulate$' -v -count 1 -timeout 0 \
  -sim.seeds "${1-10000}" -sim.ticks "${2-1000}" -sim.seed "${3-0}"
