"""Serves the real mapper. It runs in the mapper's own environment: `serve.py PORT`."""

import asyncio
import sys

import uvicorn
from openg2p_spar_mapper_api.app import Initializer

# isort: split
from openg2p_fastapi_common.context import app_registry, dbengine
from openg2p_fastapi_common.models import BaseORMModel

Initializer()
app = app_registry.get()


async def main():
    async with dbengine.get().begin() as conn:
        await conn.run_sync(BaseORMModel.metadata.create_all)
    await uvicorn.Server(uvicorn.Config(app, host="127.0.0.1", port=int(sys.argv[1]))).serve()


asyncio.run(main())
