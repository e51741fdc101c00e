#!/usr/bin/env bash
# Measures the engine in this working tree against the engine of a revision. Run it on an idle machine.
#
#   scripts/speed.sh REV [-count N] [ROW...]
#
# With no ROW it measures them all, and -list names them. -count repeats each row in fresh processes.
#
# Only packages replication and simd come from the two trees. The worlds, the links and the timer are
# those of the first release on both sides, so a change to the lab cannot pass for a change to the
# engine. That lab uses only the engine's public API, so it builds against every later revision.
set -euo pipefail
release=088968c
[[ $# -gt 0 && $1 != -* ]] || { echo "usage: scripts/speed.sh REV [-count N] [-list] [ROW...]" >&2; exit 2; }
root=$(cd "$(dirname "$0")/.." && pwd)
revision=$1
shift
for name in "$revision" "$release"; do
  git -C "$root" rev-parse --verify --quiet "$name^{commit}" >/dev/null ||
    { echo "speed.sh: '$name' is not a commit, branch or tag here; a shallow clone may lack it" >&2; exit 2; }
done

# Go's build cache is keyed by folder, so the sources go to the same one in every run.
sources=${XDG_CACHE_HOME:-$HOME/.cache}/replbench-speed/$(cksum <<<"$root" | cut -d' ' -f1)
tmp=$(mktemp -d)
trap 'rm -rf "$tmp" "$sources"' EXIT
engine=(go.mod go.sum replication simd)

# build NAME: joins the engine on standard input, a tar archive, to the lab of the release.
build() {
  local dir=$sources/$1
  mkdir -p "$dir/side"
  tar -x -C "$dir"
  rm -r "$dir/replication/netsim"
  git -C "$root" archive "$release" internal workloads replication/netsim | tar -x -C "$dir"
  cp "$root/scripts/speed/_side/side.go" "$dir/internal/measure/"
  cp "$root/scripts/speed/_side/main.go" "$dir/side/"
  go build -C "$dir" -buildvcs=false -o "$tmp/$1" ./side
}

rm -rf "$sources"
git -C "$root" archive "$revision" "${engine[@]}" | build revision
tar -c -C "$root" "${engine[@]}" | build tree
go build -C "$root" -o "$tmp/" ./scripts/speed ./scripts/yardstick
"$tmp/speed" -dir "$tmp" -revision "$revision" "$@"
