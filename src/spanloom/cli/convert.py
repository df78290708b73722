from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import spanloom
from spanloom.cli.options import Language, Lossy, Reads, To, ToOffsets, reads_files


@reads_files
def convert(
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="Files, folders or globs; - for standard input.")
    ],
    reads: Reads,
    output: Annotated[
        Path, Option("-o", "--output", help="File or brat folder; - for standard output.")
    ] = Path("-"),
    to: To = None,
    lossy: Lossy = False,
    language: Language = "en",
    to_offsets: ToOffsets = None,
) -> None:
    """Rewrite data in another format or tag scheme."""
    spanloom.convert(inputs, output, to, lossy=lossy, language=language, to_offsets=to_offsets, **reads)
