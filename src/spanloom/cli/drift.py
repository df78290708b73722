import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import spanloom
from spanloom.cli.options import (
    UNLABELLED,
    Language,
    Lossy,
    Model,
    Page,
    Reads,
    Seed,
    Threads,
    To,
    print_json,
    read_companion,
    reads_files,
)

DRIFTED = 3  # the exit status; 1 and 2 are for mistakes


@reads_files
def drift(
    model: Model,
    new: Annotated[list[Path], Argument(metavar="NEW...", help="Files of text. They need no labels.")],
    reads: Reads,
    reference: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Usual text, in place of the model's profile. Repeatable."),
    ] = None,
    by: Annotated[
        str | None,
        Option(metavar="FIELD", help="Judge each value of a field, or each file. Default: a date."),
    ] = None,
    sample: Annotated[int, Option(metavar="N", help="Draw N texts at random for review, into -o.")] = 0,
    output: Annotated[Path | None, Option("-o", "--output", help="Where the sample goes.")] = None,
    to: To = None,
    lossy: Lossy = False,
    language: Language = "en",
    report: Page = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of a table.")] = False,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Say whether new text differs from what the model learnt from. Exits with 3 if it does."""
    from rich.console import Console

    from spanloom.review.drift.view import alarm_table, drift_summary, group_rows, signal_rows
    from spanloom.views.terminal import literal

    if sample and (not output or str(output) == "-"):
        raise spanloom.SpanloomError("--sample needs a file to go to. Name one with -o.")
    usual = (doc for path in reference or () for doc in read_companion(path, new[0], reads | UNLABELLED))
    result = spanloom.drift(
        spanloom.load(model, threads),
        spanloom.stream(new, **reads | UNLABELLED),
        reference=usual if reference else None,
        by=by,
        sample=sample,
        output=output,
        seed=seed,
        to=to,
        lossy=lossy,
        language=language,
        report=report,
    )
    if as_json:
        print_json(result.to_dict())
    else:
        tables = [signal_rows(result), *([group_rows(result)] if result.groups else [])]
        Console().print(*(alarm_table(*table) for table in tables), literal(drift_summary(result), "bold"))
    if sample:
        print(f"Wrote {output}. Correct it, then run: spanloom evaluate {model} {output}", file=sys.stderr)
    raise Exit(DRIFTED if result.drifted else 0)
