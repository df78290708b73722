"""Writing masked records as they came: text as text, and a table with no columns added."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from spanloom.corpus.mask.masking import Masking
from spanloom.errors import SpanloomError, warn
from spanloom.files import PathLike, check_output
from spanloom.formats.io import write_as
from spanloom.formats.json import parquet
from spanloom.formats.reading import STANDARD_STREAM
from spanloom.formats.registry import PAGE, WRITERS, output_format
from spanloom.formats.sheets.cells import Sheet, SheetRow
from spanloom.formats.writing import Writing
from spanloom.language import check_language
from spanloom.text.doc import Doc, is_record

_NO_SHEET = Sheet()
_WRITTEN_AS = {".text": ".txt"} | dict.fromkeys((".xls", ".xlsm", ".xlsb", ".ods"), ".xlsx")


@dataclass(frozen=True)
class MaskOutput:
    path: Path | None
    is_folder: bool
    to: str | None
    lossy: bool
    language: str
    report: PathLike | None

    @classmethod
    def checked(
        cls, output: PathLike | None, to: str | None, lossy: bool, language: str, report: PathLike | None
    ) -> Self:
        """Refuse a bad place or format before the work is done."""
        check_language(language)
        path = None if output is None else Path(output)
        is_folder = (
            path is not None and to != "brat" and (str(output).endswith(("/", os.sep)) or path.is_dir())
        )
        if output_format(None if is_folder else path, to) == PAGE:
            raise SpanloomError(
                "masked records are data, not a page. For a page to check them by, use --report."
            )
        if report is not None:
            check_output(Path(report))
            if path and path.resolve() in (Path(report).resolve(), *Path(report).resolve().parents):
                raise SpanloomError("the report shows the originals, so put it apart from the output.")
        return cls(path, is_folder, to, lossy, language, report)

    def file_names(self, docs: Sequence[Doc]) -> list[str]:
        """Those that a folder of outputs repeats, and that could hold a Chinese name or a long number."""
        parts = {
            part
            for path in (_by_input(docs) if self.is_folder else ())
            for part in (*path.parent.parts, path.stem)
        }
        return sorted(part for part in parts if re.search(r"[^ -~]|\d{11}", part))

    def write(self, originals: Sequence[Doc], masked: Sequence[Doc], masking: Masking) -> None:
        if self.path:
            files = (
                self._files(self.path, originals, masking)
                if self.is_folder
                else {self.path: range(len(masked))}
            )
            for path, numbers in files.items():
                before, docs = [originals[n] for n in numbers], [masked[n] for n in numbers]
                if (writing := self._writing(path, before)).format == "parquet":
                    docs = parquet.with_column_types(before, docs, masking.text)
                write_as(docs, writing)
        if self.report is not None:
            from spanloom.corpus.mask.page import write_page  # imports Jinja

            write_page(list(filter(is_record, originals)), masking, self.report)

    def _writing(self, path: Path, originals: Sequence[Doc]) -> Writing:
        target, format = None if str(path) == STANDARD_STREAM else path, output_format(path, self.to)
        raw = not any(doc.labelled for doc in originals)
        if not self.to and format == "jsonl":
            format = _format_to_keep(path, originals, raw) or format
        sheets = {doc.source.sheet if isinstance(doc.source, SheetRow) else _NO_SHEET for doc in originals}
        # A user's own label columns are among the others, and were masked with them.
        own_labels = format != "parquet" and all(sheet.headings and not sheet.our_columns for sheet in sheets)
        bare = raw or own_labels
        labels = {
            label for doc in originals for label in (*(doc.covers or ()), *(s.label for s in doc.spans))
        }
        wide = sorted(labels) if not bare and all(sheet.records for sheet in sheets) else None
        return Writing(target, format, self.lossy, wide=wide, language=self.language, bare=bare)

    def _files(self, folder: Path, docs: Sequence[Doc], masking: Masking) -> dict[Path, Sequence[int]]:
        """The records of each output. The folder mirrors the inputs, whose names are masked too."""
        files: dict[Path, Sequence[int]] = {}
        for path, numbers in _by_input(docs).items():
            *parents, stem = (
                masking.text(part).replace("*", "×") for part in (*path.parent.parts, path.stem)
            )
            suffix = f".{self.to}" if self.to else path.suffix
            target = folder.joinpath(*parents, stem + _WRITTEN_AS.get(suffix.lower(), suffix))
            while target in files:
                target = target.with_stem(f"{target.stem}_")
            files[target] = numbers
        return files


def _format_to_keep(output: Path, originals: Sequence[Doc], raw: bool) -> str | None:
    """For a suffix that names no format, or names only JSON, which has many."""
    sources = {(Path(doc.source.file).suffix.lower(), doc.source.format) for doc in originals if doc.source}
    suffix, format = sources.pop() if len(sources) == 1 else ("", "")
    if format in WRITERS and (output.suffix.lower() == suffix or str(output) == STANDARD_STREAM):
        return format
    plain = output.suffix.lower() == ".txt" or (str(output) == STANDARD_STREAM and not format)
    if raw and plain and not any(doc.meta for doc in originals):
        return "text"
    if format not in ("", "jsonl") and output.suffix.lower() == suffix:
        warn(f"{output} is in spanloom's JSON Lines, as the input's layout cannot be written. See --to.")
    return None


def _by_input(docs: Sequence[Doc]) -> dict[Path, list[int]]:
    """The numbers of each file's records, by its path from the folder that holds them all."""
    by_input = defaultdict(list)
    for number, doc in enumerate(docs):
        if not (doc.source and doc.source.path):
            raise SpanloomError("a folder of outputs needs files as the input. Give -o a file's name.")
        by_input[doc.source.path].append(number)
    root = os.path.commonpath([path.parent for path in by_input] or [Path()])
    return {path.relative_to(root): numbers for path, numbers in by_input.items()}
