#!/usr/bin/env bash
# Tests the tests: plants each fault of scripts/mutants/faults.toml in the engine, and requires a test to catch it.
# Usage: scripts/mutants.sh [NAME...]
set -euo pipefail
cd "$(dirname "$0")/.."
exec go run ./scripts/mutants "$@"
