#!/usr/bin/env bash
# Checks packages simd and replication/internal/vec in the ways that `go test` on one machine does not: that their
# assembly is what the generator writes, and that they pass in other builds and on other CPUs.
# Needs Linux on amd64 and Debian's qemu-user. For AVX-512, see check-avx512.sh.
set -euo pipefail
cd "$(dirname "$0")/../simd"
command -v qemu-x86_64 >/dev/null && command -v qemu-aarch64 >/dev/null ||
  { echo "check-kernels.sh: qemu is missing: apt-get install qemu-user" >&2; exit 2; }
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
vec=../replication/internal/vec

echo "== generated files"
mkdir "$tmp/gen" "$tmp/vec"
go vet -C gen .
go run -C gen . -dir "$tmp/gen" -vec "$tmp/vec"
same() {
  for file in "$1"/*; do
    diff -u "$2/${file##*/}" "$file" || { echo "check-kernels.sh: run go generate ./simd" >&2; exit 1; }
  done
}
same "$tmp/gen" .
same "$tmp/vec" $vec

# SIMD_TIERS makes a test fail unless exactly those tiers are found.
echo "== purego"
SIMD_TIERS=scalar go test -tags purego . $vec

echo "== arm64"
GOARCH=arm64 go vet . $vec
SIMD_TIERS=scalar,neon GOARCH=arm64 go test -exec qemu-aarch64 . $vec

echo "== GOAMD64=v3, where Go fuses multiply-add"
GOAMD64=v3 go test . $vec

# An instruction that the emulated CPU lacks ends the test. Guard pages are left out:
# qemu 7.2 faults on the idle lanes of a masked load, unlike the hardware.
GOAMD64=v1 go test -c -o "$tmp/test" .
while read -r tiers cpu; do
  echo "== $cpu runs $tiers"
  SIMD_TIERS=$tiers qemu-x86_64 -cpu "$cpu" "$tmp/test" -test.run 'TestHostTiers|TestSameBits'
done <<EOF
scalar qemu64
scalar max,-avx2
scalar max,-avx
scalar max,-xsave
scalar max,-popcnt,-abm
scalar,avx2 max,-fma,-bmi1,-bmi2,-abm
EOF

echo "== the AVX2 kernels of vec need only AVX2 and POPCNT"
GOAMD64=v1 go test -exec "qemu-x86_64 -cpu max,-fma,-bmi1,-bmi2,-abm" $vec

echo "== vec runs with no AVX2"
GOAMD64=v1 go test -exec "qemu-x86_64 -cpu qemu64" $vec
