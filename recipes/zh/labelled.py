"""The labelled records that `zh` starts from. A language model made the two files here, by GUIDELINES.md.

passages.tsv labels passages of the raw text without holding them: a line has a digest, then start-end-label.
written.txt has texts that the model wrote, in the style of claims, reports and chat, marked [name/P].
"""

import hashlib
import re
from pathlib import Path

import spanloom
from spanloom import Doc, Span

LABELS = {"L": "LOC", "O": "ORG", "P": "PER"}

_HERE = Path(__file__).parent
_MARK = re.compile(r"\[([^][]+)/([LOP])]")


def digest(passage: str) -> str:
    return hashlib.sha256(passage.encode()).hexdigest()[:12]


def passage_spans() -> dict[str, list[Span]]:
    """By the passage's digest."""
    lines = (line.split("\t") for line in (_HERE / "passages.tsv").read_text("utf-8").splitlines())
    return {
        key: [
            Span(int(start), int(end), LABELS[label]) for start, end, label in (s.split("-") for s in spans)
        ]
        for key, *spans in lines
    }


def written() -> list[Doc]:
    docs = []
    for line in (_HERE / "written.txt").read_text("utf-8").splitlines():
        marks = [(len(_MARK.sub(r"\1", line[: mark.start()])), mark) for mark in _MARK.finditer(line)]
        spans = [Span(start, start + len(mark[1]), LABELS[mark[2]]) for start, mark in marks]
        docs.append(Doc(_MARK.sub(r"\1", line), spans))
    return docs


def universal_ner(text: Path, corpora: Path) -> list[Doc]:
    """Its train and dev files, and its parallel treebank. People labelled these, by rules of their own."""
    files = [corpora / "uner-zh-gsdsimp" / f"{part}.iob2" for part in ("train", "dev")]
    docs = spanloom.read([*files, *text.glob("uner-zh-pud/*.iob2")], tag_column=3)
    return [Doc(doc.text, [span for span in doc.spans if span.label in LABELS.values()]) for doc in docs]
