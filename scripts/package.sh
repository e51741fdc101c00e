#!/usr/bin/env bash
# Builds the release archives and their checksums.
# Usage: scripts/package.sh VERSION [OUT_DIR [OS/ARCH...]]     by default dist/, and all six targets
set -euo pipefail
[[ ${1-} =~ ^v[0-9][0-9A-Za-z.+-]*$ ]] || { echo "usage: scripts/package.sh VERSION [OUT_DIR [OS/ARCH...]], with a version such as v1.0.0" >&2; exit 2; }
root=$(cd "$(dirname "$0")/.." && pwd)
version=$1
mkdir -p "${2:-$root/dist}"
out=$(cd "${2:-$root/dist}" && pwd)
targets=("${@:3}")
[[ ${#targets[@]} -gt 0 ]] || targets=({linux,darwin,windows}/{amd64,arm64})
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

for target in "${targets[@]}"; do
  name=replbench-$version-${target/\//-}
  mkdir "$tmp/$name"
  CGO_ENABLED=0 GOOS=${target%/*} GOARCH=${target#*/} GOAMD64=v1 \
    go build -C "$root" -trimpath -ldflags "-s -w -X main.release=$version" -o "$tmp/$name/" ./cmd/replbench
  git -C "$root" archive HEAD README.md docs plots results examples/scenarios | tar -x -C "$tmp/$name"
  if [[ $target == windows/* ]]; then
    # git is at hand wherever this script runs, and zip is not.
    git -C "$tmp/$name" init -q
    git -C "$tmp/$name" add -f .
    git -C "$tmp/$name" archive --prefix "$name/" -o "$tmp/$name.zip" "$(git -C "$tmp/$name" write-tree)"
  else
    tar -czf "$tmp/$name.tar.gz" -C "$tmp" "$name"
  fi
  rm -rf "${tmp:?}/$name"
  echo "$name"
done
(cd "$tmp" && shasum -a 256 replbench-* >SHA256SUMS)
mv "$tmp"/* "$out"
