"""Tagging any number of texts of any length, in order, with a bounded amount in flight."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, compress, islice
from typing import TypeVar

from spanloom.model.calibration import Calibration
from spanloom.rules.matching import Rules, overlaid
from spanloom.tagging.decoder import Decoded, Decoder
from spanloom.tagging.passages import Passage, given_mentions, required_words
from spanloom.tagging.records import PendingRecord, simple_record
from spanloom.text.doc import OURS, Doc, Span, text_of
from spanloom.text.windows import Window

GROUP_CHARACTERS = 16_384  # one thread's job at a time: enough to sort into batches of like length
SLOW_GROUP_CHARACTERS = 2048  # a transformer takes seconds over even this much
_RECORD_COST = 4  # in characters, so that a stream of empty texts fills groups too

Job = TypeVar("Job")
Result = TypeVar("Result")


@dataclass
class _Group:
    """One thread's job: some windows, and the records whose last window is among them."""

    windows: list[tuple[PendingRecord, Window]] = field(default_factory=list)
    simple: list[str] = field(default_factory=list)  # the texts of the records that need no `PendingRecord`
    completes: list[PendingRecord | str | Doc] = field(default_factory=list)
    size: int = 0
    self_contained: bool = True  # it shares no record with another group

    def passages(self) -> list[Passage]:
        windows = (Passage.of(r.text, window, r.words, r.forced, r.mentions) for r, window in self.windows)
        return [*windows, *map(Passage, self.simple)]


@dataclass(frozen=True)
class Pipeline:
    """A decoder under layers of rules. Each layer overrides all before it. Either part may be absent."""

    decoder: Decoder | None
    layers: Sequence[Rules] = ()
    small_dev: bool = False  # the dev set had too few spans to calibrate on

    def __call__(
        self,
        records: Iterable[str | Doc],
        threads: int = 1,
        min_score: float = 0.0,
        given_words: bool = False,
        given_spans: bool = False,
    ) -> Iterator[Doc]:
        for docs in self.by_group(records, threads, min_score, given_words, given_spans):
            yield from docs

    def by_group(
        self,
        records: Iterable[str | Doc],
        threads: int = 1,
        min_score: float = 0.0,
        given_words: bool = False,
        given_spans: bool = False,
    ) -> Iterator[Iterable[Doc]]:
        """The records that each group completes, which may be none. A caller can pause between groups."""

        def finished(group: _Group, decoded: list[Decoded]) -> Iterator[Doc]:
            results, calibrated = iter(decoded), self.calibrated
            for record, window in group.windows:
                record.add(window, next(results), self._notes)
            for each in group.completes:
                if isinstance(each, PendingRecord):
                    yield each.finish(self.decoder, min_score, calibrated, self._built_on)
                else:
                    yield simple_record(each, next(results), min_score, calibrated)

        def tag(group: _Group) -> Iterable[Doc]:
            """Build the results in the worker thread, which would otherwise wait for the GIL while the caller
            did. Only a record that spans several groups is left for the caller to finish, in order."""
            if self.decoder and given_spans:
                decoded = self.decoder.typed(group.passages())
            else:
                decoded = self.decoder(group.passages(), given_words, self.blocked) if self.decoder else []
            return list(finished(group, decoded)) if group.self_contained else finished(group, decoded)

        simple = 0 if given_words or given_spans else self._longest_simple
        return in_order(tag, self._groups(records, given_words, given_spans, simple), threads)

    def count_illegal(self, texts: Iterable[str]) -> int:
        """In how many texts the best tag of each unit, with no chain, makes an illegal sequence."""
        assert self.decoder
        total, last = 0, None
        for group in self._groups(texts):
            for record, _ in compress(group.windows, self.decoder.illegal(group.passages())):
                total, last = total + (record is not last), record
        return total

    @cached_property
    def calibrated(self) -> bool:
        """Whether the scores were fitted to labelled dev data. Rules alone have nothing to fit."""
        if not self.decoder:
            return True
        scoring = [self.decoder.mention_classifier] if self.decoder.mention_classifier else self.decoder.heads
        return not self.small_dev and all(part.calibration != Calibration() for part in scoring)

    @cached_property
    def _longest_simple(self) -> int:
        """The length up to which a line's result is just its decoded spans; 0 if there is more to add."""
        if not (decoder := self.decoder) or self.layers or decoder.featurizer.columns:
            return 0
        plain = len(decoder.heads) == 1 and not decoder.classes and not decoder.mention_classifier
        return decoder.windowing.size if plain else 0

    @cached_property
    def _notes(self) -> dict[str, dict[str, str]]:
        """The `meta` of each label's spans: their domain if they have one, and their source if there are
        rules."""
        assert self.decoder
        source = {"source": "model"} if self.layers else {}
        if mention_classifier := self.decoder.mention_classifier:
            return {
                label: source | {"domain": domain} for label, domain in mention_classifier.domain_of.items()
            }
        return {label: source for head in self.decoder.heads for label in head.scope.labels if source}

    @cached_property
    def blocked(self) -> dict[str, frozenset[str]]:
        blocked: dict[str, frozenset[str]] = {}
        for label, strings in chain.from_iterable(layer.blocked.items() for layer in self.layers):
            blocked[label] = blocked.get(label, frozenset()) | strings
        return blocked

    def _matches(self, text: str, lowest: int = 0) -> list[Span]:
        spans: list[Span] = []
        for layer in reversed(self.layers[lowest:]):
            more = layer.spans(text, self.blocked)
            spans = overlaid(spans, more) if spans and more else spans or more
        return self._with_domains(spans)

    def _built_on(self, text: str, spans: list[Span]) -> list[Span]:
        """The patterns that name labels replace the spans beneath them, but not a later layer's matches."""
        for number, layer in enumerate(self.layers):
            if layer.builders and (built := layer.built_on(text, spans, self.blocked)):
                spans = overlaid(overlaid(self._matches(text, number + 1), self._with_domains(built)), spans)
        return spans

    def _with_domains(self, spans: list[Span]) -> list[Span]:
        if self.decoder and (mention_classifier := self.decoder.mention_classifier):
            for span in spans:
                if span.label in mention_classifier.domain_of:
                    span.meta[OURS]["domain"] = mention_classifier.domain_of[span.label]
        return spans

    def _groups(
        self,
        records: Iterable[str | Doc],
        given_words: bool = False,
        given_spans: bool = False,
        simple: int = 0,
    ) -> Iterator[_Group]:
        group, columns = _Group(), self.decoder.featurizer.columns if self.decoder else 0
        limit = SLOW_GROUP_CHARACTERS if self.decoder and self.decoder.slow else GROUP_CHARACTERS
        for index, given in enumerate(records):
            text = text_of(given, index)
            if 0 < len(text) <= simple and text.isprintable():  # and so holds no line break
                group.simple.append(text)
                group.completes.append(given)
                group.size += _RECORD_COST + len(text)
            else:
                words = required_words(given, index, columns) if given_words or columns else ()
                mentions = given_mentions(given, index) if given_spans else ()
                record = PendingRecord(
                    given, text, words, self._matches(text) if self.layers else (), mentions
                )
                for window in self.decoder.windowing(text) if self.decoder else ():
                    if group.size >= limit:
                        group.self_contained = False
                        yield group
                        group = _Group(self_contained=False)
                    group.windows.append((record, window))
                    group.size += window.end - window.start
                group.completes.append(record)
                group.size += _RECORD_COST if self.decoder else _RECORD_COST + len(text)
            if group.size >= limit:
                yield group
                group = _Group()
        if group.completes:
            yield group


def in_order(work: Callable[[Job], Result], jobs: Iterator[Job], threads: int) -> Iterator[Result]:
    """`map` on a pool that lives only for this call, so a fork never inherits one."""
    first = list(islice(jobs, 2 if threads > 1 else 0))
    if len(first) < 2:
        yield from map(work, chain(first, jobs))
        return
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        for job in chain(first, jobs):
            running.append(pool.submit(work, job))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
