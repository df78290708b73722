"""Splitting records into parts that are alike in their labels and share no text."""

import random
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Any

from rich.table import Table

from spanloom.errors import SpanloomError, count, quote, some, warn
from spanloom.files import PathLike, replacing_file, replacing_folder
from spanloom.formats.inputs import Data, paths_or_docs, refuse_options_without_files
from spanloom.formats.io import read, write
from spanloom.formats.options import ReadOptions
from spanloom.formats.paths import input_files
from spanloom.formats.reading import STANDARD_STREAM
from spanloom.formats.registry import output_format
from spanloom.guard import command
from spanloom.metrics.checks import FEW_EXAMPLES, label_counts, text_key
from spanloom.text.doc import Doc
from spanloom.views.terminal import count_table

MAX_PARTS = 100

Ratio = str | Sequence[float]
Tally = Counter[Hashable]  # of a group's labels and classes


@command()
def split(
    data: Data,
    ratio: Ratio = "8:1:1",
    seed: int = 0,
    output: PathLike | None = None,
    *,
    to: str | None = None,
    lossy: bool = False,
    language: str = "en",
    **options: Any,
) -> tuple[list[Doc], ...]:
    """Split records into parts with similar labels. Copies of a text stay in one part.

    Returns one list for each number of the ratio, each in the input's order.

    Args:
        data: Files or `Doc`s.
        ratio: The parts' shares, such as "8:1:1" or [0.8, 0.2].
        seed: The same seed gives the same split.
        output: A folder to write the parts in, as train, dev and test files: all of them, or none.
        to, lossy: The output's format, and whether it may lose what that cannot hold, as for `write`.
        language: Of a sheet's headings, as for `write`.
        **options: Reading options, as for `read`.

    Example:
        >>> train, dev, test = spanloom.split("train.jsonl", "7:1:2")
    """
    shares, format = _shares(ratio), output_format(None, to)
    paths, docs = paths_or_docs(data)
    files = input_files(paths) if paths else []
    refuse_options_without_files(ReadOptions.of(options), files)
    docs = read(files, **options) if files else docs

    groups: dict[str, list[int]] = defaultdict(list)
    for index, doc in enumerate(docs):
        groups[text_key(doc.text)].append(index)
    wanted = {name: share for name, share in zip(part_names(len(shares)), shares, strict=True) if share}
    if len(groups) < len(wanted):
        raise SpanloomError(
            f"the data has {count(len(groups), 'different text')}, too few for {len(wanted)} parts."
        )
    assigned = _stratify(docs, list(groups.values()), wanted, seed)
    parts = {name: [docs[index] for index in sorted(indices)] for name, indices in assigned.items()}
    if output is not None:
        _write(parts, Path(output), format, lossy, language)
    labels = label_counts(docs).keys()
    for name, part in parts.items():
        if missing := sorted(labels - label_counts(part).keys()):
            warn(f"{name} has no span of {some(missing)}: there are too few texts to go round.")
    return tuple(parts.get(name, []) for name in part_names(len(shares)))


def split_table(parts: Mapping[str, Sequence[Doc]]) -> Table:
    counts = {name: label_counts(docs) for name, docs in parts.items()}
    return count_table(counts, [len(docs) for docs in parts.values()], {})


def part_names(parts: int) -> list[str]:
    named = {2: ["train", "test"], 3: ["train", "dev", "test"]}
    return named.get(parts) or [f"part{number}" for number in range(1, parts + 1)]


def _shares(ratio: Ratio) -> list[Fraction]:
    """From 7:1:1, 0.8,0.1,0.1, 80%/20% or 2/3:1/3, in any width."""
    text = unicodedata.normalize("NFKC", ratio if isinstance(ratio, str) else ":".join(map(str, ratio)))
    cells = re.split(r"\s*[:∶,、;比]\s*|\s+", text.replace("%", "").strip())
    cells = cells if len(cells) > 1 else cells[0].split("/")
    number = re.compile(r"(\d{1,20}\.?\d{0,20}|\.\d{1,20})(e-\d\d)?|\d{1,20}/[1-9]\d{0,20}")
    weights = [Fraction(cell) for cell in cells] if all(map(number.fullmatch, cells)) else []
    if sum(weight > 0 for weight in weights) < 2 or len(weights) > MAX_PARTS:
        raise SpanloomError(
            f"{quote(ratio)} is not a ratio. Give from 2 to {MAX_PARTS} shares, such as 7:1:1 or 0.8:0.2."
        )
    if len(weights) == 2 and re.fullmatch(r"\d+/\d+", text) and weights[0] < weights[1]:
        first, whole = weights
        raise SpanloomError(
            f"{text} could be a fraction or a ratio. Write {first}:{whole - first} or {first}:{whole}."
        )
    return [weight / sum(weights) for weight in weights]


def _sizes(shares: Mapping[str, Fraction], total: int) -> dict[str, int]:
    """Whole numbers that add up to `total`, none of them 0."""
    sizes = {name: max(int(share * total), 1) for name, share in shares.items()}
    while excess := sum(sizes.values()) - total:
        step = 1 if excess < 0 else -1
        movable = [name for name in sizes if sizes[name] + step]
        sizes[max(movable, key=lambda name: step * (shares[name] * total - sizes[name]))] += step
    return sizes


def _stratify(
    docs: Sequence[Doc], groups: list[list[int]], shares: Mapping[str, Fraction], seed: int
) -> dict[str, list[int]]:
    """Iterative stratification (Sechidis, Tsoumakas and Vlahavas, 2011) over groups of copies.

    The groups that are hardest to place go first, each to the part that most lacks its labels.
    """
    random.Random(seed).shuffle(groups)
    tallies = [_tally([docs[index] for index in group]) for group in groups]
    groups_with = Counter(feature for tally in tallies for feature in tally)
    sizes = _sizes(shares, len(docs))
    largest = max(sizes, key=sizes.__getitem__)
    parts: dict[str, list[int]] = {name: [] for name in shares}
    held: dict[str, Tally] = {name: Counter() for name in shares}
    totals: Tally = Counter()
    for tally in tallies:
        totals.update(tally)

    def difficulty(pair: tuple[list[int], Tally]) -> float:
        """The group with the most spans of a rare label goes first, so that it goes to training."""
        group, tally = pair
        rarities = (
            (n if groups_with[key] < FEW_EXAMPLES else 1) / groups_with[key] for key, n in tally.items()
        )
        return max(len(group) / len(docs), *rarities)

    def cost(name: str, size: int, tally: Tally) -> tuple[float, ...]:
        overflow = max(len(parts[name]) + size - sizes[name], 0)
        lacking = sum(1 / groups_with[feature] for feature in tally if not held[name][feature])
        # How much the squared gap between the part's counts and its share would grow.
        growth = sum(n * (2 * held[name][feature] + n) / totals[feature] for feature, n in tally.items())
        return overflow, not (lacking and name == largest), -lacking, growth / sizes[name]

    queue = sorted(zip(groups, tallies, strict=True), key=difficulty, reverse=True)
    for placed, (group, tally) in enumerate(queue):
        empty = [name for name in parts if not parts[name]]
        choices = empty if len(empty) == len(queue) - placed else parts
        name = min(choices, key=lambda name: cost(name, len(group), tally))
        parts[name] += group
        held[name].update(tally)
    return parts


def _tally(docs: Sequence[Doc]) -> Tally:
    """`None` counts the records, so that those without a span are shared out too."""
    tally: Tally = Counter({None: len(docs)})
    for doc in docs:
        tally.update([*(span.label for span in doc.spans), *doc.classes.items()])
    return tally


def _write(parts: Mapping[str, Sequence[Doc]], folder: Path, format: str, lossy: bool, language: str) -> None:
    if str(folder) == STANDARD_STREAM or folder.is_file():
        raise SpanloomError(f"{folder} is not a folder. Give -o a folder to write the parts in.")
    for name in parts:
        if (target := folder / f"{name}.{format}").is_dir():
            raise SpanloomError(f"the folder {target} is already there. Remove it, or choose another -o.")
    with ExitStack() as drafts:  # no draft takes its place until all are written
        place = folder if folder.exists() else drafts.enter_context(replacing_folder(folder))
        for name, docs in parts.items():
            draft = drafts.enter_context(replacing_file(place / f"{name}.{format}"))
            write(docs, draft, format, lossy=lossy, language=language)
    for name in part_names(3):
        if name not in parts and (old := folder / f"{name}.{format}").exists():
            warn(f"{old} is no part of this split, and may share texts with it. Remove it.")
