"""What to hide in each distinct string of the records, with what their columns and labels give away."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from operator import attrgetter

from spanloom.corpus.mask.finder import PLACES, Find, Finder, Finds
from spanloom.corpus.mask.names import merged
from spanloom.text.characters import trim
from spanloom.text.chunks import chunks
from spanloom.text.doc import Doc

Stretch = tuple[str, int, int]  # a text, and a start and an end in it

_CHUNK = 1_000_000  # characters whose probabilities are held at once
_EMPTY = frozenset({"无", "無", "不详", "未知", "暂无", "同上", "匿名", "合计", "总计", "null", "n/a"})


def survey(
    finder: Finder,
    docs: Sequence[Doc],
    columns: Mapping[str | None, Collection[str]],
    headings: Iterable[str],
) -> dict[str, Finds]:
    """`columns` has each one's strings, and under `None` the texts. `headings` include keys and classes."""
    values = dict.fromkeys(text for texts in columns.values() for text in texts)
    texts = list(values | dict.fromkeys(headings))
    results = (each for chunk in chunks(texts, _CHUNK, len) for each in finder(chunk))
    found = {
        text: finds if text in values else Finds(list(filter(_is_sure, finds.hidden)), [])
        for text, finds in zip(texts, results, strict=True)
    }
    _add_groups(found, docs, columns, finder.labels)
    return found


def _is_sure(find: Find) -> bool:
    """A program may depend on a heading, so a mere suspicion does not change it."""
    return find.score >= 0.5 and not (find.label in ("PER", *PLACES) and find.name.isascii())


def _add_groups(
    found: Mapping[str, Finds],
    docs: Sequence[Doc],
    columns: Mapping[str | None, Collection[str]],
    labels: Collection[str],
) -> None:
    """Hide the spans of a label that was asked for, and all of a label or a column that is mostly hidden."""
    hidden = cache(lambda text: merged(found[text].hidden))

    def label_of(text: str, start: int, end: int) -> str | None:
        finds = hidden(text)
        inside = finds[bisect_right(finds, start, key=_END) : bisect_left(finds, end, key=_START)]
        covered = sum(min(end, find.end) - max(start, find.start) for find in inside)
        return inside[0].label if inside and covered >= 0.8 * (end - start) else None

    def usual_label(stretches: Iterable[Stretch]) -> str | None:
        votes = Counter(label_of(*stretch) for stretch in stretches)
        missed = votes.pop(None, 0)
        return votes.most_common(1)[0][0] if votes.total() > missed else None

    by_label: dict[str, dict[Stretch, None]] = defaultdict(dict)
    for doc in docs:
        for span in doc.spans:
            by_label[span.label][doc.text, span.start, span.end] = None
    groups = [
        (name if name in labels else usual_label(spans), list(spans)) for name, spans in by_label.items()
    ]
    for column, texts in columns.items():
        cells = [(text, *trim(text, 0, len(text))) for text in texts if column and _has_content(text)]
        if len(cells) > 2:
            groups.append((usual_label(cells), [cell for cell in cells if not hidden(cell[0])]))
    for label, stretches in groups:
        for text, start, end in stretches:
            if label:
                found[text].hidden.append(Find(start, end, label, text[start:end]))


def _has_content(cell: str) -> bool:
    return any(map(str.isalnum, cell)) and cell.strip().lower() not in _EMPTY


_START, _END = attrgetter("start"), attrgetter("end")
