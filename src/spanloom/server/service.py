"""A service's state: its models, their queues, and what it records."""

import asyncio
from collections.abc import Sequence
from functools import partial

from starlette.exceptions import HTTPException

from spanloom.errors import SpanloomError, quote, some
from spanloom.server.batcher import Batcher, Full
from spanloom.server.models import Served, Shelf
from spanloom.server.watch import Metrics, Sampler, log
from spanloom.text.doc import Doc

QUEUE, ENCODER_QUEUE = 500_000, 10_000  # characters: a few seconds of work


class Service:
    def __init__(
        self, shelf: Shelf, min_score: float, max_texts: int, max_queue: int | None, sampler: Sampler | None
    ) -> None:
        self.shelf, self.min_score, self.max_texts, self.metrics = shelf, min_score, max_texts, Metrics()
        self._sampler, self._reloading = sampler, asyncio.Lock()
        self.batchers = {
            name: Batcher(
                self._work, max_queue or (ENCODER_QUEUE if model.slow else QUEUE), model.tagger._threads
            )
            for name, model in shelf.served.items()
        }
        for name, batcher in self.batchers.items():
            self.metrics.queue.labels(name).set_function(partial(getattr, batcher, "queued"))

    def model(self, name: str | None = None) -> Served:
        served = self.shelf.served
        if name is not None and name not in served:
            raise HTTPException(404, f"there is no model {quote(name)}. Choose from: {some(list(served))}.")
        return next(iter(served.values())) if name is None else served[name]

    async def tag(self, model: Served, texts: Sequence[str], limited: bool = True) -> list[Doc]:
        if limited and len(texts) > self.max_texts:
            raise HTTPException(
                413, f"{len(texts):,} texts are over the limit of {self.max_texts:,}. Send fewer."
            )
        try:
            return await self.batchers[model.name].tag(model, texts)
        except Full:
            raise HTTPException(429, "the queue is full. Try again shortly.", {"Retry-After": "1"}) from None
        except SpanloomError as error:  # such as a pattern that took too long
            raise HTTPException(422, str(error)) from None

    async def reload(self) -> str | None:
        """Returns why the old models stay, if they do."""
        async with self._reloading:
            try:
                await asyncio.to_thread(self.shelf.reload)
            except Exception as error:  # whatever is wrong with the new models
                self.metrics.reloads.labels("refused").inc()
                log.error("the old models stay in service: %s", error)
                return str(error)
        self.metrics.reloads.labels("done").inc()
        log.info("now serving %s", ", ".join(model.version for model in self.shelf.served.values()))
        return None

    def close(self) -> None:
        for batcher in self.batchers.values():
            batcher.close()

    def _work(self, model: Served, texts: list[str]) -> list[Doc]:
        docs = list(model.tagger._pipeline(texts))
        self.metrics.observe(model, docs)
        if self._sampler:
            self._sampler.observe(model, texts)
        return docs
