import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import spanloom
from spanloom.cli.options import Language, Reads, To, listed, reads_files


@reads_files
def check(
    data: Annotated[
        list[Path], Argument(metavar="DATA...", help="Labelled files: one set, or train, dev and test.")
    ],
    reads: Reads,
    everything: Annotated[bool, Option("--all", help="List every problem, not a few of each kind.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print every problem and count as JSON.")] = False,
    ignore: Annotated[
        list[str] | None,
        Option(metavar="KIND,...", help="Kinds of problem to leave out, such as leaked-text."),
    ] = None,
    fix: Annotated[bool, Option("--fix", help="Make the safe repairs, and list each. Needs -o.")] = False,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Where --fix writes the repaired data.")
    ] = None,
    to: To = None,
    language: Language = "en",
) -> None:
    """List what is wrong with labelled data. Errors give exit status 1; notes do not."""
    if fix and not output:
        raise spanloom.SpanloomError("--fix never changes its input. Name a new file with -o.")
    if (output or to) and not fix:
        raise spanloom.SpanloomError("-o and --to are for --fix. To save the report, add > FILE.")
    ignored = [kind for kinds in ignore or () for kind in listed(kinds)]
    report = spanloom.check(*data, ignore=ignored, fix=output, to=to, language=language, **reads)
    if as_json:
        print(json.dumps(report.to_dict(), indent=2, ensure_ascii=sys.stdout.encoding.lower() != "utf-8"))
    else:
        from rich.console import Console

        from spanloom.corpus.check.view import show_check

        show_check(Console(), report, everything)
        if output:
            print(f"Wrote {output}.")
    raise Exit(0 if report.ok else 1)
