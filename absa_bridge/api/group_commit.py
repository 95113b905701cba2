"""Where REST requests wait for the ledger. Those that wait together share one commit.

A commit waits for the disk for longer than a request takes to store, so this multiplies what the server can
take. Each request is still stored whole or not at all, and answered only after the commit.
"""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from absa_bridge.actors import Actor
from absa_bridge.bridge import Bridge
from absa_bridge.intake.request_import import GROUP_BYTES, GROUP_REQUESTS
from absa_bridge.operations.requests import (
    CheckedRequest,
    Receipt,
    check_request,
    submit_requests,
)


class _Call(NamedTuple):
    actor: Actor
    body: bytes
    answer: Future[Receipt]


class GroupCommitter:
    """It has a thread of its own, so that requests that wait behind a long import hold up no read."""

    def __init__(self, bridge: Bridge) -> None:
        self.bridge = bridge
        self._waiting: deque[_Call] = deque()
        self._thread = ThreadPoolExecutor(1, "group commit")

    async def submit(self, actor: Actor, body: bytes) -> Receipt:
        call = _Call(actor, body, Future())
        self._waiting.append(call)
        self._thread.submit(self._serve_group)
        return await asyncio.wrap_future(call.answer)

    def _serve_group(self) -> None:
        group = self._read_group()
        if not group:
            return
        outcomes: Sequence[Receipt | Exception]
        try:
            outcomes = submit_requests(self.bridge, [request for _, request in group], "rest")
        except Exception as error:
            outcomes = [error] * len(group)
        for (call, _), outcome in zip(group, outcomes, strict=True):
            if isinstance(outcome, Exception):
                call.answer.set_exception(outcome)
            else:
                call.answer.set_result(outcome)

    def _read_group(self) -> list[tuple[_Call, CheckedRequest]]:
        """Takes the calls that are waiting, and answers the faulty ones at once."""
        group: list[tuple[_Call, CheckedRequest]] = []
        size = 0
        while self._waiting and len(group) < GROUP_REQUESTS and size < GROUP_BYTES:
            call = self._waiting.popleft()
            size += len(call.body)
            if call.answer.set_running_or_notify_cancel():
                try:
                    group.append((call, check_request(self.bridge, call.actor, call.body)))
                except Exception as error:
                    call.answer.set_exception(error)
        return group
