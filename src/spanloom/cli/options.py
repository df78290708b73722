"""Options that several commands share."""

import inspect
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from warnings import catch_warnings

from typer import Argument, Option

from spanloom.errors import SpanloomError
from spanloom.formats.io import stream
from spanloom.formats.registry import PAGE, READERS, WRITERS
from spanloom.formats.writing import Writing
from spanloom.text.doc import OURS, Doc

if TYPE_CHECKING:
    from spanloom.tagging.tagger import Tagger

Reads = dict[str, Any]
# Where labels would only be replaced, a sheet's columns are all kept as they are.
UNLABELLED: Reads = {"label_columns": ()}

Model = Annotated[Path, Argument(metavar="MODEL", help="A model folder, zh, or hf:OWNER/NAME.")]
TaggingDevice = Annotated[str, Option(metavar="NAME", help="Where to tag: cpu, cuda or cuda:N.")]
Page = Annotated[Path | None, Option(metavar="FILE.html", help="Also write a page to read.")]
To = Annotated[
    str | None,
    Option(metavar="FORMAT", help=f"Output format, if not its suffix's: {', '.join(WRITERS)}, {PAGE}."),
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="For input that is not in UTF-8, UTF-16 or GB18030.")
]
Lossy = Annotated[bool, Option("--lossy", help="Write even what the output format cannot hold in full.")]
Language = Annotated[
    str, Option(metavar="en|zh", help="The language of a sheet's headings and reasons. Either reads back.")
]
ToOffsets = Annotated[
    str | None,
    Option(metavar="UNIT", help="Count output offsets in code-points or utf-16 (the default for doccano)."),
]
Threads = Annotated[int | None, Option(metavar="N", help="Cores to tag with. Default: all, up to 8.")]
MinScore = Annotated[float, Option(metavar="P", help="Leave out spans whose probability is under P.")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same result.")]
Dictionary = Annotated[
    list[str] | None, Option(metavar="LABEL=FILE", help="A word list for a label, a word a line. Repeatable.")
]
Block = Annotated[
    list[str] | None,
    Option(metavar="LABEL=FILE", help="Strings that are never a span of a label. Repeatable."),
]
RulesFile = Annotated[Path | None, Option(metavar="FILE.toml", help="Word lists and regular expressions.")]
TaxonomyFile = Annotated[Path | None, Option(metavar="FILE.toml", help="Each domain, and its labels.")]
GivenSpans = Annotated[
    bool, Option("--given-spans", help="Keep the input's spans, and let a two-stage model type them.")
]


def _reading_options(
    format: Annotated[
        str | None,
        Option("--from", metavar="FORMAT", help=f"Input format, if not recognised: {', '.join(READERS)}."),
    ] = None,
    encoding: Encoding = None,
    rename: Annotated[list[str] | None, Option(metavar="OLD=NEW", help="Rename a label. Repeatable.")] = None,
    covers: Annotated[
        str | None, Option(metavar="LABEL,...", help="The only labels that the data marks in full.")
    ] = None,
    task: Annotated[
        str | None, Option(metavar="NAME", help="Make each word a span: words, or pos for parts of speech.")
    ] = None,
    skip_invalid: Annotated[
        bool, Option("--skip-invalid", help="Drop and list impossible spans instead of stopping.")
    ] = False,
    offsets: Annotated[
        str | None, Option(metavar="UNIT", help="Input offsets count code-points or utf-16 units.")
    ] = None,
    inclusive_ends: Annotated[
        bool, Option("--inclusive-ends", help="An input span's end is its last character.")
    ] = False,
    default_label: Annotated[
        str | None, Option(metavar="LABEL", help="The label of an input span that has none.")
    ] = None,
    scheme: Annotated[
        str | None, Option(metavar="NAME", help="Hold tags to a scheme: iob1, iob2, bioes, bmes or bilou.")
    ] = None,
    strict: Annotated[
        bool, Option("--strict", help="Stop at ill-formed tags instead of repairing them.")
    ] = False,
    token_column: Annotated[int | None, Option(metavar="N", help="The column of tokens, from 1.")] = None,
    tag_column: Annotated[
        int | None, Option(metavar="N", help="The column of tags, if not the last.")
    ] = None,
    join: Annotated[str | None, Option(metavar="TEXT", help="What goes between tokens: ' ' or ''.")] = None,
    position_suffix: Annotated[
        bool, Option("--position-suffix", help="Tokens end in their position within a word: drop it.")
    ] = False,
    records_key: Annotated[
        str | None, Option(metavar="KEY", help="The key under which a JSON object lists the records.")
    ] = None,
    labels_key: Annotated[
        str | None, Option(metavar="KEY", help="The key under which a record has its spans or tags.")
    ] = None,
    span_keys: Annotated[
        str | None, Option(metavar="PART=KEY,...", help="The keys of a span's start, end, label and text.")
    ] = None,
    exclusive_ends: Annotated[
        bool, Option("--exclusive-ends", help="A JSON span's end is just past its last character.")
    ] = False,
    offsets_from: Annotated[
        int | None, Option(metavar="N", help="Whether a JSON span's offsets count from 0 or 1.")
    ] = None,
    tag_names: Annotated[
        str | None, Option(metavar="TAG,...", help="The tags that the numbers 0, 1, 2... stand for.")
    ] = None,
    text_column: Annotated[str | None, Option(metavar="NAME", help="The column or key of the texts.")] = None,
    label_columns: Annotated[
        str | None, Option(metavar="NAME,...", help="The columns or keys that hold a label's values.")
    ] = None,
    keep_columns: Annotated[
        bool, Option("--keep-columns", help="Do not guess which of a sheet's own columns hold labels.")
    ] = False,
    sheet: Annotated[str | None, Option(metavar="NAME", help="Which sheet of a workbook to read.")] = None,
    record: Annotated[
        str | None, Option(metavar="UNIT", help="Read plain text by line (the default), paragraph or file.")
    ] = None,
) -> None:
    """Its signature is the list of reading options."""


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options, which reach it together as its argument `reads`."""
    shared = inspect.signature(_reading_options).parameters
    own = [value for name, value in inspect.signature(command).parameters.items() if name != "reads"]

    @wraps(command)
    def wrapper(**arguments: Any) -> None:
        reads = {name: arguments.pop(name) for name in shared}
        reads["rename"] = pairs("--rename", reads["rename"], "OLD=NEW")
        if joined := [new for new in reads["rename"].values() if re.search("[,，、].*=", new)]:
            raise SpanloomError(f"--rename would name a label {joined[0]!r}. Repeat it for each OLD=NEW.")
        reads["span_keys"] = pairs("--span-keys", listed(reads["span_keys"] or ""), "PART=KEY")
        for name in ("covers", "label_columns", "tag_names"):
            reads[name] = None if reads[name] is None else listed(reads[name])
        command(**arguments, reads=reads)

    parameters = [value.replace(kind=value.KEYWORD_ONLY) for value in (*own, *shared.values())]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {value.name: value.annotation for value in parameters}
    return wrapper


def text_only(reads: Reads) -> Reads:
    """For raw text that comes beside labelled data, whose format it need not share."""
    return {name: reads[name] for name in ("encoding", "record", "text_column", "sheet")} | UNLABELLED


def read_companion(path: Path, main: Path, reads: Reads) -> Iterator[Doc]:
    """Read a file that comes with `main`, such as corrections or reference text.

    It shares all of the reading options only if it has the same suffix. A file that spanloom wrote for
    review needs none of them.
    """
    with suppress(SpanloomError, StopIteration), catch_warnings(action="ignore"):
        if path.is_file() and any(str(key).startswith(OURS) for key in next(stream(path)).meta):
            reads = {"skip_invalid": reads["skip_invalid"]}
    alike, shared = (
        path.suffix.lower() == main.suffix.lower(),
        ("text_column", "sheet", "label_columns", "skip_invalid"),
    )
    return stream(path, **{name: value for name, value in reads.items() if alike or name in shared})


def print_json(value: object) -> None:
    with Writing(None, "json").open() as output:
        print(json.dumps(value, ensure_ascii=False, indent=2), file=output)


Normalize = Annotated[
    list[str] | None,
    Option(
        metavar="LABEL=KIND", help="Add the value of a label's spans, as money, date or time. Repeatable."
    ),
]
KINDS = "LABEL=money, LABEL=date or LABEL=time"


def pairs(option: str, values: Iterable[str] | None, shape: str) -> dict[str, str]:
    parsed: dict[str, str] = {}
    for key, given in (_pair(option, value, shape) for value in values or ()):
        if parsed.setdefault(key, given) != given:
            raise SpanloomError(f"{option} gives {key} two values, {parsed[key]!r} and {given!r}. Keep one.")
    return parsed


def word_lists(option: str, values: Iterable[str] | None) -> dict[str, list[Path]]:
    lists: dict[str, list[Path]] = {}
    for label, file in (_pair(option, value, "LABEL=FILE") for value in values or ()):
        lists.setdefault(label, []).append(Path(file).expanduser())  # a shell leaves ~ alone after =
    return lists


def with_rule_options(
    tagger: "Tagger", rules: Path | None, dictionary: list[str] | None, block: list[str] | None, reads: Reads
) -> "Tagger":
    lists = word_lists("--dictionary", dictionary), word_lists("--block", block)
    return tagger.with_rules(rules, *lists, encoding=reads["encoding"])


def _pair(option: str, value: str, shape: str) -> tuple[str, str]:
    key, _, given = (part.strip() for part in value.replace("＝", "=").partition("="))
    if not key or not given:
        raise SpanloomError(f"{option} takes {shape}, not {value!r}.")
    return key, given


def listed(value: str) -> list[str]:
    """Items separated by commas, as a Chinese keyboard types them too."""
    return [item.strip() for item in re.split("[,，、]", value) if item.strip()]
