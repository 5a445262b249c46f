"""Keeps requests and weight updates apart, so that each sample comes from one known version."""

from __future__ import annotations

import asyncio

from markscheme.background import wait_for
from markscheme.rl.learning.policy import Policy
from markscheme.rl.samplers.base import Request, Sample, Sampler, Transfer


class Gate:
    def __init__(self, sampler: Sampler, transfer: Transfer, policy: Policy) -> None:
        self.sampler, self.transfer, self.policy = sampler, transfer, policy
        self._version = -1
        self._running = 0
        self._open, self._idle = asyncio.Event(), asyncio.Event()

    async def sample(self, request: Request) -> Sample:
        while not self._open.is_set():
            await self._open.wait()
        self._running += 1
        try:
            return (await self.sampler.sample(request))._replace(version=self._version)
        finally:
            self._running -= 1
            if not self._running:
                self._idle.set()

    def update(self) -> None:
        """Sample from the policy's present weights from now on. Every rank must call this."""
        if self._version != self.policy.version:
            wait_for(self._drain())
            self.policy.world.barrier()  # the ranks may share one server
            self.transfer.send()
            self._version = self.policy.version
            wait_for(self._reopen())

    async def _drain(self) -> None:
        self._open.clear()
        self._idle.clear()
        if self._running:
            await self._idle.wait()

    async def _reopen(self) -> None:
        self._open.set()
