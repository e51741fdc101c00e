#!/bin/sh
# Measures how far `replbench compare --git` can be trusted on this machine, with its
# default settings, on a tiny repository: false alarms of a revision against itself,
# and catches of one that does 10% more work.
#
# Usage: scripts/gate-trial.sh [SAME [SLOWER]]    runs of each kind; 20 and 10 by default
# Fails above one false alarm in twenty, or below nine catches in ten.
set -eu
same=${1:-20} slower=${2:-10}
cd "$(dirname "$0")/.."
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
trap "exit 130" INT TERM
go build -o "$tmp/replbench" ./cmd/replbench

mkdir "$tmp/tiny"
cd "$tmp/tiny"
git init -q
go mod init tiny 2>/dev/null
cat >tiny_test.go <<'GO'
package tiny

import (
	"hash/fnv"
	"slices"
	"testing"
)

var data = make([]byte, 2000)

func BenchmarkHash(b *testing.B) {
	h := fnv.New64a()
	for b.Loop() {
		h.Write(data[:size])
	}
}

// BenchmarkSort never changes: it is one more chance of a false alarm.
func BenchmarkSort(b *testing.B) {
	for b.Loop() {
		v := make([]int, 200)
		for i := range v {
			v[i] = i * 7919 % 200
		}
		slices.Sort(v)
	}
}
GO
for size in 1000 1100; do
	printf 'package tiny\n\nvar size = %d\n' $size >tiny.go
	git add .
	git -c user.name=trial -c user.email=trial@example.invalid -c commit.gpgsign=false commit -qm "Hash $size bytes"
done

# trial RUNS NEW sets alarms to the number of runs that call NEW a regression of the first commit.
trial() {
	alarms=0
	for _ in $(seq "$1"); do
		status=0
		"$tmp/replbench" compare --git HEAD~ "$2" >"$tmp/out" 2>&1 || status=$?
		[ $status -le 1 ] || { cat "$tmp/out"; exit 2; }
		alarms=$((alarms + status))
		echo "HEAD~ against $2, exit $status: $(grep -m1 '^Hash' "$tmp/out")"
	done
}
trial "$same" HEAD~
false_alarms=$alarms
trial "$slower" HEAD
echo "False alarms: $false_alarms of $same. Slowdowns caught: $alarms of $slower."
[ $((false_alarms * 20)) -le "$same" ] && [ $((alarms * 10)) -ge $((slower * 9)) ]
