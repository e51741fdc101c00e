#!/bin/sh
# Measures how far `replbench compare --git` can be trusted on this machine. In a copy of HEAD it
# commits a loop at the start of the server's tick, and compares royale before and after that commit.
# In a harmless trial the loop does nothing, so a regression is a false alarm. In a slower trial it
# adds 5% to the tick. Each trial is a whole run of compare, with a threshold of 2% on the CPU clock.
#
# Usage: scripts/gate-trial.sh [--busy] [--minutes M] [HARMLESS [SLOWER [FLAG...]]]
#   --busy             keeps one other process busy throughout
#   --minutes M        starts no trial that would likely end after M minutes; the kinds alternate
#   HARMLESS, SLOWER   trials of each kind; 20 and 10 by default. "0 0" only fills the build cache
#   FLAG...            for compare, such as --time 30s
# It fails above one false alarm in twenty, or below nine catches in ten.
set -eu
busy=
seconds=
while :; do
	case ${1:-} in
	--busy) busy=yes ;;
	--minutes)
		shift
		seconds=$((${1:?give a number of minutes} * 60))
		;;
	*) break ;;
	esac
	shift
done
harmless=${1:-20}
slower=${2:-10}
shift $(($# < 2 ? $# : 2))
if ! [ "$harmless" -ge 0 ] || ! [ "$slower" -ge 0 ] || [ "$harmless" -lt $((slower > 0)) ]; then
	echo "Give two counts of trials. A slower trial needs a harmless one, which times the tick." >&2
	exit 2
fi
cd "$(dirname "$0")/.."
tmp=$(mktemp -d)
spinner=
trap '[ -z "$spinner" ] || kill $spinner; rm -rf "$tmp"' EXIT
trap "exit 130" INT TERM
go build -o "$tmp/replbench" ./cmd/replbench

# With no paths in the binaries every trial builds from the cache, and with no debug data it links faster.
export GOFLAGS="${GOFLAGS:-} -trimpath -ldflags=-w" GOWORK=off
mkdir "$tmp/repo" "$tmp/spin"
git archive HEAD | tar -x -C "$tmp/repo"
cd "$tmp/repo"
git init -q
commit() {
	git add .
	git -c user.name=trial -c user.email=trial@example.invalid -c commit.gpgsign=false commit -qm "$1"
}
commit "As it is"

# loop PACKAGE prints a function that does as many steps of arithmetic as the environment says.
loop() {
	cat <<GO
package $1

import (
	"os"
	"strconv"
)

var plantedSteps, _ = strconv.Atoi(os.Getenv("PLANTED_STEPS"))

var planted uint64

//go:noinline
func plantedLoop() {
	x := planted
	for range plantedSteps {
		x = x*x + 1
	}
	planted = x
}
GO
}
entry='^func ([a-z]* \*Server) Tick([^{]*{'
file=$(grep -l "$entry" replication/*.go)
sed "s/$entry/& plantedLoop();/" "$file" >"$tmp/planted"
cp "$tmp/planted" "$file"
loop replication >replication/planted.go
commit "Add a loop to the tick"
for revision in HEAD~ HEAD; do
	git archive --prefix="$revision/" "$revision" | tar -x -C "$tmp"
	go test -C "$tmp/$revision" -c -vet=off -o "$tmp/warm" ./workloads
done

loop spin >"$tmp/spin/spin.go"
printf 'package spin\nimport "testing"\nfunc BenchmarkSpin(b *testing.B) { for b.Loop() { plantedLoop() } }\n' \
	>"$tmp/spin/spin_test.go"
go test -C "$tmp/spin" -c -vet=off -o spin spin.go spin_test.go

# size_loop sets steps to 5% of the mean tick of the last trial. The speed of a machine drifts, so it is called often.
size_loop() {
	loop_ns=$(PLANTED_STEPS=100000 "$tmp/spin/spin" -test.bench . -test.benchtime 1x -test.count 201 |
		awk '$4 == "ns/op" { print $3 }' | sort -n | sed -n 101p)
	steps=$(awk -v loop="$loop_ns" '
		$4 == "ns/op" { sum += $3; turns++ }
		END { printf "%d", 0.05 * sum / turns / loop * 100000 }' "$tmp/samples/old.txt")
}

# trial KIND STEPS FLAG... prints one line, and sets alarm to 1 for a regression.
trial() {
	kind=$1
	export PLANTED_STEPS="$2"
	shift 2
	rm -rf "$tmp/samples"
	status=0
	"$tmp/replbench" compare --git HEAD~ HEAD --threshold 2% --clock cpu --strict --profile-time 0s \
		--out "$tmp/samples" "$@" >"$tmp/out" 2>&1 || status=$?
	case $status in
	0) verdict="no regression" ;;
	1) verdict="regression in $(awk '/ is better\)/ { unit = $1 } /REGRESSION/ { printf "%s ", unit }' "$tmp/out")" ;;
	3) verdict=inconclusive undecided=$((undecided + 1)) ;;
	*) cat "$tmp/out" && exit 2 ;;
	esac
	alarm=$((status == 1))
	change=$(grep -m1 '^Tick/' "$tmp/out" | grep -o '[-+][0-9.]*% ([^)]*)')
	measured=$(sed -n 's/^Measured for \([0-9]*\) s$/\1/p' "$tmp/out")
	longest=$((measured > longest ? measured : longest))
	echo "$kind: $change, ${verdict% }, after $measured s of measuring"
	grep -e '^Stages' -e '^Functions' -e '^No function' "$tmp/out" || true
}

if [ -n "$busy" ]; then
	sh -c 'while :; do :; done' &
	spinner=$!
fi
began=$(date +%s)
harmless_done=0 false_alarms=0
slower_done=0 caught=0
undecided=0 longest=0
while [ $((harmless_done + slower_done)) -lt $((harmless + slower)) ]; do
	played=$((harmless_done + slower_done))
	if [ -n "$seconds" ] && [ $((($(date +%s) - began) * (played + 1))) -gt $((seconds * played)) ] &&
		[ $played -gt 1 ]; then
		break
	fi
	# The kind that is further behind its share goes next.
	if [ $((harmless_done * slower)) -le $((slower_done * harmless)) ] && [ $harmless_done -lt "$harmless" ]; then
		trial harmless 0 "$@"
		harmless_done=$((harmless_done + 1))
		false_alarms=$((false_alarms + alarm))
		size_loop
	else
		trial "5% slower" "$steps" "$@"
		slower_done=$((slower_done + 1))
		caught=$((caught + alarm))
	fi
done
echo "False alarms: $false_alarms of $harmless_done. Slowdowns caught: $caught of $slower_done." \
	"Inconclusive: $undecided. Longest measuring: $longest s."
[ $((false_alarms * 20)) -le $harmless_done ] && [ $((caught * 10)) -ge $((slower_done * 9)) ]
