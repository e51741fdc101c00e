#!/usr/bin/env bash
# Checks the four adapters, and plays every built-in scenario through each at a small scale.
#
#   npm ci && scripts/peers/check.sh
#
# It needs Go, Python 3 and Node. nengi is skipped aloud on a Node older than 22.15.
set -euo pipefail
cd "$(dirname "$0")/../.."
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
go build -o "$tmp/" ./cmd/replbench ./scripts/peers/pipeline

adapters=(
  "own=$(printf %q "$tmp/pipeline")"
  "template=python3 scripts/peers/template/adapter.py"
  "colyseus=node scripts/peers/colyseus/adapter.js"
)
if node -e 'process.exit(require("node:module").registerHooks ? 0 : 1)'; then
  adapters+=("nengi=node scripts/peers/nengi/adapter.js")
else
  echo "skipped nengi: it needs Node 22.15 or later, and this is $(node --version)" >&2
fi

flags=()
for adapter in "${adapters[@]}"; do
  echo "== ${adapter%%=*}"
  "$tmp/replbench" adapter check "${adapter#*=}"
  flags+=(--adapter "$adapter")
done
"$tmp/replbench" run royale endgame drop crowd churn idle "${flags[@]}" \
  --scale 0.02 --link mobile --warmup 30 --ticks 20 --count 1 --quiet --out "$tmp/run" >"$tmp/table" ||
  { cat "$tmp/table"; exit 1; }
echo "Every adapter converged on every built-in scenario."
