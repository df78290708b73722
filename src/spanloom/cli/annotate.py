import json
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from warnings import catch_warnings

from typer import Argument, Option

import spanloom
from spanloom.cli.options import (
    UNLABELLED,
    Block,
    Dictionary,
    Language,
    Lossy,
    Reads,
    RulesFile,
    Seed,
    TaxonomyFile,
    To,
    listed,
    read_companion,
    reads_files,
    word_lists,
)
from spanloom.errors import SpanloomError, count

if TYPE_CHECKING:
    from spanloom.corpus.annotate.llm.tally import Tally

_LINE_EVERY = 30  # seconds, where there is no terminal to show a bar


@reads_files
def annotate(
    raw: Annotated[list[Path], Argument(metavar="RAW...", help="Files of text. Any labels are replaced.")],
    reads: Reads,
    output: Annotated[Path | None, Option("-o", "--output", help="Default: standard output.")] = None,
    dictionary: Dictionary = None,
    rules: RulesFile = None,
    block: Block = None,
    common: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Ordinary words, whose matches are only candidates.")
    ] = None,
    trust: Annotated[
        list[str] | None, Option(metavar="LABEL,...", help="Lists whose short entries are safe too.")
    ] = None,
    taxonomy: TaxonomyFile = None,
    llm: Annotated[
        str | None,
        Option(metavar="URL", help="Ask a language model here instead. Any key is SPANLOOM_LLM_API_KEY."),
    ] = None,
    llm_model: Annotated[str | None, Option(metavar="NAME", help="The server's name for its model.")] = None,
    labels: Annotated[
        str | None, Option(metavar="LABEL,...|FILE", help="The labels to ask for. A file can describe each.")
    ] = None,
    examples: Annotated[
        Path | None, Option(metavar="FILE", help="Labelled records to show the model.")
    ] = None,
    llm_concurrency: Annotated[int, Option(metavar="N", help="Requests under way at once.")] = 4,
    llm_window: Annotated[int, Option(metavar="N", help="Characters to label in one request.")] = 500,
    llm_options: Annotated[
        str | None, Option(metavar="JSON", help='Further fields of each request, as {"max_tokens": 2000}.')
    ] = None,
    llm_retry: Annotated[
        bool, Option("--llm-retry", help="Ask again where the cached reply left a text unlabelled.")
    ] = False,
    sample: Annotated[
        int | None, Option(metavar="N", help="Write only N records, balanced by label, to be corrected.")
    ] = None,
    seed: Seed = 0,
    to: To = None,
    lossy: Lossy = False,
    language: Language = "en",
) -> None:
    """Label raw text with word lists and rules, or with a language model, for train to learn from."""
    tallies: list[Tally] = []
    totals: Counter[str] = Counter()

    def counted(docs: Iterable[spanloom.Doc]) -> Iterator[spanloom.Doc]:
        for doc in docs:
            totals.update(record=1, span=len(doc.spans), candidate=len(doc.candidates))
            yield doc

    texts = spanloom.stream(raw, **reads | UNLABELLED)
    with _progress(sample or _size(raw, reads), tallies) if llm else nullcontext() as progress:
        docs = spanloom.annotate(
            texts,
            word_lists("--dictionary", dictionary),
            rules=rules,
            block=word_lists("--block", block),
            common=common,
            trust=listed(",".join(trust or ())),
            taxonomy=taxonomy,
            sample=sample,
            seed=seed,
            encoding=reads["encoding"],
            llm=llm,
            llm_model=llm_model,
            labels=labels,
            examples=examples and read_companion(examples, raw[0], reads | {"format": None, "record": None}),
            llm_concurrency=llm_concurrency,
            llm_window=llm_window,
            llm_options=_parsed(llm_options),
            llm_retry=llm_retry,
            progress=progress,
        )
        if llm:
            _write_draft(counted(docs), output or "-", to, lossy, language)
        else:
            spanloom.write(counted(docs), output or "-", to, lossy=lossy, language=language)
    records, spans, candidates = (count(totals[noun], noun) for noun in ("record", "span", "candidate"))
    advice = f". Correct a copy, then run: spanloom score CORRECTED {output or 'SAMPLE'}"
    print(f"Wrote {records} with {spans}{advice if sample else f' and {candidates}.'}", file=sys.stderr)
    for tally in tallies:
        print(f"Used {tally}.", file=sys.stderr)


def _parsed(options: str | None) -> Any:
    try:
        return json.loads(options or "{}")
    except ValueError as error:
        raise SpanloomError(
            f"""--llm-options takes JSON, as in '{{"max_tokens": 2000}}': {error}."""
        ) from None


def _size(raw: list[Path], reads: Reads) -> int | None:
    """How many records there are, unless they can be read only once. A bad one then costs no tokens."""
    if not all(path.is_file() or path.is_dir() for path in raw):
        return None
    with catch_warnings(action="ignore"):
        return sum(1 for _ in spanloom.stream(raw, **reads | UNLABELLED))


def _write_draft(
    docs: Iterable[spanloom.Doc], output: Path | str, to: str | None, lossy: bool, language: str
) -> None:
    """A sheet gets a column for each label. In a format without `covers`, only a gap counts as a loss."""
    from spanloom.formats.sheets.cells import FORMATS as SHEETS
    from spanloom.review.output import ReviewOutput

    if (review := ReviewOutput.checked(output, to, lossy, language=language)).format in SHEETS:
        review.write(list(docs))
        return
    if review.format != "jsonl":
        docs = (replace(doc, covers=None) if doc.covers else doc for doc in docs)
    spanloom.write(docs, output, to, lossy=lossy)


@contextmanager
def _progress(total: int | None, last: "list[Tally]") -> "Iterator[Callable[[Tally], None]]":
    """A bar on a terminal, and otherwise a line now and then. `last` is left with the final counts."""
    from rich import progress as bars
    from rich.console import Console

    console, printed = Console(stderr=True), time.monotonic()
    columns = bars.BarColumn(20), bars.MofNCompleteColumn(), bars.TimeRemainingColumn(), "{task.description}"
    hidden = not console.is_terminal
    with bars.Progress(
        *columns, console=console, transient=True, disable=hidden, redirect_stdout=False
    ) as bar:
        task = bar.add_task("waiting for the first reply", total=total)

        def show(tally: "Tally") -> None:
            nonlocal printed
            last[:] = [tally]
            tokens = f"{tally.prompt_tokens + tally.reply_tokens:,} tokens"
            bar.update(task, completed=tally.records, description=tokens)
            if hidden and time.monotonic() > printed + _LINE_EVERY:
                printed = time.monotonic()
                print(
                    f"{tally.records:,}{f' of {total:,}' if total else ''} records; {tally}", file=sys.stderr
                )

        yield show
