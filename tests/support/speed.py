"""Spares the tests the work that is the same for every command. Only libraries are patched."""

import gc
import os
import shutil
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import argon2
import typer.testing
import yaml
from sqlalchemy import Engine, event

MEMORY = Path("/dev/shm")
SMALL_YAML = 2000


class _CompiledSql(dict):
    """For all engines. SQLAlchemy's keys start with the dialect, of which each engine has its own."""

    def get(self, key):
        return super().get((key[0].name, *key[1:]))

    def __setitem__(self, key, value):
        super().__setitem__((key[0].name, *key[1:]), value)


def speed_up():
    _keep_files_in_memory()
    _compile_sql_once()
    _parse_yaml_once()
    typer.testing._get_command = cache(typer.testing._get_command)
    argon2.PasswordHasher = partial(argon2.PasswordHasher, time_cost=1, memory_cost=8, parallelism=1)
    gc.set_threshold(50_000, 20, 20)
    # Else every process that a test starts compiles the source again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False


def _keep_files_in_memory():
    """There fsync costs nothing. A container's /dev/shm is often too small."""
    if "TMPDIR" not in os.environ and os.access(MEMORY, os.W_OK) and shutil.disk_usage(MEMORY).free > 2**32:
        tempfile.tempdir = str(MEMORY)


def _compile_sql_once():
    compiled = _CompiledSql()
    event.listen(Engine, "engine_connect", lambda conn: conn.execution_options(compiled_cache=compiled))


def _parse_yaml_once():
    parse, parsed = yaml.composer.Composer.get_single_node, {}

    def get_single_node(loader):
        if loader.stream or len(loader.buffer) > SMALL_YAML:
            return parse(loader)
        key = type(loader), loader.buffer
        if key not in parsed:
            parsed[key] = parse(loader)
        return parsed[key]

    yaml.composer.Composer.get_single_node = get_single_node
