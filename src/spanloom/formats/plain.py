"""Plain text, which has no labels. A record is a line, a paragraph or the whole file."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from spanloom.errors import quote
from spanloom.formats.columns.layout import looks_like_tokens
from spanloom.formats.marked.notations import marked_format
from spanloom.formats.marked.slashes import sample_labels
from spanloom.formats.reading import Line, Reading
from spanloom.formats.writing import Writing
from spanloom.text.doc import Doc

# Signs of labels, in a file that no other reader recognised. Most lines must have bare tags.
_BARE_TAGS = re.compile(r"^\S[ \t]\d\d?$|\t([\dBIMESO]{1,2} )+[\dBIMESO]{1,2}$|\x02.{0,50}\t.{0,50}\x02")
_NUMBERED_WORD = re.compile(r"\S{1,30}[ \t]\d\d?")
_LABEL = re.compile(
    r"[/_|](n[rst]|PER|LOC|ORG)([] }]|$)|[/_|:][BI]-[^\W\d]\w*( |$)|_O( |$)|^\S+\s(O|PER|LOC|ORG)$"
    r"|\[(PER|LOC|ORG|[a-z_]+ :) |\w\]/?(PER|LOC|ORG|GPE|MISC|n[rst](?![a-z]))"
    r"|^\d+,\d+ [A-Z][\w#]+(\|\d+,\d+ [\w#]+)*$"  # GENIA
    r"|^\d+\|[ta]\|"  # PubTator
    r"|^[a-z]+/\S+\s+\d+\s+\d+\s.*\*"  # CoNLL-2012
)
_OFFSETS = re.compile(
    r"(?<![\w:./-])(?<!\d )(0|[1-9]\d{0,4})(?:, ?|[ \t])([1-9]\d{0,4})"
    r"""(?=[])\t]|, ?\d+\]|[ ,]+["']?[^\W\d][\w.-]{1,20}(?:[]\s"',;|)]|$))"""
)
_QUOTED_VALUE = re.compile(r"""["']([^"',:]{2,})["'](?!:)""")


def read(reading: Reading) -> Iterator[Doc]:
    guessed = not (reading.options.format or reading.options.record)
    if guessed and looks_like_tokens(reading):
        remedy = "If each is a token and its features, pass --from tokens; if not, --from text"
        reading.note("unread columns", 1, f"read each line as a text. {remedy}")
    if guessed and sample_labels(reading):
        remedy = "For parts of speech, pass --task pos; for entities, --from slashes"
        reading.note("unread labels", 1, f"kept the labels after slashes as text. {remedy}")
    elif guessed and not reading.options.texts_only:
        _refuse_labelling(reading)
    for line, text in records(reading):
        if guessed and (name := marked_format(text)):
            message = f"kept marks of the {name} format as text. If they are labels, pass --from {name}"
            reading.note("stray mark", line, message)
        yield Doc(text, covers=(), source=reading.source(line))


def write(docs: Iterable[Doc], writing: Writing) -> None:
    """A line for each record, or a paragraph if it has line breaks of its own."""
    with writing.open() as file:
        for index, doc in enumerate(docs):
            if doc.spans:
                writing.lose(doc, index, "its spans")
            writing.check_losses(doc, index, ["covers"])
            file.write(doc.text if doc.text.endswith("\n") else doc.text + "\n" * (1 + ("\n" in doc.text)))


def records(reading: Reading) -> Iterator[Line]:
    """A blank line is a record too, so that line N of the output belongs to line N of the input."""
    if reading.options.record == "file":
        yield 1, whole(reading)
    elif reading.options.record == "paragraph":
        for blank, lines in groupby(reading.lines(), lambda line: not line[1].strip()):
            if not blank:
                first, text = _joined(reading, lines)
                yield first, text.rstrip("\r\n")
    else:
        for number, line in reading.lines():
            yield number, line.rstrip("\r\n")


def whole(reading: Reading) -> str:
    return _joined(reading, reading.lines())[1]


def _refuse_labelling(reading: Reading) -> None:
    lines = [(number, line.strip()[-1000:]) for number, line in reading.head if line.strip()]
    marked = [(number, line) for number, line in lines if _holds_label(line)]
    sentences = any(line.isspace() for _, line in reading.head[1:-1])
    bare = [
        (number, line)
        for number, line in lines
        if _BARE_TAGS.search(line) or (sentences and _NUMBERED_WORD.fullmatch(line))
    ]
    if 2 * len(bare) > max(2, len(lines)) or 4 * len(marked) > max(4, len(lines)):
        number, line = max(marked, bare, key=len)[0]
        names = "If the numbers are tags, name them, as in --tag-names O,B-PER,I-PER. " * (
            len(bare) > len(marked)
        )
        raise reading.error(
            number,
            f"lines such as {quote(line)} seem to hold labels, in a layout that cannot be read. {names}"
            "Write a token and a tag such as O or B-PER on each row, or entities as <PER>岑望舒</PER>, or "
            "offsets in a sheet under the headings text, start, end and label. For plain text, pass "
            "--from text.",
        )


def _holds_label(line: str) -> bool:
    """What follows a tab counts if it points into the text, which a log's numbers and JSON do not."""
    cells = line.split("\t")
    lengths = set(map(len, cells))
    offsets = ((int(start), int(end)) for start, end in _OFFSETS.findall(line, len(cells[0])))
    values = _QUOTED_VALUE.findall(cells[-1]) if cells[-1].startswith(("[", "{")) else ()
    return (
        bool(_LABEL.search(line))
        or any(
            start <= end <= len(line) or (end - start in lengths and end > start) for start, end in offsets
        )
        or any(value in cell and value != cell for value in values for cell in cells[:-1])
    )


def _joined(reading: Reading, lines: Iterable[Line]) -> Line:
    first, size, pieces = 0, 0, []
    for number, line in lines:
        first, size = first or number, size + len(line)
        reading.check_size(first, size)
        pieces.append(line)
    return first, "".join(pieces)
