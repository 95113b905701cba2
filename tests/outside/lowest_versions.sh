#!/usr/bin/env bash
# A core of the tests, with the oldest version of each dependency that pyproject.toml allows. Needs uv.
set -euo pipefail
environment=$(mktemp -d)
trap 'rm -rf "$environment"' EXIT

uv venv --quiet --python .venv/bin/python "$environment"
uv pip install --quiet --python "$environment" --resolution lowest-direct --editable . -r pyproject.toml --extra all
uv pip install --quiet --python "$environment" hypothesis pytest pytest-timeout
"$environment/bin/pytest" -q -m "not slow" -k "not test_surface" "${@:-@tests/outside/core.txt}"
