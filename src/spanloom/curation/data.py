"""The data that a command is given, which may be files, strings or `Doc`s."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from spanloom.errors import SpanloomError, quote
from spanloom.files import PathLike
from spanloom.formats.io import input_files, stream
from spanloom.formats.options import ReadOptions
from spanloom.text.doc import Doc

Data = PathLike | Iterable[PathLike] | Iterable[Doc]


def paths_or_docs(data: Data) -> tuple[list[PathLike], list[Doc]]:
    """One of the two lists is empty."""
    items = [data] if isinstance(data, str | os.PathLike | Doc) else list(data)
    paths: list[PathLike] = [item for item in items if isinstance(item, str | os.PathLike)]
    docs = [item for item in items if isinstance(item, Doc)]
    if len(items) not in (len(paths), len(docs)):
        raise TypeError(f"the data must be paths or Docs, not {quote(items)}")
    return paths, docs


def docs_of(data: Data, options: Mapping[str, Any]) -> Iterable[Doc]:
    """Files are streamed."""
    paths, docs = paths_or_docs(data)
    refuse_options_without_files(ReadOptions.of(options), paths)
    return stream(paths, **options) if paths else docs


def as_docs(texts: Iterable[str | Doc]) -> Iterator[Doc]:
    if isinstance(texts, str | bytes | os.PathLike | Doc | Mapping):
        raise TypeError("expected several texts, such as a list. For a file's, use spanloom.stream.")
    return (text if isinstance(text, Doc) else Doc(text) for text in texts)


def refuse_options_without_files(options: ReadOptions, files: Iterable[PathLike]) -> None:
    if options != ReadOptions() and not any(files):
        raise TypeError("reading options apply to files, not to Docs. Pass them to spanloom.read.")


def refuse_overwriting(output: Path, docs: Iterable[Doc], files: Iterable[PathLike]) -> None:
    """An input is a file that was named or that a record came from, under any name or link."""
    if not output.exists():
        return
    named = map(Path, dict.fromkeys([*files, *(doc.source.file for doc in docs if doc.source)]))
    for path in filter(Path.is_file, named):
        # A file that adds nothing to an input is read with it, as seq.out is with seq.in.
        partner = output.is_file() and len(input_files([path, output])) == 1
        if partner or output.samefile(path) or output.resolve() in path.resolve().parents:
            raise SpanloomError(f"writing {output} would overwrite the input {path}. Choose another -o.")
