"""Everything that is wrong with a corpus, in one pass."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from spanloom.corpus.check import faults
from spanloom.corpus.check.consistency import inconsistencies
from spanloom.corpus.check.parts import ILL_FORMED, MIXED_SCHEMES, Corpus, read_corpus
from spanloom.corpus.check.repairs import ON_READING, repair
from spanloom.corpus.check.summary import Summary, summarise
from spanloom.errors import SpanloomError, count, unknown
from spanloom.files import PathLike
from spanloom.formats.inputs import Data
from spanloom.formats.io import write
from spanloom.formats.options import ReadOptions
from spanloom.formats.reading import STANDARD_STREAM, Reading
from spanloom.formats.registry import WRITERS, input_format, output_format
from spanloom.formats.spans import IMPOSSIBLE
from spanloom.guard import command
from spanloom.metrics import checks
from spanloom.metrics.checks import Problem
from spanloom.text.doc import Doc, has_matches

# Errors are wrong under any labelling guidelines. A kind that is in neither list counts as an error.
ERRORS = (
    *("unreadable file", "no labels", "bad record", "bad row", "unmatched tag", "uncalculated formula"),
    *(IMPOSSIBLE, "missing value", MIXED_SCHEMES, ILL_FORMED, "padded span", "label spelling"),
    *("conflicting duplicate", "leaked text"),
)
NOTES = (
    *("inconsistent label", "inconsistent boundary", "unlabelled mention", "stray label", "rare label"),
    *("duplicate", "crossing span", "doubly labelled span", "nested span", "repeated span"),
    *("ambiguous value", "number-cutting value", "blank text", "unlabelled record"),
    *("unread annotation", "several annotations", "annotators differ", "refused record"),
    *("stray mark", "unopened record"),
)


@dataclass(frozen=True)
class CheckReport:
    """What `check` returns.

    After a fix, `errors`, `notes` and `parts` describe what was written, but cite the input's lines.

    Example:
        >>> report = spanloom.check("train.jsonl", fix="fixed.jsonl")
        >>> len(report.repairs), report.parts["train"].labels
    """

    errors: tuple[Problem, ...]
    notes: tuple[Problem, ...]
    repairs: tuple[Problem, ...]
    parts: Mapping[str, Summary]  # of train, dev and test, those that were given

    @property
    def ok(self) -> bool:
        return not self.errors

    def to_dict(self) -> dict[str, Any]:
        lists = {"errors": self.errors, "notes": self.notes, "repairs": self.repairs}
        return {
            "ok": self.ok,
            **{name: [problem.to_dict() for problem in problems] for name, problems in lists.items()},
            "parts": {name: asdict(summary) for name, summary in self.parts.items()},
        }

    def __repr__(self) -> str:
        found = (self.errors, "error"), (self.notes, "note"), (self.repairs, "repair")
        return f"<CheckReport: {', '.join(count(len(problems), noun) for problems, noun in found)}>"


@command()
def check(
    *data: Data,
    ignore: Iterable[str] = (),
    fix: PathLike | None = None,
    to: str | None = None,
    language: str = "en",
    **options: Any,
) -> CheckReport:
    """Find the faults of labelled data.

    Args:
        *data: Files or lists of `Doc`s: one body of data, or its train, dev and test parts.
        ignore: Kinds of problem to leave out, such as "leaked text".
        fix: A file to write, with the safe repairs made.
        to: That file's format. By default that of its suffix, or the input's if their suffixes are the same.
        language: Of a sheet's headings, as for `write`.
        **options: Reading options, as for `read`.

    Example:
        >>> spanloom.check("train.jsonl", "test.jsonl").ok
    """
    if not data:
        raise TypeError("check needs data: paths, or lists of Docs")
    chosen = ReadOptions.of(options)
    corpus = read_corpus(data, chosen)
    kinds = list(dict.fromkeys([*ERRORS, *NOTES, *(problem.kind for problem in corpus.problems)]))
    ignored = {_kind_named(name, kinds) for name in ([ignore] if isinstance(ignore, str) else ignore)}
    repairs = [] if fix is None else _fix(corpus, Path(fix), to, language, chosen.skip_invalid)

    found = (
        problem for problem in (*corpus.problems, *_problems(corpus.parts)) if problem.kind not in ignored
    )
    problems = sorted(found, key=lambda problem: kinds.index(problem.kind))
    notes = {*NOTES, IMPOSSIBLE} if chosen.skip_invalid else NOTES
    return CheckReport(
        errors=tuple(problem for problem in problems if problem.kind not in notes),
        notes=tuple(problem for problem in problems if problem.kind in notes),
        repairs=tuple(repairs),
        parts=summarise(corpus.parts),
    )


def _problems(parts: Mapping[str, Sequence[Doc]]) -> Iterator[Problem]:
    docs = [doc for part in parts.values() for doc in part]
    yield from checks.label_spellings(docs)
    if train := parts.get("train"):
        yield from faults.rare_labels(train, docs[len(train) :])
    for part in parts.values():
        yield from checks.duplicates(part)
    yield from checks.leakage(parts)
    for doc in docs:
        yield from faults.record_faults(doc)
        yield from faults.overlaps(doc)
    unlabelled = [checks.source_of(doc) for doc in docs if not doc.labelled]
    if 0 < len(unlabelled) < len(docs) and not has_matches(docs):
        message = 'training leaves it out. To say that a text has no entities, give it "spans": [].'
        yield from (Problem("unlabelled record", source, message) for source in unlabelled)
    yield from inconsistencies(docs)


def _fix(corpus: Corpus, output: Path, to: str | None, language: str, skip_invalid: bool) -> list[Problem]:
    """Write the repaired records, and leave in `corpus` what was written."""
    if str(output) == STANDARD_STREAM:
        raise SpanloomError("--fix lists its repairs on standard output. Give -o a file.")
    if len(corpus.parts) > 1:
        raise SpanloomError(
            f"--fix writes one file, which would mix {' and '.join(corpus.parts)} data. Fix one at a time."
        )
    done = ON_READING | ({IMPOSSIBLE: "Dropped."} if skip_invalid else {})
    left = [problem for problem in corpus.problems if problem.kind not in done]
    if unsafe := next((problem for problem in left if problem.kind not in NOTES), None):
        raise SpanloomError(
            f"{unsafe.source}: {unsafe.message} No repair of this is safe, so nothing was written. "
            "Without --fix, check lists every fault."
        )
    repairs = [
        replace(problem, message=f"{_cause(problem)} {done[problem.kind]}")
        for problem in corpus.problems
        if problem.kind in done
    ]
    ((role, docs),) = corpus.parts.items()
    corpus.problems = left
    corpus.parts[role], more = repair(docs)
    write(corpus.parts[role], output, to or _own_format(corpus.readings, output), language=language)
    return repairs + more


def _cause(problem: Problem) -> str:
    """The message without its advice, which a repair has made needless."""
    advice = r"(Otherwise c|C)orrect (it|the tags), or .*|Copy it from the text\.|If all are meant, .*"
    return re.sub(rf"(?<=\.) ({advice})$", "", problem.message)


def _own_format(readings: Sequence[Reading], output: Path) -> str | None:
    """A file named like its input, as `fixed.txt` is like `train.txt`, is written in the input's format."""
    if not readings or not (path := readings[0].path) or path.suffix.lower() != output.suffix.lower():
        return None
    name = readings[0].scheme.name.lower() if readings[0].scheme else input_format(readings[0])
    return name if name in WRITERS else output_format(output)


def _kind_named(name: str, kinds: Sequence[str]) -> str:
    """A kind may be typed with hyphens for its spaces, and in the plural, as the report's headings are."""

    def plain(kind: str) -> str:
        return re.sub("[-_ ]", "", kind.lower()).removesuffix("s")

    for kind in kinds:
        if plain(kind) == plain(name):
            return kind
    raise unknown("kind of problem", name, kinds)
