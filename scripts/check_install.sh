#!/usr/bin/env bash
# Installs lads outside the checkout, from a built wheel and from a Git URL, and runs the same fix with each.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -r "$checkout/examples" "$scratch/"
uv build --quiet --wheel --out-dir "$scratch/dist" "$checkout"
cd "$scratch"

for source in "$scratch"/dist/*.whl "git+file://$checkout"; do
  uv venv --quiet --clear venv
  uv pip install --quiet --python venv "$source"
  venv/bin/lads fix --incident examples/missing-key/incident.json --verify static --output diff | grep -F '+                  key: time-zone'
  # An installed lads has a starter suite, and runs the other cases from a clone.
  bench=(venv/bin/lads bench run --no-model --verify static)
  "${bench[@]}" --case clocktower --log starter.jsonl | grep -Fx 'Suite: starter'
  "${bench[@]}" "$checkout/benchmarks/cases" --case buoys --log cases.jsonl | grep -Fx 'Suite: cases'
  venv/bin/lads bench report starter.jsonl cases.jsonl >/dev/null
  rm starter.jsonl cases.jsonl
  # The shots, notes and prompt templates are data, which a wheel can lack without any import failing.
  venv/bin/python - <<'PYTHON'
from lads._clients.cache import bundled
from lads._agent.model import prompt

assert prompt("fix_small", reasoning=True) and all(any(bundled(folder).iterdir()) for folder in ("knowledge", "shots", "validators"))
PYTHON
done
