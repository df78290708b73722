"""A sentence's tokens beside its tags: in two files, in two cells of a row, or on alternate lines."""

import ast
import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import takewhile, zip_longest
from pathlib import Path

from spanloom.errors import SpanloomError, count, quote
from spanloom.formats.columns.intents import with_intents
from spanloom.formats.options import ReadOptions
from spanloom.formats.reading import Line, Reading
from spanloom.formats.tokens import Sentence, cached_tag, tagged_docs, with_tag_names
from spanloom.guard import glancing
from spanloom.text.doc import Doc

# The names of two files differ in one word, as train.words.txt and train.tags.txt do.
_TOKEN_NAMES = "in words word tokens sentences sents text texts source src input data x".split()  # noqa: SIM905
_TAG_NAMES = "out tags tag labels label slots target tgt trg output bio ner y".split()  # noqa: SIM905
_PADDLE = "\x02"  # what PaddleNLP puts between tokens and between tags

Row = tuple[int, str, str]  # a line's number, the tokens and the tags


def partner(path: Path) -> Path | None:
    """The file of tags for a file of tokens, and the reverse. seq.in alone is plain text."""
    for word in re.finditer("[a-z]+", path.name):
        for name in _TAG_NAMES if word[0] in _TOKEN_NAMES else _TOKEN_NAMES if word[0] in _TAG_NAMES else ():
            other = path.with_name(path.name[: word.start()] + name + path.name[word.end() :])
            if other.is_file() and _is_tag_file(other if name in _TAG_NAMES else path):
                return other
    return None


def recognise_pair(reading: Reading) -> bool:
    return bool(reading.path and (reading.path.name == "seq.out" or partner(reading.path)))


def recognise(reading: Reading) -> bool:
    """Whether most sentences have a run of tags beside them."""
    return not reading.options.names_columns and (_delimiter(reading) is not None or _only_tags(reading))


def read(reading: Reading) -> Iterator[Doc]:
    texts = tags = reading
    if reading.path and (other := partner(reading.path)):
        beside = reading.companion(other)
        texts, tags = (beside, reading) if _is_tag_file(reading.path) else (reading, beside)
        cells = with_tag_names(reading, ((number, f"\t{line}") for number, line in tags.lines()))
        pairs = zip_longest(texts.lines(), cells, fillvalue=(0, ""))
        rows: Iterator[Row] = ((number, text, row) for number, ((_, text), (_, row)) in enumerate(pairs, 1))
        if other.stem != "seq":
            reading.note_layout(f"tokens in {Path(texts.name).name} and tags in {Path(tags.name).name}")
        if other.stem != "seq" and all(len(_items(line)) < 2 for _, line in tags.head):
            remedy = "Put each token and its tag on a row of one file"
            raise tags.error(1, f"there is one tag to a line. {remedy}.")
    elif (delimiter := _delimiter(reading)) is not None:
        rows = _rows(with_tag_names(reading, reading.lines()), delimiter)
        reading.note_layout(f"sentences with their tags {'beside' if delimiter else 'below'} them")
    else:
        raise SpanloomError(
            f"{reading.name}: found no sentences with tags beside them. If this format is two files, put "
            "them in one folder as seq.in and seq.out, or as NAME.words.txt and NAME.tags.txt."
        )
    sentences = (_sentence(texts, tags, *row) for row in rows if row[1].strip() or row[2].strip())
    return tagged_docs(reading, (each for each in with_intents(reading, sentences) if each.tokens), tags)


def _is_tag_file(path: Path) -> bool:
    """A list of the tags that a corpus uses, each on a line of its own, is not one."""
    if path.name == "seq.out":
        return True
    try:
        with glancing():
            lines = [_items(line) for line in Reading(path, ReadOptions()).sample]
    except SpanloomError:
        return False
    tags = [item for items in lines for item in items]
    return _are_tags(tags, share=0.75) and (len(tags) > len(lines) or len(set(tags)) < len(tags))


def _only_tags(reading: Reading) -> bool:
    lines = [_items(line) for line in reading.sample]
    return len(lines) > 1 and all(map(_are_tags, lines)) and any(len(items) > 2 for items in lines)


def _are_tags(items: list[str], share: float = 0.7) -> bool:
    return sum(map(bool, map(cached_tag, items))) > share * len(items)


def _items(cell: str) -> list[str]:
    if _PADDLE in cell:
        return cell.rstrip("\r\n").split(_PADDLE)
    if cell.startswith(("['", '["')):  # a list, as pandas writes one
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return list(map(str, ast.literal_eval(cell)))
    listed = cell.strip().split(",")
    return listed if all(cached_tag(tag) and " " not in tag for tag in listed) else cell.split()


def _delimiter(reading: Reading) -> str | None:
    """What divides the tokens from the tags; empty for a line end, and `None` if nothing does."""
    tabbed = any("\t" in line for _, line in reading.head)
    for delimiter in ("\t",) if tabbed else (",", "|||", " ", ""):
        rows = list(_rows(with_tag_names(reading, reading.head), delimiter))
        runs = [(text, tags) for _, text, cell in rows if len(tags := _items(cell)) > 1 and _are_tags(tags)]
        runs = [(text, items) for text, items in runs if not _are_tags(_items(text)[-1:])]
        fitting = sum(len(_tokens(text, len(items))) == len(items) for text, items in runs)
        if delimiter == " ":  # unlike a column file's rows, sentences have a tag for each token, and vary
            lengths = {len(items) for _, items in runs}
            varied = len(lengths) > 1 or len(rows) == len(reading.head)
            if 2 * fitting > len(rows) and max(lengths) > 2 and varied:
                return delimiter
        elif 2 * len(runs) > len(rows) and (
            fitting or any("O" in items and text[1:] for text, items in runs)
        ):
            return delimiter
    return None


def _rows(lines: Iterable[Line], delimiter: str) -> Iterator[Row]:
    """Of several cells, the tags are the last that holds any, and the tokens the first that fits them."""
    filled = ((number, line.rstrip("\r\n")) for number, line in lines if line.strip())
    for index, (number, line) in enumerate(filled):
        cells = line.split(delimiter) if delimiter else [line, next(filled, (0, ""))[1]]
        if delimiter == ",":
            with suppress(csv.Error):
                cells = next(csv.reader([line]))
        elif delimiter == " ":
            items = line.split()
            first = max(1, len(items) - len(list(takewhile(cached_tag, reversed(items)))))
            cells = [" ".join(items[:first]), " ".join(items[first:])]
        tagged = [column for column, cell in enumerate(cells) if _are_tags(_items(cell))]
        if index == 0 and not tagged and len(cells) > 1 and all(len(_items(cell)) < 3 for cell in cells):
            continue  # a header
        tags = cells.pop(tagged[-1] if tagged else -1) if len(cells) > 1 else ""
        total = len(_items(tags))
        texts = sorted(cells, key=lambda cell: (cell.isdecimal(), len(_tokens(cell, total)) != total))
        yield number, texts[0], tags


def _tokens(text: str, tags: int) -> list[str]:
    """The text's words, or its characters if there is a tag for each of those."""
    words, characters = _items(text), list("".join(text.split()))
    fitting = (each for each in (words, list(text.rstrip("\r\n")), characters) if len(each) == tags)
    return next(fitting, characters if len(words) == 1 and not text.isascii() else words)


def _sentence(texts: Reading, tags: Reading, line: int, text: str, row: str) -> Sentence:
    """A faulty sentence is returned empty, so that later ones still line up with their intents."""
    cells = _items(row.strip())
    tokens, parsed = _tokens(text, len(cells)), [tag for cell in cells if (tag := cached_tag(cell))]
    if len(tokens) != len(cells):
        cause = f"{count(len(cells), 'tag')} for the {count(len(tokens), 'token')} of {texts.source(line)}"
        tags.fault("bad row", line, f"{cause}. Give each token one tag, and remove any title.")
    elif len(parsed) != len(cells):
        wrong = quote(next(cell for cell in cells if not cached_tag(cell)))
        tags.fault("bad row", line, f"{wrong} is not a tag. Write the letter O, or a tag such as B-PER.")
    else:
        spaced = None if tokens == _items(text) else text.rstrip("\r\n")
        return Sentence(line, tokens, parsed, [line] * len(tokens), text=spaced)
    return Sentence(line)
