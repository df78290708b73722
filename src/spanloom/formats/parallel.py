"""Slot filling's parallel files: a sentence on each line of seq.in, and its tags on that line of seq.out."""

from collections.abc import Iterator
from itertools import zip_longest

from spanloom.errors import SpanloomError, count, quote
from spanloom.formats.intents import with_intents
from spanloom.formats.reading import Reading
from spanloom.formats.tokens import Sentence, tagged_docs
from spanloom.text.doc import Doc
from spanloom.text.schemes import parse_tag

SUFFIXES = (".in", ".out")


def recognise(reading: Reading) -> bool:
    """seq.in alone is plain text."""
    path = reading.path
    if path is None or path.suffix not in SUFFIXES:
        return False
    if path.name == "seq.out":
        return True
    if not all(path.with_suffix(suffix).is_file() for suffix in SUFFIXES):
        return False
    tags = [tag for _, line in reading.partner(".out").head for tag in line.split()]
    return path.stem == "seq" or 2 * sum(map(bool, map(parse_tag, tags))) > len(tags)


def read(reading: Reading) -> Iterator[Doc]:
    path = reading.path
    if path is None or not all(path.with_suffix(suffix).is_file() for suffix in SUFFIXES):
        raise SpanloomError(
            f"{reading.name}: this format is two files. Put seq.in and seq.out in one folder."
        )
    texts, tags = map(reading.partner, SUFFIXES)
    sentences = with_intents(reading, _sentences(texts, tags))
    return tagged_docs(reading, (sentence for sentence in sentences if sentence.tokens), tags)


def _sentences(texts: Reading, tags: Reading) -> Iterator[Sentence]:
    """A sentence at fault is given empty, to keep the intents in step."""
    pairs = zip_longest(texts.lines(), tags.lines(), fillvalue=(0, ""))
    for number, ((_, text), (_, row)) in enumerate(pairs, 1):
        tokens, cells = text.split(), row.split()
        parsed = [tag for cell in cells if (tag := parse_tag(cell))]
        if len(tokens) != len(cells):
            cause = (
                f"{count(len(cells), 'tag')} for the {count(len(tokens), 'token')} of {texts.source(number)}"
            )
            tags.fault(
                "bad row", number, f"{cause}. Give each token one tag, on the line of the same number."
            )
            yield Sentence(number)
        elif len(parsed) != len(cells):
            wrong = quote(next(cell for cell in cells if not parse_tag(cell)))
            tags.fault(
                "bad row", number, f"{wrong} is not a tag. Write the letter O, or a tag such as B-PER."
            )
            yield Sentence(number)
        elif tokens:
            yield Sentence(number, tokens, parsed, [number] * len(tokens))
