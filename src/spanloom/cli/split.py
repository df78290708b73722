from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import spanloom
from spanloom.cli.options import Language, Lossy, Reads, Seed, reads_files


@reads_files
def split(
    data: Annotated[list[Path], Argument(metavar="DATA...", help="Labelled files, taken together.")],
    output: Annotated[Path, Option("-o", "--output", metavar="FOLDER", help="Where to write the parts.")],
    reads: Reads,
    ratio: Annotated[
        str, Option(metavar="A:B[:C]", help="Shares of train and test, or of train, dev and test.")
    ] = "8:1:1",
    seed: Seed = 0,
    to: Annotated[str, Option(metavar="FORMAT", help="Output format, as for convert.")] = "jsonl",
    lossy: Lossy = False,
    language: Language = "en",
) -> None:
    """Split data into parts that are balanced by label and share no text."""
    from rich.console import Console

    from spanloom.corpus.split import part_names, split_table

    parts = spanloom.split(data, ratio, seed, output, to=to, lossy=lossy, language=language, **reads)
    written = {name: docs for name, docs in zip(part_names(len(parts)), parts, strict=True) if docs}
    Console().print(split_table(written))
    print(f"Wrote {', '.join(str(output / f'{name}.{to.lower()}') for name in written)}.")
