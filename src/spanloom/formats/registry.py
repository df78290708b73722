"""Every format, and how one is chosen for a file.

To add a format, write a module with `recognise(reading)`, `read(reading)` and perhaps `write(docs, writing)`,
and list it in `READERS` and `WRITERS`. `json/cluener.py` is a short example. A new way of marking entities
inside a text needs only an entry in `marked.notations.NOTATIONS`.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from spanloom.errors import SpanloomError, unknown
from spanloom.formats import plain
from spanloom.formats.columns import conllu, parallel, segmented
from spanloom.formats.columns.reader import is_columns, read_columns
from spanloom.formats.columns.writer import write_columns
from spanloom.formats.json import cfet, cluener, hf, native, parquet
from spanloom.formats.json.reader import is_other_json, read_json
from spanloom.formats.json.records import is_json
from spanloom.formats.marked import brackets, inline, notations, slashes, standoff, xml
from spanloom.formats.reading import Reading
from spanloom.formats.sheets.reader import is_sheet, read_sheet
from spanloom.formats.sheets.writer import write_sheet
from spanloom.formats.tools import brat, doccano, doccano_zip, label_studio, label_studio_csv, prodigy
from spanloom.formats.writing import Writing
from spanloom.text.doc import Doc
from spanloom.text.schemes import IOB2, SCHEME_NAMES

Writer = Callable[[Iterable[Doc], Writing], None]

PAGE = "html"  # an output that is only for people to read, so `views` writes it

_JSON_SUFFIXES = (".json", ".jsonl", ".jsonlines", ".ndjson")
# The suffixes of files that cannot be written, each with what to do instead.
_UNWRITTEN = {
    **dict.fromkeys(("xls", "xlsm", "xlsb", "ods", "et", "numbers"), "For a spreadsheet, name it .xlsx."),
    **dict.fromkeys(("doc", "docx", "odt", "wps", "rtf", "pdf"), "For a page to read, name it .html."),
    **dict.fromkeys(("gz", "bz2", "xz", "zst", "zip", "7z"), "Write a .jsonl file, and compress that."),
    **dict.fromkeys(("arrow", "pkl", "pickle", "spacy", "yaml", "yml"), "Name it .jsonl."),
    "conllu": "For a token and its tag on each row, name it .conll.",
    "ann": "For brat's files, name a folder and pass --to brat.",
}


@dataclass(frozen=True)
class Reader:
    recognise: Callable[[Reading], bool]
    read: Callable[[Reading], Iterator[Doc]]


def _is_parallel(reading: Reading) -> bool:
    if is_sheet(reading, surely=True):
        return False
    return parallel.recognise_pair(reading) or (not is_json(reading) and parallel.recognise(reading))


# The first that recognises a file reads it, so the more specific formats come first.
READERS = {
    "doccano-zip": Reader(doccano_zip.recognise, doccano.read),
    "parquet": Reader(parquet.recognise, parquet.read),
    "brat": Reader(brat.recognise, brat.read),
    "ccks": Reader(standoff.recognise_ccks, standoff.read_ccks),
    "seq": Reader(_is_parallel, parallel.read),
    "label-studio-csv": Reader(label_studio_csv.recognise, label_studio_csv.read),
    "sheet": Reader(is_sheet, read_sheet),
    "cluener": Reader(cluener.recognise, cluener.read),
    "cfet": Reader(cfet.recognise, cfet.read),
    "prodigy": Reader(prodigy.recognise, prodigy.read),
    "label-studio": Reader(label_studio.recognise, label_studio.read),
    "doccano": Reader(doccano.recognise, doccano.read),
    "json": Reader(is_other_json, read_json),
    "jsonl": Reader(is_json, native.read),
    "cmeee": Reader(standoff.recognise_cmeee, standoff.read_cmeee),
    "conllu": Reader(conllu.recognise, conllu.read),
    "slashes": Reader(slashes.recognise, slashes.read),
    "conll": Reader(is_columns, read_columns),
    "tokens": Reader(lambda _: False, partial(read_columns, tags=False)),
    **{
        name: Reader(partial(notations.recognise, name=name), partial(inline.read, name=name))
        for name in notations.NOTATIONS
        if name != "xml"
    },
    "xml": Reader(xml.recognise, xml.read),
    "pos": Reader(segmented.recognise_pos, partial(segmented.read, pos=True)),
    "words": Reader(lambda reading: bool(reading.options.task), partial(segmented.read, pos=False)),
    "text": Reader(lambda _: True, plain.read),
}

WRITERS: dict[str, Writer] = {
    "jsonl": native.write,
    "parquet": parquet.write,
    "hf": hf.write,
    "cluener": cluener.write,
    "doccano": partial(doccano.write, key="label"),
    **{f"doccano-{key}": partial(doccano.write, key=key) for key in doccano.KEYS[1:]},
    "label-studio": label_studio.write,
    "brat": brat.write,
    "xml": xml.write,
    "text": plain.write,
    "brackets": brackets.write,
    **dict.fromkeys(("csv", "tsv", "xlsx"), write_sheet),
    "words": partial(segmented.write, pos=False),
    "pos": partial(segmented.write, pos=True),
    "conll": partial(write_columns, scheme=IOB2),
    **{name: partial(write_columns, scheme=scheme) for name, scheme in SCHEME_NAMES.items()},
}

# Other names that `--from` takes, such as those of `--to`.
_READ_AS = {
    **dict.fromkeys(("csv", "tsv", "xlsx"), "sheet"),
    **dict.fromkeys(SCHEME_NAMES, "conll"),
    **dict.fromkeys(("span-json", "smp", "hf"), "json"),
    "arrow": "parquet",
    **{f"doccano-{key}": "doccano" for key in doccano.KEYS[1:]},
}


def input_format(reading: Reading) -> str:
    if reading.options.record and not reading.options.format:
        return "text"
    if not reading.options.format:
        return _recognised(reading)
    name = reading.options.format.lower()
    name = _READ_AS.get(name, name)
    if name not in READERS:
        raise unknown("input format", name, READERS)
    return name


def output_format(path: Path | None, name: str | None = None) -> str:
    """The format named, or else the one that the file's suffix names, or else JSON Lines."""
    if name is None:
        if (suffix := path.suffix.lower()[1:] if path else "") in _UNWRITTEN:
            raise SpanloomError(f"{path}: .{suffix} files cannot be written. {_UNWRITTEN[suffix]}")
        return PAGE if suffix in (PAGE, "htm") else suffix if suffix in WRITERS else "jsonl"
    if name.lower() not in (*WRITERS, PAGE):
        if name.lower() in _UNWRITTEN:
            raise SpanloomError(f"{name} files cannot be written. {_UNWRITTEN[name.lower()]}")
        raise unknown("output format", name, [*WRITERS, PAGE])
    return name.lower()


def _recognised(reading: Reading) -> str:
    if reading.suffix == ".xml":  # whatever else its untagged lines may look like
        return "xml"
    if reading.starts_with(b"#FORMAT="):
        raise reading.error(1, "WebAnno TSV cannot be read. Export the project as CoNLL 2002 instead.")
    name = next(name for name, reader in READERS.items() if reader.recognise(reading))
    # A file that is named as JSON is better refused for its faults than read as prose.
    return "jsonl" if name == "text" and reading.suffix in _JSON_SUFFIXES else name
