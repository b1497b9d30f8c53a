#!/usr/bin/env bash
# Has helmline fix the failing test in a scratch copy of examples/durations.
#   examples/demo.sh                  the model's replies are replayed, so no key is needed
#   examples/demo.sh --live [FLAGS]   a real model does the work
# Set HELMLINE to use a binary that is already built.
set -euo pipefail
examples=$(cd "$(dirname "$0")" && pwd)

helmline() {
  if [ -n "${HELMLINE:-}" ]; then "$HELMLINE" "$@"; else cargo run --locked --manifest-path "$examples/../Cargo.toml" -- "$@"; fi
}

if [ "${1:-}" = --live ]; then
  shift
else
  echo "This is a replay: the model's replies come from examples/demo.jsonl. The tools really run." >&2
  set -- --replay "$examples/demo.jsonl" "$@"
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -R "$examples/durations" "$scratch/durations"
export HELMLINE_HOME=$scratch/home PYTHONDONTWRITEBYTECODE=1

helmline -p "A test fails. Find the cause, fix it and run the tests." --verbose -C "$scratch/durations" \
  --permission-mode acceptEdits --allowed-tools Bash "$@" </dev/null

cd "$scratch"
printf '\nThe change:\n'
diff -ru --label before --label after "$examples/durations" durations || true
printf '\nThe tests, run again:\n'
cd durations && python3 -m unittest
