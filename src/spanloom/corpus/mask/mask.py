"""The public `mask`."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, overload

from spanloom.corpus.mask import THRESHOLD, records
from spanloom.corpus.mask.finder import IN_CHINESE, NUMBER, PLACES, Finder
from spanloom.corpus.mask.masking import Masking
from spanloom.corpus.mask.output import MaskOutput
from spanloom.corpus.mask.styles import STYLES
from spanloom.errors import SpanloomError, check_known, quote, some, unknown, warn
from spanloom.files import PathLike
from spanloom.formats.inputs import as_docs
from spanloom.formats.sheets.cells import SheetRow
from spanloom.guard import command
from spanloom.loading.ready import READY
from spanloom.loading.resolver import as_tagger
from spanloom.tagging.tagger import Tagger
from spanloom.text.doc import Doc, check_texts

_NUMBERS = "PHONE", "ID", "CARD"


@overload
def mask(texts: str, *output: Any, **options: Any) -> str: ...
@overload
def mask(texts: Iterable[str | Doc], *output: Any, **options: Any) -> list[Doc]: ...
@command()
def mask(
    texts: str | Iterable[str | Doc],
    output: PathLike | None = None,
    *,
    model: PathLike | Tagger = READY,
    labels: Sequence[str] | None = None,
    style: str = "placeholder",
    threshold: float = THRESHOLD,
    unchecked: Sequence[str] = (),
    to: str | None = None,
    lossy: bool = False,
    language: str = "en",
    report: PathLike | None = None,
) -> str | list[Doc]:
    """Hide names and numbers in texts, and in the rest of their records. Labelled spans are kept.

    Args:
        texts: Strings or `Doc`s, which give a list of `Doc`s; or one string, which gives a string.
        output: A file to write them to, or "FOLDER/" for a file for each of those that they came from.
        model: The tagger that finds the names.
        labels: What to hide. The default is PER, LOC, PHONE, ID, CARD, EMAIL and PLATE.
        style: "placeholder", such as [人名1], "stars" or "invented".
        threshold: Hide each character that has this probability of being inside one of those.
        unchecked: Columns, or keys of `meta`, that the model need not read, such as a serial number's.
        to, lossy, language: The `format`, `lossy` and `language` of `write`.
        report: An HTML page of what was hidden and nearly hidden. It shows the originals.

    Example:
        >>> spanloom.mask("王小兰住在杭州，电话13800138000。")
        '[人名1]住在[地名1]，电话[电话1]。'
    """
    if isinstance(labels, str) or isinstance(unchecked, str):
        raise TypeError('labels and unchecked must be lists, such as ["PER"]')
    if style.lower() not in STYLES:
        raise unknown("style", style, STYLES)
    if not 0 < threshold <= 1:
        raise SpanloomError(f"the threshold is a probability above 0, up to 1, not {threshold}.")
    out, tagger = MaskOutput.checked(output, to, lossy, language, report), as_tagger(model)
    check_texts(given := [texts] if isinstance(texts, str) else texts)
    docs = list(as_docs(Doc(each, covers=()) if isinstance(each, str) else each for each in given))
    check_known("column", unchecked if docs else (), _columns_where(docs, lambda _: True))
    finder = Finder(tagger, _labels(labels, tagger, docs), threshold)
    docs = list(map(records.with_dates_as_text, docs)) if "DATE" in finder.labels else docs
    masking = Masking(docs, finder, style.lower(), unchecked, out.file_names(docs))
    masked = list(map(masking, docs))
    out.write(docs, masked, masking)
    _say_what_was_not_checked(docs, unchecked, list(masking.dropped))
    if "MONEY" in finder.labels and (
        numeric := _columns_where(docs, lambda value: type(value) in (int, float))
    ):
        warn(f"a bare number is not known to be an amount, so these columns keep theirs: {_listed(numeric)}.")
    return masked[0].text if isinstance(texts, str) else masked


def _labels(asked: Sequence[str] | None, tagger: Tagger, docs: Sequence[Doc]) -> list[str]:
    by_pattern = [label for label in IN_CHINESE if label not in ("PER", "LOC", "ORG")]
    if asked is None:
        named = [label for label in ("PER", *PLACES) if label in tagger.labels]
        if not {"PER", "LOC"} <= set(named):
            named = list(tagger.labels)
            warn(f"the model lacks PER or LOC, so all its labels are hidden: {some(named, 30)}.")
        listed = (label for layer in tagger.model.manifest.rules if layer.forced for label in layer.labels)
        asked = [*named, *listed, *_NUMBERS, "EMAIL", "PLATE"]
    known = dict.fromkeys(
        [*tagger.labels, *by_pattern, *sorted({span.label for doc in docs for span in doc.spans})]
    )
    spellings = {IN_CHINESE.get(label): label for label in known} | {
        label.lower(): label for label in reversed(known)
    }
    labels = [name if name in known else spellings.get(name.lower(), "") for name in asked]
    if not all(labels):
        raise unknown("label", asked[labels.index("")], known)
    if not labels:
        raise SpanloomError(f"--labels names nothing to hide. Choose from: {', '.join(known)}.")
    return list(dict.fromkeys(labels + [NUMBER] * any(label in _NUMBERS for label in labels)))


def _say_what_was_not_checked(docs: Sequence[Doc], unchecked: Sequence[str], dropped: Sequence[str]) -> None:
    if unchecked:
        warn(f"these columns were not checked, except for the names found elsewhere: {_listed(unchecked)}.")
    if unreadable := _columns_where(docs, lambda value: not records.is_readable(value)):
        warn(f"these columns were not checked, as they hold no text or number: {_listed(unreadable)}.")
    if dropped:
        warn(f"left out {_listed(dropped)} where its pieces would have spelt a hidden name.")
    workbooks = {row.file: row.sheet.others for doc in docs if isinstance(row := doc.source, SheetRow)}
    for file, others in workbooks.items():
        if others:
            warn(f"{file}: left out the other sheets, {_listed(others)}. Mask each with --sheet.")


def _columns_where(docs: Sequence[Doc], holds: Callable[[Any], bool]) -> list[str]:
    return list(
        {str(key): None for doc in docs for key, value in records.columns(doc).items() if holds(value)}
    )


def _listed(names: Iterable[object]) -> str:
    return some(list(map(quote, names)), 30)
