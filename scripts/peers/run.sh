#!/usr/bin/env bash
# Runs both peers, alternating with replbench's own runs, and draws the comparison.
#
#   scripts/peers/run.sh OUT_DIR
#
#   OUT_DIR/colyseus.txt   @colyseus/schema beside each engine, on the two yardstick worlds
#   OUT_DIR/colyseus.md    each engine's speed-up against it, paired by round, with its interval
#   OUT_DIR/clang.txt      clang's kernels beside each tier
#   OUT_DIR/plots-*/       the plots of each
#
# COUNT is the number of samples (6), ENGINES the engines to run (all four), and CLANG
# the compiler. A peer whose tools are missing is skipped aloud, and is in no file.
set -euo pipefail

fail() { echo "run.sh: $1" >&2; exit 2; }
[[ $# == 1 && $1 != -* ]] || fail "usage: scripts/peers/run.sh OUT_DIR"
export COUNT=${COUNT:-6}
[[ $COUNT =~ ^[1-9][0-9]*$ ]] || fail "COUNT is '$COUNT': use a whole number from 1"
[[ ! -e $1 || -z $(ls -A "$1") ]] || fail "$1 is not an empty folder: choose another"
mkdir -p "$1" || exit 2
out=$(cd "$1" && pwd)
peers=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$peers/../.." && pwd)
tmp=$(mktemp -d)
trap 'rm -rf "$tmp" "$out/colyseus.part"' EXIT
(cd "$root" && go build -o "$tmp/" ./cmd/replbench ./scripts/yardstick ./scripts/peers/paired)

have_colyseus() {
  if ! command -v node >/dev/null || ! command -v npm >/dev/null; then
    echo "skipped the Colyseus peer: node or npm not found. Install them with: sudo apt-get install nodejs npm" >&2
    return 1
  fi
  [[ -d $root/node_modules/@colyseus/schema ]] && return
  (cd "$root" && npm ci --no-audit --no-fund >&2) && return
  echo "skipped the Colyseus peer: its package did not install. Install it with: npm ci" >&2
  return 1
}

# Each of these prints one sample of a world. The flags match the constants in peer.js.
theirs() { node "$peers/colyseus/peer.js" "$tmp/$1.csv"; }
ours() {
  rm -rf "$tmp/run"
  "$tmp/replbench" run "$tmp/$1.csv" --engine "${ENGINES:-pipeline,legacy,graph,snapshot}" --kernels auto \
    --precision 0.0382 --angle-bits 16 --cull 150 --link perfect --priority flat --warmup 60 \
    --count 1 --quiet --out "$tmp/run" >/dev/null
  # Without its tier, an engine's name has the same keys as the peer's, so they share an axis.
  sed -n '/^BenchmarkTick/s|/kernels=[a-z0-9]*||p' "$tmp/run/bench.txt"
}

if have_colyseus; then
  for world in spread clustered; do
    "$tmp/yardstick" "$world" >"$tmp/$world.csv"
    for ((i = 1; i <= COUNT; i++)); do
      echo "$world: sample $i of $COUNT" >&2
      if ((i % 2)); then ours "$world"; theirs "$world"; else theirs "$world"; ours "$world"; fi
    done
  done >"$tmp/samples.txt"
  {
    grep -E '^(goos|goarch|cpu|go|Unit)[: ]' "$tmp/run/bench.txt"
    echo "kernels: $(sed -n 's|^BenchmarkTick.*/kernels=\([a-z0-9]*\).*|\1|p' "$tmp/run/bench.txt" | sort -u)"
    echo "node: $(node --version)"
    echo "colyseus-schema: $(cd "$root" && node -p 'require("./node_modules/@colyseus/schema/package.json").version')"
    echo "data: synthetic"
    cat "$tmp/samples.txt"
  } >"$out/colyseus.part"
  mv "$out/colyseus.part" "$out/colyseus.txt"
  "$tmp/paired" "$out/colyseus.txt" | tee "$out/colyseus.md"
  "$tmp/replbench" plot --unit ns/op,payload-B/client/tick,relevant/client \
    --out "$out/plots-colyseus" "$out/colyseus.txt"
fi

"$peers/clang.sh" "$out"
if [[ -e $out/clang.txt ]]; then
  "$tmp/replbench" plot --out "$out/plots-clang" "$out/clang.txt"
elif [[ ! -e $out/colyseus.txt ]]; then
  fail "both peers were skipped, so there is nothing to compare"
fi
