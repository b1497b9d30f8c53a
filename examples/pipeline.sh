#!/usr/bin/env bash
# Reviews a diff, prints one line for each finding, and fails if any is an error. Needs jq.
#   git diff | examples/pipeline.sh [FLAGS]
# Set HELMLINE_BINARY to use a helmline that is not on PATH.
set -euo pipefail

schema='{
  "type": "object",
  "required": ["findings"],
  "properties": {"findings": {"type": "array", "items": {
    "type": "object",
    "required": ["file", "line", "severity", "message"],
    "properties": {
      "file": {"type": "string"},
      "line": {"type": "integer"},
      "severity": {"enum": ["warning", "error"]},
      "message": {"type": "string"}
    }
  }}}
}'

"${HELMLINE_BINARY:-helmline}" -p "Review this diff." --output-format json --json-schema "$schema" "$@" |
  jq --raw-output '
    if .is_error then .errors | join("\n") + "\n" | halt_error(2) else .structured_output.findings end
    | (.[] | "\(.file):\(.line): \(.severity): \(.message)"),
      (select(any(.severity == "error")) | "The review found errors.\n" | halt_error(1))'
