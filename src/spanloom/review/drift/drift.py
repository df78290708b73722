"""Tagging a stream of new text, and comparing it with a baseline."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from spanloom.errors import SpanloomError, count, quote, some, warn
from spanloom.files import PathLike
from spanloom.formats.inputs import as_docs
from spanloom.guard import command
from spanloom.language import say
from spanloom.loading.resolver import as_tagger
from spanloom.review.drift.page import write_drift
from spanloom.review.drift.signals import FEW_RECORDS, MIN_RECORDS, Drift, detect_drift, mean
from spanloom.review.drift.statistics import Baseline, Examples, TextStatistics
from spanloom.review.output import ReviewOutput
from spanloom.tagging.pipeline import Pipeline
from spanloom.tagging.tagger import Tagger
from spanloom.tagging.unknown import UnknownUnits
from spanloom.text.chunks import chunks
from spanloom.text.doc import Doc, place

MAX_GROUPS, MAX_SAMPLE = 1000, 100_000
NO_VALUE = say("(none)")
_CHUNK_CHARACTERS = 50_000
_DATE = re.compile(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)([T 日号].*)?")


@command()
def drift(
    model: PathLike | Tagger,
    texts: Iterable[str | Doc],
    *,
    reference: Iterable[str | Doc] | None = None,
    by: str | None = None,
    sample: int = 0,
    output: PathLike | None = None,
    seed: int = 0,
    to: str | None = None,
    lossy: bool = False,
    language: str = "en",
    report: PathLike | None = None,
) -> Drift:
    """Test whether new text differs from what is usual for a model.

    Args:
        model: A model folder or a `Tagger`.
        texts: Strings or `Doc`s. They need no labels.
        reference: Usual texts, in place of the profile that the model keeps.
        by: A field whose values are tested separately. By default, any field that holds a date.
        sample, output, seed: Draw this many texts at random, and write them, tagged, for review.
        to, lossy: The output's format, and whether it may lose what that cannot hold, as for `write`.
        language: "en" or "zh", for a sheet's headings and reasons.
        report: An HTML file to write as well.

    Example:
        >>> spanloom.drift("my-model", spanloom.stream("new.txt")).drifted
    """
    out = ReviewOutput.checked(output, to, lossy, report, language)
    if output is not None and not sample:
        raise SpanloomError("-o is for the sample. Pass --sample N, or for a page --report FILE.html.")
    tagger = as_tagger(model)
    if not 0 <= sample <= MAX_SAMPLE:
        raise SpanloomError(f"--sample must be from 1 to {MAX_SAMPLE:,}, not {sample:,}.")
    usual = _baseline(tagger, None if reference is None else as_docs(reference))
    usual = replace(usual, calibrated=tagger.calibrated)
    result = _measure(tagger, as_docs(texts), usual, by, _Reservoir(sample, seed))
    out.write(result.sample, tagger.labels)
    if report is not None:
        write_drift(result, report)
    return result


class _Reservoir:
    """A uniform sample of a stream (Vitter's algorithm R)."""

    def __init__(self, size: int, seed: int) -> None:
        self.size, self._random = size, random.Random(seed)
        self._drawn: list[tuple[int, Doc]] = []

    def add(self, number: int, doc: Doc) -> None:
        if number < self.size:
            self._drawn.append((number, doc))
        elif self.size and (slot := self._random.randrange(number + 1)) < self.size:
            self._drawn[slot] = number, doc

    def in_order(self) -> list[Doc]:
        return [doc for _, doc in sorted(self._drawn, key=lambda pair: pair[0])]


def _measure(
    tagger: Tagger, docs: Iterable[Doc], usual: Baseline, by: str | None, sample: _Reservoir
) -> Drift:
    whole, examples, field = TextStatistics(), Examples(), by
    groups: dict[str, TextStatistics] = defaultdict(TextStatistics)
    for number, (doc, *counts) in enumerate(_tag_and_count(tagger, docs, examples)):
        whole.add(doc, *counts)
        if number == 0 and by is None:
            field = _date_field(doc)
        if field is not None and len(groups) <= MAX_GROUPS:
            groups[_group(doc, field)].add(doc, *counts)
        if by is not None and len(groups) > MAX_GROUPS:
            raise SpanloomError(
                f"{place(doc, number)}: {by!r} has more than {MAX_GROUPS:,} values. "
                "Choose a field such as a day."
            )
        sample.add(number, doc)

    if not (records := whole.lengths.total()):
        raise SpanloomError("the new data holds no text.")
    if records < FEW_RECORDS:
        reach = "no" if records < MIN_RECORDS else "only a large"
        warn(f"{count(records, 'text')} can show {reach} change. Give {FEW_RECORDS} or more.")
    if records < sample.size:
        warn(f"the sample is all there is: {count(records, 'text')}.")
    if list(groups) == [NO_VALUE]:
        fields = some([*map(quote, (*doc.meta, *doc.classes)), "'file'"])
        raise SpanloomError(f"no record has the field {by!r}. The last one's fields are: {fields}.")
    tested = sum(group.lengths.total() >= MIN_RECORDS for group in groups.values())
    if by is None and not (tested and 1 < len(groups) <= MAX_GROUPS):  # such as dates of birth
        field, groups = None, {}
    parts = {
        name: detect_drift(usual, groups[name], groups=tested) for name in sorted(groups, key=_natural_order)
    }
    return replace(detect_drift(usual, whole, examples), by=field, groups=parts, sample=sample.in_order())


def _baseline(tagger: Tagger, reference: Iterable[Doc] | None) -> Baseline:
    manifest, remedy = tagger.model.manifest, "Give --reference some text of the kind that is usual."
    if reference is not None:
        statistics = TextStatistics()
        for doc, *counts in _tag_and_count(tagger, reference, Examples()):
            statistics.add(doc, *counts)
        if not statistics.lengths:
            raise SpanloomError("the reference holds no text.")
        usual = replace(statistics.baseline(tagger.labels), precision=mean(statistics.scores))
        if (trained := manifest.trained_mentions) and trained.bits:
            return replace(usual, false_positive_rate=trained.false_positive_rate)
        return replace(usual, unseen=None)
    usual = Baseline.stored(manifest)
    if not usual.lengths:
        raise SpanloomError(f"the model has no profile of any training data. {remedy}")
    if not usual.labels:
        warn(f"the model had no fully labelled dev set, so it does not know what it usually finds. {remedy}")
    elif usual.records < FEW_RECORDS:
        warn(f"the model knows what is usual from only {count(usual.records, 'text')}. {remedy}")
    return usual


def _tag_and_count(
    tagger: Tagger, docs: Iterable[Doc], examples: Examples
) -> Iterator[tuple[Doc, int, int, int]]:
    """Each text that is not blank, tagged, and its numbers of units, unknown units and unseen mentions.

    Rules that were laid over a model after training are left out, since its profile knows nothing of them.
    """
    decoder, trained = tagger.decoder, tagger.model.manifest.trained_mentions or ()
    pipeline = Pipeline(decoder) if decoder else tagger.pipeline
    unknown_in = UnknownUnits(decoder)
    tagged = pipeline((doc for doc in docs if doc.text.strip()), tagger.threads)
    for chunk in chunks(tagged, _CHUNK_CHARACTERS, lambda doc: len(doc.text)):
        units, unknown, strings = unknown_in([doc.text for doc in chunk])
        yield from zip(chunk, units, unknown, examples.add(chunk, strings, trained), strict=True)


def _date_field(doc: Doc) -> str | None:
    """The first field that holds a date. Grouping by it shows a day that the totals would hide."""
    return next((name for name, value in doc.meta.items() if _DATE.fullmatch(str(value).strip())), None)


def _group(doc: Doc, by: str) -> str:
    """The name of the record's group. Timestamps are grouped by day."""
    value = doc.meta.get(by, doc.classes.get(by, doc.source.file if doc.source and by == "file" else None))
    if value is None or not (name := str(value).strip()):
        return NO_VALUE
    date = _DATE.fullmatch(name)
    return f"{date[1]}-{date[2]:0>2}-{date[3]:0>2}" if date else name


def _natural_order(name: str) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]
