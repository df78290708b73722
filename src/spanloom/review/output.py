"""Writing records for a person to review: as a sheet, a labelling tool's file or a page."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from spanloom.corpus.convert.convert import write
from spanloom.errors import count, warn
from spanloom.files import PathLike, check_output
from spanloom.formats.reading import STANDARD_STREAM
from spanloom.formats.registry import PAGE, output_format
from spanloom.formats.sheets.cells import FORMATS as SHEETS
from spanloom.formats.sheets.cells import SheetRow, detach_from_sheet
from spanloom.language import check_language
from spanloom.text.doc import OURS, Doc, noted
from spanloom.views.paths import check_page


@dataclass(frozen=True)
class ReviewOutput:
    path: PathLike | None  # `None` if nothing is to be written
    format: str
    lossy: bool
    language: str = "en"

    @classmethod
    def checked(
        cls,
        path: PathLike | None,
        to: str | None,
        lossy: bool,
        report: PathLike | None = None,
        language: str = "en",
    ) -> "ReviewOutput":
        """Refuse an output or a report that cannot be written, before any work is done."""
        check_language(language)
        if report is not None:
            check_page(report)
        format = output_format(None if path is None else Path(path), to)
        if path is not None and str(path) != STANDARD_STREAM and format != "brat":
            check_output(path)
        return cls(path, format, lossy, language)

    def write(self, docs: Sequence[Doc], labels: Sequence[str] = ()) -> None:
        """A sheet gets a column for each of the `labels`, so that nobody has to count offsets."""
        if self.path is None:
            return
        wide = list(dict.fromkeys([*labels, *labels_of(docs)])) if self.format in SHEETS else None
        if self.format.startswith(("doccano", "label-studio")):
            docs = [noted(doc, labels=list(dict.fromkeys(labels))) for doc in docs]
        records = [_for_review(doc, self.format) for doc in docs]
        # An empty column of the pool's that is named for a label gives way to that label's own.
        spare = {label for label in wide or () if all(doc.meta.get(label) in (None, "") for doc in records)}
        records = [
            replace(doc, meta={k: v for k, v in doc.meta.items() if k not in spare}) for doc in records
        ]
        write(records, self.path, self.format, lossy=self.lossy, wide=wide, language=self.language)
        hidden = sum(isinstance(doc.source, SheetRow) and doc.source.hidden for doc in docs)
        if hidden and self.format == "xlsx":
            rows = count(hidden, "row")
            warn(f"{self.path} hides {rows} as the input did. Unhide to review, or else delete.")


def labels_of(docs: Iterable[Doc]) -> list[str]:
    return sorted({label for doc in docs for label in (*(doc.covers or ()), *(s.label for s in doc.spans))})


def _for_review(doc: Doc, format: str) -> Doc:
    """Sheets and labelling tools show plain fields, so each of our notes becomes one."""
    if format in SHEETS:
        doc = detach_from_sheet(doc)
    elif not doc.labelled and format not in ("label-studio", PAGE) and not format.startswith("doccano"):
        doc = replace(doc, covers=None)  # such a file cannot show whether it has been reviewed
    if format == "jsonl" or not isinstance(notes := doc.meta.get(OURS), dict):
        return doc
    plain = {
        f"{OURS}_{name}": json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
        for name, value in notes.items()
    }
    return replace(doc, meta={key: value for key, value in doc.meta.items() if key != OURS} | plain)
