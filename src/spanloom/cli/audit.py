import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import spanloom
from spanloom.cli.options import Language, Lossy, Page, Reads, Seed, To, pairs, reads_files
from spanloom.cli.training_options import Settings
from spanloom.errors import count


@reads_files
def audit(
    data: Annotated[list[Path], Argument(metavar="DATA...", help="Labelled files.")],
    output: Annotated[
        Path, Option("-o", "--output", metavar="SUSPECTS", help="The records, most suspect first.")
    ],
    reads: Reads,
    top: Annotated[int | None, Option(metavar="N", help="Write only the N most suspect.")] = None,
    model: Annotated[
        Path | None,
        Option("--model", metavar="MODEL", help="Judge by this model, which must not have seen DATA."),
    ] = None,
    folds: Annotated[int, Option(metavar="N", help="How many models to train.")] = 5,
    preset: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE.toml",
            help="The models to train. Default: as for train, but bilstm-crf on much data.",
        ),
    ] = None,
    settings: Settings = None,
    seed: Seed = 0,
    to: To = None,
    lossy: Lossy = False,
    language: Language = "en",
    report: Page = None,
) -> None:
    """Find the records whose labels are likeliest to be wrong."""
    from spanloom.review.audit.view import audit_summary

    result = spanloom.audit(
        spanloom.read(data, **reads),
        output,
        model=model,
        top=top,
        folds=folds,
        preset=preset,
        settings=pairs("--set", settings, "KEY=VALUE"),
        seed=seed,
        to=to,
        lossy=lossy,
        language=language,
        report=report,
        progress=lambda line: print(line, file=sys.stderr),
    )
    wrote = f"Wrote {count(len(result.suspects), 'record')} to {output}. Correct them, then run merge."
    print(audit_summary(result), wrote, sep="\n", file=sys.stderr if str(output) == "-" else sys.stdout)
