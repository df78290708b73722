"""Writing records in any data format, or as a page to read."""

from collections.abc import Iterable, Sequence
from typing import Any

from spanloom.errors import SpanloomError, unknown
from spanloom.files import PathLike
from spanloom.formats import io
from spanloom.formats.options import OFFSETS
from spanloom.formats.paths import Paths, with_guarded_sources
from spanloom.formats.registry import PAGE
from spanloom.guard import command
from spanloom.text.doc import Doc


@command()
def write(
    docs: Iterable[Doc],
    path: PathLike,
    format: str | None = None,
    *,
    lossy: bool = False,
    offsets: str | None = None,
    wide: Sequence[str] | None = None,
    review_below: float = 0.8,
    require: Sequence[str] = (),
    language: str = "en",
) -> None:
    """Write records to a file, whole or not at all.

    Args:
        docs: The records.
        path: The file, or "-" for standard output.
        format: By default that of the suffix. "html" is a page to read, not a data format.
        lossy: Write even if the format cannot hold a record's text or labelling, which is otherwise an error.
        offsets: Count offsets in "code-points" or "utf-16". By default as the format does.
        wide: For a sheet, the labels that get a column each, with one row for each record.
        review_below: In a wide sheet or a page, mark spans with a lower probability.
        require: Mark the records that lack one of these labels, in a sheet, a page or JSON Lines.
        language: "en" or "zh", for a sheet's headings and reasons. Either reads back with no option.

    Example:
        >>> spanloom.write(spanloom.read("test.jsonl"), "test.xlsx")
    """
    if isinstance(require, str):
        raise TypeError(f"require must be a list of labels, such as [{require!r}]")
    if offsets is not None and offsets not in OFFSETS:
        raise unknown("kind of offsets", offsets, OFFSETS)
    writing = io.writing_to(
        path,
        format,
        lossy=lossy,
        offsets=offsets,
        wide=wide,
        review_below=review_below,
        require=require,
        language=language,
    )
    if writing.format != PAGE:
        io.write_as(docs, writing)
        return
    if wide is not None:
        raise SpanloomError("--wide lays out a sheet, not a page. Leave it out, or write .xlsx or .csv.")

    from spanloom.corpus.convert.page import write_tagged  # imports Jinja

    write_tagged(with_guarded_sources(docs), writing)


@command()
def convert(
    paths: Paths,
    output: PathLike,
    to: str | None = None,
    *,
    lossy: bool = False,
    to_offsets: str | None = None,
    language: str = "en",
    **options: Any,
) -> None:
    """Rewrite files in another format or tag scheme, one record at a time.

    Args:
        paths: The files to read.
        output, to, lossy, to_offsets: The `path`, `format`, `lossy` and `offsets` of `write`.
        language: Of a sheet's headings, as for `write`.
        **options: Reading options, as for `read`.

    Example:
        >>> spanloom.convert("test.jsonl", "test.txt", to="bioes")
    """
    write(
        io.stream_with_headers(paths, **options),
        output,
        to,
        lossy=lossy,
        offsets=to_offsets,
        language=language,
    )
