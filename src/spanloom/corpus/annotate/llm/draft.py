"""Labelling a stream of records with a language model, a window at a time."""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from multiprocessing.pool import AsyncResult, ThreadPool
from typing import Any

from spanloom.corpus.annotate.llm.address import Address
from spanloom.corpus.annotate.llm.cache import Cache
from spanloom.corpus.annotate.llm.client import FAILED, FINISHED, Client, Reply
from spanloom.corpus.annotate.llm.offsets import Placed, fold, place
from spanloom.corpus.annotate.llm.prompt import Prompt, encodable, mentions_in
from spanloom.corpus.annotate.llm.tally import Tally
from spanloom.errors import SpanloomError
from spanloom.text.doc import Doc, Span
from spanloom.text.drafts import as_draft
from spanloom.text.excerpts import excerpts
from spanloom.text.windows import LINE_BREAKS, Window

MARGIN = 50  # characters that a window also reads beyond a cut within a sentence
MAX_ERRORS = 10  # in a row, after which the server is taken to be at fault, and not the texts
MAX_FIRST_FAILURES = 3  # fewer before any reply, since each has been retried, one at a time
_AHEAD = 16  # windows queued for each request under way, so that one slow reply does not idle the rest
_SENTENCE_END = re.compile(f"[。！？!?{LINE_BREAKS}]")

Asked = list[tuple[Window, "AsyncResult[Reply]"]]


def windows(text: str, size: int) -> Iterator[Window]:
    """Whole sentences where they fit. A cut within one gets margins, so a mention on it is seen whole."""
    parts = list(excerpts(text, size))
    margins = [
        0 if _SENTENCE_END.search(text, end - 2, start) else MARGIN
        for (_, end), (start, _) in pairwise(parts)
    ]
    for (start, end), before, after in zip(parts, [0, *margins], [*margins, 0], strict=False):
        yield Window(max(start - before, 0), min(end + after, len(text)), start, end)


@dataclass
class Drafter:
    address: Address
    model: str
    prompt: Prompt
    options: Mapping[str, Any]  # further fields of each request
    concurrency: int
    window: int
    retry: bool  # whether to ask again where the cached reply is of no use
    progress: Callable[[Tally], None] | None
    tally: Tally = field(default_factory=Tally)
    _errors: int = 0  # in a row

    def __call__(self, docs: Iterable[Doc]) -> Iterator[Doc]:
        """The records in their order. Only a bounded number are read ahead."""
        # This pool's threads are daemons, so Ctrl-C does not wait for a slow reply.
        with (
            closing(Cache()) as cache,
            closing(Client(self.address, self.model, self.prompt, self.options)) as client,
            ThreadPool(self.concurrency) as pool,
        ):
            queue: deque[tuple[Doc, Asked]] = deque()
            pending: dict[str, AsyncResult[Reply]] = {}  # by text, so that copies share one request

            def ask(text: str) -> "AsyncResult[Reply]":
                if text not in pending:
                    pending[text] = pool.apply_async(self._reply, (text, client, cache))
                return pending[text]

            limit = _AHEAD * self.concurrency
            for doc in docs:
                parts = windows(doc.text, self.window)
                queue.append((doc, [(part, ask(doc.text[part.start : part.end])) for part in parts]))
                while len(queue) > limit or len(pending) > limit:
                    yield self._labelled(*queue.popleft(), pending)
            while queue:
                yield self._labelled(*queue.popleft(), pending)
        if self._errors and not self.tally.replies:
            raise self._failing()
        self.tally.warn()

    def _reply(self, text: str, client: Client, cache: Cache) -> Reply:
        request = self.address.origin, self.address.paths[0], client.body(text)
        if stored := cache.get(request):
            reply = Reply(*stored, cached=True)
            if not (self.retry and isinstance(self._read(text, reply, Tally()), str)):
                return reply
        if not (reply := client.ask(text)).is_error:
            cache.put(request, reply.content, reply.ending)
        return reply

    def _labelled(self, doc: Doc, asked: Asked, pending: dict[str, "AsyncResult[Reply]"]) -> Doc:
        spans: list[Span] = []
        candidates: list[Span] = []
        unanswered = []
        for window, result in asked:
            text, reply = doc.text[window.start : window.end], result.get()
            if pending.get(text) is result:  # and not a copy's, which has been counted
                del pending[text]
                self._count(reply)
            if isinstance(read := self._read(text, reply, self.tally), str):
                unanswered.append((window.own_start, window.own_end, read))
            else:
                spans += _owned(read.spans, window)
                candidates += _owned(read.candidates, window)
            self._report()
        self.tally.records += 1
        self.tally.unlabelled.update(reason for *_, reason in unanswered[:1])
        self._report()
        covers = () if unanswered else list(self.prompt.labels)
        doc = replace(doc, spans=spans, candidates=candidates, covers=covers, calibrated=True)
        return as_draft(doc, self.model, unanswered)

    def _read(self, text: str, reply: Reply, tally: Tally) -> Placed | str:
        """The reply's spans, or why it says nothing about the text."""
        if reply.ending != FINISHED:
            return reply.ending
        if (mentions := mentions_in(reply.content)) is None:
            return "unreadable"
        known = self._labels
        named = [m._replace(label=known.get(m.label) or known.get(fold(m.label), "")) for m in mentions]
        tally.unknown_labels += sum(not mention.label for mention in named)
        placed = place(encodable(text), [mention for mention in named if mention.label])
        tally.invented += placed.invented
        return placed if placed.spans or placed.candidates or not mentions else "nothing usable"

    @cached_property
    def _labels(self) -> dict[str, str]:
        """Each label by its name, and by that name folded."""
        return {spelling(label): label for spelling in (fold, str) for label in self.prompt.labels}

    def _count(self, reply: Reply) -> None:
        tally = self.tally
        if not reply.is_error:
            self._errors = 0
            tally.replies += 1
            tally.cached += reply.cached
            tally.prompt_tokens += reply.prompt_tokens
            tally.reply_tokens += reply.reply_tokens
            return
        tally.last_error = reply.content
        self._errors += reply.ending == FAILED or not tally.replies  # a working server may reject any text
        if self._errors >= (
            MAX_FIRST_FAILURES if reply.ending == FAILED and not tally.replies else MAX_ERRORS
        ):
            raise self._failing()

    def _failing(self) -> SpanloomError:
        return SpanloomError(
            f"requests to {self.address.origin} keep failing: {self.tally.last_error}. Check the server, "
            "--llm and --llm-model. Any replies so far are cached, so the same command resumes."
        )

    def _report(self) -> None:
        if self.progress:
            self.progress(replace(self.tally, unlabelled=Counter(self.tally.unlabelled)))


def _owned(spans: Sequence[Span], window: Window) -> list[Span]:
    moved = (Span(span.start + window.start, span.end + window.start, span.label) for span in spans)
    return [span for span in moved if window.own_start <= span.start < window.own_end]
