#!/bin/sh
# Measures how far `replbench compare --git` can be trusted on this machine. In a copy of HEAD it
# compares royale's tick with itself, to count false alarms, and with a revision that does 5% more
# work, to count catches. The threshold is 2%, and the clock is CPU time.
#
# Usage: scripts/gate-trial.sh [--busy] [SAME [SLOWER [FLAG...]]]
#   --busy         keeps one other process busy throughout
#   SAME, SLOWER   trials of each kind; 20 and 10 by default
#   FLAG...        for compare, such as --time 30s
# It fails above one false alarm in twenty, or below nine catches in ten.
set -eu
busy=
if [ "${1:-}" = --busy ]; then
	busy=yes
	shift
fi
same=${1:-20}
slower=${2:-10}
shift $(($# < 2 ? $# : 2))
cd "$(dirname "$0")/.."
tmp=$(mktemp -d)
spinner=
trap '[ -z "$spinner" ] || kill $spinner; rm -rf "$tmp"' EXIT
trap "exit 130" INT TERM
go build -o "$tmp/replbench" ./cmd/replbench

# With no paths in the binaries, every trial after the first builds from the cache.
export GOFLAGS="${GOFLAGS:-} -trimpath" GOWORK=off
mkdir "$tmp/repo"
git archive HEAD | tar -x -C "$tmp/repo"
cd "$tmp/repo"
git init -q
commit() {
	git add .
	git -c user.name=trial -c user.email=trial@example.invalid -c commit.gpgsign=false commit -qm "$1"
}
commit "As it is"

# spin PACKAGE STEPS prints a function that does a fixed amount of arithmetic.
spin() {
	cat <<GO
package $1

var planted uint64

//go:noinline
func plantedSlowdown() {
	x := planted
	for range $2 {
		x = x*x + 1
	}
	planted = x
}
GO
}

# median reads the output of a benchmark, and prints its median ns/op.
median() {
	awk '$4 == "ns/op" && /^Benchmark/ { print $3 }' | sort -n | awk '{ v[NR] = $1 } END { print v[int((NR + 1) / 2)] }'
}

# The planted work is sized to 5% of the tick, from timings that do not use compare.
mkdir "$tmp/spin"
spin spin 100000 >"$tmp/spin/spin.go"
printf 'package spin\nimport "testing"\nfunc BenchmarkSpin(b *testing.B) { for b.Loop() { plantedSlowdown() } }\n' \
	>"$tmp/spin/spin_test.go"
spin_ns=$(cd "$tmp/spin" && go test -bench . -benchtime 1x -count 201 spin.go spin_test.go | median)
"$tmp/replbench" run royale --kernels auto --clock cpu --count 3 --quiet --out "$tmp/run" >/dev/null
tick_ns=$(grep '^BenchmarkTick' "$tmp/run/bench.txt" | median)
steps=$(awk -v tick="$tick_ns" -v spin="$spin_ns" 'BEGIN { printf "%d", 0.05 * tick / spin * 100000 }')
echo "A tick takes $tick_ns ns, so $steps steps of arithmetic are planted in Server.Tick."

entry='^func ([a-z]* \*Server) Tick([^{]*{'
file=$(grep -l "$entry" replication/*.go)
sed "s/$entry/& plantedSlowdown();/" "$file" >"$tmp/planted"
cp "$tmp/planted" "$file"
spin replication "$steps" >replication/planted.go
commit "Do 5% more work"

if [ -n "$busy" ]; then
	sh -c 'while :; do :; done' &
	spinner=$!
fi

# trials COUNT NEW FLAG... sets alarms to the number of trials that call NEW a regression of the first commit.
trials() {
	count=$1
	new=$2
	shift 2
	alarms=0
	while [ "$count" -gt 0 ]; do
		status=0
		began=$(date +%s)
		"$tmp/replbench" compare --git HEAD~ "$new" --threshold 2% --clock cpu --strict --profile-time 0s "$@" \
			>"$tmp/out" 2>&1 || status=$?
		case $status in
		0) verdict="no regression" ;;
		1) verdict=regression alarms=$((alarms + 1)) ;;
		3) verdict=inconclusive ;;
		*) cat "$tmp/out" && exit 2 ;;
		esac
		change=$(grep -m1 '^Tick/' "$tmp/out" | grep -o '[-+][0-9.]*% ([^)]*)')
		echo "HEAD~ against $new: $change, $verdict, in $(($(date +%s) - began)) s with building"
		grep -e '^Stages' -e '^Functions' -e '^No function' "$tmp/out" || true
		count=$((count - 1))
	done
}
trials "$same" HEAD~ "$@"
false_alarms=$alarms
trials "$slower" HEAD "$@"
echo "False alarms: $false_alarms of $same. Slowdowns caught: $alarms of $slower."
[ $((false_alarms * 20)) -le "$same" ] && [ $((alarms * 10)) -ge $((slower * 9)) ]
