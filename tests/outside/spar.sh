#!/usr/bin/env bash
# Pays envelopes through OpenG2P's real mappers, SPAR 1.0.0 and 1.1.0. Needs PostgreSQL, and a C compiler
# with libpq's headers to build their psycopg2. Set SPAR_ENVIRONMENTS to a folder to keep what is installed.
set -euo pipefail
if [ -z "${SPAR_ENVIRONMENTS:-}" ]; then
    SPAR_ENVIRONMENTS=$(mktemp -d)
    trap 'rm -rf "$SPAR_ENVIRONMENTS"' EXIT
fi
export SPAR_ENVIRONMENTS

install() {
    local version=$1 environment=$SPAR_ENVIRONMENTS/$1
    shift
    set -- greenlet openg2p-{spar-mapper-api,g2pconnect-common-lib,g2pconnect-mapper-lib}=="$version" "$@"
    if command -v uv > /dev/null; then
        uv venv --quiet --allow-existing --python .venv/bin/python "$environment"
        uv pip install --quiet --python "$environment/bin/python" "$@"
    else
        .venv/bin/python -m venv "$environment"
        "$environment/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
    fi
}

install 1.0.0 openg2p-fastapi-{common,auth}==1.0.0
install 1.1.0 openg2p-fastapi-{common,auth,partner-auth}==1.1.6
.venv/bin/python -m pytest -q tests/outside/spar/checks.py "$@"
