"""Choosing what to label next, by uncertainty and diversity.

Each unit has a utility: the model's uncertainty about it or, with no model, its frequency. One pass over the
pool keeps a shortlist of the most useful texts. Texts are then picked from it greedily, and each pick lowers
the utility of its bigrams in all other texts, which keeps the picks diverse.
"""

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from spanloom.errors import SpanloomError, count, warn
from spanloom.files import PathLike
from spanloom.formats.inputs import as_docs
from spanloom.formats.registry import PAGE
from spanloom.guard import command
from spanloom.loading.resolver import as_tagger
from spanloom.review.output import ReviewOutput, labels_of
from spanloom.review.select.acquisition import RECORD_COST, Acquisition, Budget, Candidate
from spanloom.tagging.pipeline import in_order
from spanloom.tagging.tagger import Tagger
from spanloom.text.chunks import chunks
from spanloom.text.doc import OURS, Doc, noted
from spanloom.text.excerpts import excerpts

EXCERPT, MAX_EXCERPT = 250, 2000
_SHORTLIST_FACTOR = 10  # the shortlist is this many times the budget
_MIN_SHORTLIST = 500_000  # characters
_DECAY = 0.5  # a bigram's utility is multiplied by this for each pick that has it
_GROUP_CHARACTERS = 16_384


@command()
def select(
    pool: Iterable[str | Doc],
    n: int | None = None,
    output: PathLike | None = None,
    *,
    model: PathLike | Tagger | None = None,
    characters: int | None = None,
    labelled: Iterable[Doc] = (),
    excerpt: int = EXCERPT,
    seed: int = 0,
    to: str | None = None,
    lossy: bool = False,
    language: str = "en",
    report: PathLike | None = None,
) -> list[Doc]:
    """Pick the texts to label next, the most useful first.

    Args:
        pool: Strings or `Doc`s.
        n, characters: How many texts, or how many characters, to pick.
        output: A file to write them to for labelling.
        model: Pick what it is unsure of, and fill in its spans. With no model, pick for variety.
        labelled: Records that are labelled already, whose texts are passed over.
        excerpt: Longer texts are cut into pieces of up to this many characters.
        seed: With no model, for the sample of a large pool.
        to, lossy: The output's format, and whether it may lose what that cannot hold, as for `write`.
        language: "en" or "zh", for a sheet's headings and reasons.
        report: An HTML file to write as well.

    Example:
        >>> spanloom.select(spanloom.stream("new.txt"), 50, "next.xlsx", model="my-model")
    """
    budget, known = Budget(n, characters), list(as_docs(labelled))
    out = ReviewOutput.checked(output, to, lossy, report, language)
    tagger = None if model is None else as_tagger(model)
    if not 20 <= excerpt <= MAX_EXCERPT:
        raise SpanloomError(f"--excerpt must be from 20 to {MAX_EXCERPT:,} characters, not {excerpt:,}.")
    done = [doc.text for doc in known if doc.labelled]
    picks = _pick(as_docs(pool), Acquisition(tagger, budget, seed), done, excerpt)
    out.write(picks, [*(tagger.labels if tagger else ()), *labels_of(known)])
    ReviewOutput(report, PAGE, lossy).write(picks)
    return picks


def _pick(pool: Iterable[Doc], acquisition: Acquisition, known: Sequence[str], excerpt: int) -> list[Doc]:
    """`known` are the texts that are labelled already."""
    tagger, budget = acquisition.tagger, acquisition.budget
    decoder = tagger.decoder if tagger else None
    limit = min(excerpt, budget.characters or excerpt, decoder.windowing.size if decoder else excerpt)
    done = {*known, *(text[start:end] for text in known for start, end in excerpts(text, limit))}
    # Records that come with labels are candidates only if the pool has no others.
    shortlists, passed = (_Shortlist(budget), _Shortlist(budget)), 0
    groups = chunks(_unlabelled_parts(pool, done, limit), _GROUP_CHARACTERS, lambda doc: len(doc.text))
    for candidates in in_order(acquisition, groups, tagger.threads if tagger else 1):
        for candidate in candidates:
            passed += (has_labels := _has_labels(candidate.doc))
            shortlists[has_labels].add(candidate)
    if passed:
        action = "passed over" if shortlists[False].kept else "ignored the labels of"
        warn(f"{action} {count(passed, 'labelled text')} in the pool.")
    candidates = [each for each in shortlists[False].best() if each.doc.text not in shortlists[True].kept]
    candidates = candidates if shortlists[False].kept else shortlists[True].best()
    if not candidates:
        raise SpanloomError("the pool holds no text that is not labelled already.")
    seen = Counter(acquisition.keys(known)[0].tolist()) if not tagger else Counter()
    picks = list(_greedy(candidates if tagger else _by_frequency(candidates), budget, seen))
    if len(picks) == len(candidates) and not budget.is_spent(len(picks), sum(len(doc.text) for doc in picks)):
        warn(f"the pool has only {count(len(picks), 'different text')} to pick.")
    blank = [replace(doc, spans=(), candidates=(), covers=()) for doc in picks]
    return list(tagger.tag_many(blank)) if tagger else blank


def _has_labels(doc: Doc) -> bool:
    """Whether a person labelled the record. A model's spans have scores."""
    is_excerpt = isinstance(ours := doc.meta.get(OURS), dict) and "excerpt" in ours  # which has no spans
    return doc.covers != () and (
        any(span.score is None for span in doc.spans) or (is_excerpt and not doc.spans)
    )


def _unlabelled_parts(pool: Iterable[Doc], done: set[str], limit: int) -> Iterator[Doc]:
    for doc in pool:
        labelled = _has_labels(doc) if len(doc.text) > limit else False
        for start, end in () if doc.text in done else excerpts(doc.text, limit):
            part = doc if end - start == len(doc.text) else excerpt_of(doc, start, end, labelled)
            if part.text not in done:
                yield part


def excerpt_of(doc: Doc, start: int, end: int, labelled: bool) -> Doc:
    """It is a record of its own, so the document's id moves into the note of where it came from."""
    origin = {"id": doc.meta["id"]} if "id" in doc.meta else {}
    origin |= {"file": doc.source.file, "line": doc.source.line} if doc.source else {}
    meta = {key: value for key, value in doc.meta.items() if key != "id"}
    part = Doc(doc.text[start:end], meta=meta, covers=None if labelled else (), source=doc.source)
    return noted(part, excerpt=origin | {"start": start, "end": end})


class _Shortlist:
    """The best candidates of a stream, in bounded memory.

    Texts that are most uncertain at the same bigram are discounted, so that a thousand variants of one
    template cannot crowd out the rest.
    """

    def __init__(self, budget: Budget) -> None:
        self.budget, self.floor, self.size, self.limit = budget, -np.inf, 0, 2 * _MIN_SHORTLIST
        self.kept: dict[str, Candidate] = {}

    def add(self, candidate: Candidate) -> None:
        if candidate.priority > self.floor and (text := candidate.doc.text) not in self.kept:
            self.kept[text] = candidate._replace(keys=candidate.keys.copy(), utility=candidate.utility.copy())
            self.size += len(text) + RECORD_COST
            if self.size > self.limit:
                self.best()

    def best(self) -> list[Candidate]:
        ranks: Counter[int] = Counter()

        def discounted(candidate: Candidate) -> float:
            ranks[key := int(candidate.keys[candidate.utility.argmax()])] += candidate.utility.std() > 0
            return candidate.priority / math.sqrt(max(ranks[key], 1))

        ordered = sorted(self.kept.values(), key=lambda candidate: -candidate.priority)
        priorities = np.array(list(map(discounted, ordered)))
        self.kept, self.size = {}, 0
        for index in np.argsort(-priorities, kind="stable").tolist():
            if self.size >= _MIN_SHORTLIST and self.budget.is_spent(
                len(self.kept), self.size, _SHORTLIST_FACTOR
            ):
                self.floor = priorities[index]
                break
            self.kept[ordered[index].doc.text] = ordered[index]
            self.size += len(ordered[index].doc.text) + RECORD_COST
        self.limit = 2 * max(self.size, _MIN_SHORTLIST)
        return list(self.kept.values())


def _by_frequency(candidates: Sequence[Candidate]) -> list[Candidate]:
    """With no model, a bigram's utility is its log frequency in the pool."""
    keys, counts = np.unique(np.concatenate([candidate.keys for candidate in candidates]), return_counts=True)
    utility = np.log(counts + 0.1)
    return [each._replace(utility=utility[keys.searchsorted(each.keys)]) for each in candidates]


def _greedy(candidates: Sequence[Candidate], budget: Budget, seen: Counter[int]) -> Iterator[Doc]:
    """Lazy greedy selection: a gain can only fall, so it is recomputed only at the top of the queue."""

    def gain(candidate: Candidate) -> float:
        pairs = dict(zip(candidate.keys.tolist(), candidate.utility.tolist(), strict=True))
        return sum(utility * _DECAY ** seen[key] for key, utility in pairs.items()) / budget.cost(
            candidate.doc.text
        )

    queue = sorted((-gain(candidate), number) for number, candidate in enumerate(candidates))
    records = characters = 0
    while queue and not budget.is_spent(records, characters):
        candidate = candidates[number := heapq.heappop(queue)[1]]
        if budget.characters and characters + len(candidate.doc.text) > budget.characters:
            continue
        if (now := gain(candidate)) < (-queue[0][0] if queue else 0):
            heapq.heappush(queue, (-now, number))
            continue
        seen.update(set(candidate.keys.tolist()))
        records, characters = records + 1, characters + len(candidate.doc.text)
        yield noted(candidate.doc, rank=records, worth=float(f"{now:.4g}"))
