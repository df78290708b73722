"""The values of dates in untidy claims and police reports.

A language model wrote and labelled the files in untidy/, without sight of the code. Only dev.tsv may guide a
change. Each line has a kind of text, the day on which it was written, and the text. A span is marked
⟦text|label⟧, and a date ⟦text|日期|value⟧, with ? where it has no value.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import spanloom
from benchmarks.runs import Folders
from spanloom import Doc, Span

_MARK = re.compile(r"⟦([^|]+)\|([^|⟧]+)(?:\|([^⟧]+))?⟧")


def untidy(part: str) -> Iterator[Doc]:
    for line in (Path(__file__).with_name("untidy") / f"{part}.tsv").read_text("utf-8").splitlines():
        kind, written, marked = line.split("\t")
        spans = []
        for mark in _MARK.finditer(marked):
            start = len(_MARK.sub(r"\1", marked[: mark.start()]))
            spans.append(Span(start, start + len(mark[1]), mark[2], meta={"gold": mark[3]}))
        yield Doc(_MARK.sub(r"\1", marked), spans, {"kind": kind, "written": written})


def dates(_: Folders) -> Iterator[str]:
    """The spans are given, so this measures the values alone."""
    docs = spanloom.normalize(untidy("test"), {"日期": "date"}, "written")
    verdicts = Counter(
        verdict(s.meta, s.meta["gold"]) for doc in docs for s in doc.spans if s.label == "日期"
    )
    yield ", ".join(f"{count} {name}" for name, count in verdicts.most_common())


def verdict(meta: Mapping[str, str], gold: str) -> str:
    given = f"{meta['from']}..{meta['to']}" if "from" in meta else meta.get("value") or meta.get("month")
    if not given:
        return "rightly empty" if gold == "?" else "empty"
    return "right" if given == gold else "wrong"
