#!/usr/bin/env bash
# Times the five kernels against the same five in C, vectorized by clang.
#
#   scripts/peers/clang.sh OUT_DIR
#
# Writes OUT_DIR/clang.txt in the Go benchmark format, with kernels=clang beside each
# tier of this CPU. CLANG names the compiler, and COUNT the number of samples (6).
set -euo pipefail

fail() { echo "clang.sh: $2" >&2; exit "$1"; }
[[ $# == 1 && $1 != -* ]] || fail 2 "usage: scripts/peers/clang.sh OUT_DIR"
count=${COUNT:-6}
[[ $count =~ ^[1-9][0-9]*$ ]] || fail 2 "COUNT is '$count': use a whole number from 1"
if ! clang=$(command -v "${CLANG:-clang}"); then
  echo "skipped the clang peer: ${CLANG:-clang} not found. Install it with:" \
    "micromamba create -y -p ~/clang -c conda-forge clang && export CLANG=~/clang/bin/clang" >&2
  exit 0
fi
[[ ! -e $1/clang.txt ]] || fail 2 "$1/clang.txt exists: choose another folder"
mkdir -p "$1" || exit 2
out=$(cd "$1" && pwd)
src=$(cd "$(dirname "$0")/../../simd/internal/clang" && pwd)
tmp=$(mktemp -d)
trap 'rm -rf "$tmp" "$out/clang.part"' EXIT

flags=(-O3 -march=native -ffp-contract=off -fno-math-errno -mprefer-vector-width=512)
"$clang" "${flags[@]}" -fPIC -c "$src/kernels.c" -o "$tmp/kernels.o"
"$clang" "${flags[@]}" -fPIC -S "$src/kernels.c" -o "$tmp/kernels.s"

# Every kernel multiplies, so a vectorized one has a packed multiply.
for kernel in cull sphere view quantize quaternion; do
  sed -n "/^_\{0,1\}$kernel:/,/cfi_endproc/p" "$tmp/kernels.s" | grep -E 'mulps|fmul.*\.(4s|s,)' >/dev/null ||
    fail 1 "clang did not vectorize $kernel: use a newer clang"
done

(cd "$src" && CGO_ENABLED=1 CC=$clang go build -ldflags "-linkmode external -extldflags $tmp/kernels.o" -o "$tmp/peer" main.go)
{
  echo "clang: $("$clang" -dumpversion) ${flags[*]}"
  "$tmp/peer" -count "$count"
} >"$out/clang.part"
mv "$out/clang.part" "$out/clang.txt"
echo "wrote $out/clang.txt; tabulate it with: go tool benchstat -col /kernels $(printf %q "$out/clang.txt")"
