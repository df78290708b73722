import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import spanloom
from spanloom.cli.options import Language, Lossy, Reads, To, print_json, read_companion, reads_files

_LISTED = 20


@reads_files
def merge(
    data: Annotated[Path, Argument(metavar="DATA", help="The labelled file to bring corrections into.")],
    corrected: Annotated[
        list[Path], Argument(metavar="CORRECTED...", help="Reviewed records, in any format.")
    ],
    output: Annotated[Path, Option("-o", "--output", metavar="OUT", help="A new file. No input is altered.")],
    reads: Reads,
    by: Annotated[
        str,
        Option(metavar="auto|id|text", help="How to find a record. With id, its text may have been edited."),
    ] = "auto",
    to: To = None,
    lossy: Lossy = False,
    language: Language = "en",
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every change.")] = False,
) -> None:
    """Bring reviewed records back into the data, and add the new ones."""
    from spanloom.review.merge import merge_lines
    from spanloom.views.phrases import printable

    if as_json and str(output) == "-":
        raise spanloom.SpanloomError("--json and -o - would share standard output. Name a file with -o.")
    docs, reviewed = (
        spanloom.read(data, **reads),
        [doc for path in corrected for doc in read_companion(path, data, reads)],
    )
    result = spanloom.merge(docs, reviewed, output, by=by, to=to, lossy=lossy, language=language)
    if as_json:
        print_json(result.to_dict())
    else:
        lines = map(printable, merge_lines(result, _LISTED))
        print(*lines, sep="\n", file=sys.stderr if str(output) == "-" else sys.stdout)
