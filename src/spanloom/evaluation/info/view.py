"""A model's card for a terminal."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from rich import box
from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from spanloom.errors import count, some
from spanloom.evaluation.info.card import ModelCard, Transitions
from spanloom.text.tagset import OUTSIDE
from spanloom.views.phrases import in_bytes, percent
from spanloom.views.terminal import literal

MAX_LABELS, MAX_PAIRS = 30, 6
_KINDS = {"rules": "rules", "hmm": "hidden Markov model", "crf": "feature CRF", "network": "network"}
_TRANSITIONS = {
    "bioes": ("OB", "BI", "BE", "II", "IE", "EO", "OS", "SO"),
    "bio": ("OB", "BI", "II", "BO", "IO"),
}


def card_parts(card: ModelCard) -> Iterator[RenderableType]:
    facts = Table.grid(Column(style="dim", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for heading, line in _facts(card):
        facts.add_row(heading, literal(line))
    yield Padding(facts, (0, 2), expand=False)
    yield _labels(card)
    for head in card.transitions:
        yield _within_labels(head, card.labels)
        if len(head.tagset.labels) > 1:
            yield _between_labels(head)
    if not card.transitions:
        cause = "rules have no tags" if card.kind == "rules" else "a softmax scores each unit by itself"
        yield Text(f"  No learned transitions: {cause}.")
    if card.features:
        yield _features(card)


def _facts(card: ModelCard) -> Iterator[tuple[str, str]]:
    run, data = card.training, card.data
    origin = (
        f"converted from {run['converted']} by" if "converted" in run else f"from preset {run['preset']} of"
    )
    yield "kind", f"{_KINDS.get(card.kind, card.kind)}, {origin} spanloom {card.version}"
    if layers := card.settings.get("encoder_layers"):
        yield "encoder", f"{card.encoder}, {count(layers, 'layer')}"
    if card.int8:
        before, after = percent(card.int8["f1_before"]), percent(card.int8["f1_after"])
        yield "int8", f"F1 from {before} to {after}, on {count(card.int8['records'], 'record')}"
    if card.units:
        yield "units", card.units + ", cut by a segmenter in the model" * card.segmenter
    yield "size", f"{count(card.parameters, 'parameter')}, {in_bytes(card.size)} on disk"
    if lengths := data["length_deciles"]:
        spread = f"{lengths[0]:,.0f} to {lengths[-1]:,.0f} a record, median {lengths[5]:,.0f}"
        yield (
            "trained on",
            f"{count(data['records'], 'record')}, {count(data['characters'], 'character')}: {spread}",
        )
    if distilled := run.get("distilled"):
        raw, swaps = count(distilled["raw"], "raw text"), count(distilled["swaps"], "round")
        yield "distilled", f"from a teacher's {distilled['by']}, with {raw} and {swaps} of swapped mentions"
    if characters := run.get("adapted_characters"):
        yield "adapted", f"by training on {count(characters, 'character')} of raw text too"
    if "best_epoch" in run:
        continued = ", continued from another model" * bool(run.get("init"))
        yield "training", f"seed {run['seed']}, epoch {run['best_epoch']} kept{continued}"
    for feature, shares in (run.get("vectors") or {}).items():
        entries, text = percent(shares["entries"]), percent(shares["occurrences"])
        yield "vectors", f"{feature}: for {entries}% of the entries and {text}% of their occurrences"
    for number, head in enumerate(card.heads if len(card.heads) > 1 else ()):
        domain, depth = (
            f"{head['domain']}: " * bool(head["domain"]),
            f" (depth {head['depth']})" * bool(head["depth"]),
        )
        yield f"head {number + 1}", f"{domain}{some(head['labels'])}{depth}"
    for name, values in card.classes.items():
        yield "classes", f"{name}: {some(values)}"
    if dev := card.dev:
        rates = (
            f"F1 {percent(dev['f1'])}, precision {percent(dev['precision'])}, recall {percent(dev['recall'])}"
        )
        if dev["matched"]:
            rates = f"recall {percent(dev['recall'])}, with no labels to judge precision by"
        refitted = ", then trained on too" * (run["dev"] == "held out" and card.kind != "network")
        yield "dev scores", f"{rates}, on {count(dev['records'], 'record')} ({run['dev']}{refitted})"
    else:
        yield "dev scores", "none: there was no dev set"
    yield (
        "settings",
        "  ".join(f"{name}={value}" for name, value in card.settings.items() if value is not None) or "none",
    )
    yield "reveals", "\n".join(card.in_the_clear)


def _labels(card: ModelCard) -> Table:
    scores = card.dev["labels"] if card.dev and not card.dev["matched"] else {}
    table = _table(
        "", "label", "training spans", *(("dev precision", "recall", "F1", "spans") if scores else ())
    )
    for label in _commonest(card.labels, table):
        cells = []
        if rates := scores.get(label):
            cells = [
                *(percent(rates[name]) for name in ("precision", "recall", "f1")),
                f"{rates['support']:,}",
            ]
        table.add_row(literal(label), f"{card.labels[label]:,}", *cells)
    return table


def _within_labels(head: Transitions, spans: Mapping[str, int]) -> Table:
    """A row for each label, where a whole matrix would have four rows and four columns."""
    moves, labels = _TRANSITIONS[head.tagset.scheme], head.tagset.labels
    title = f"Transitions, higher for likelier. O→O is {head.chain.transitions[OUTSIDE, OUTSIDE]:+.2f}."
    table = _table(title, "label", *map("→".join, moves))
    for label in _commonest({label: spans.get(label, 0) for label in labels}, table):
        tags = dict(zip("BIES", head.tagset.roles[labels.index(label)], strict=True), O=OUTSIDE)
        table.add_row(
            literal(label), *(_score(head.chain.transitions[tags[a], tags[b]]) for a, b in map(tuple, moves))
        )
    return table


def _between_labels(head: Transitions) -> Table:
    """The likeliest and least likely transitions between two adjacent spans."""
    tagset, tags = head.tagset, head.tags
    inside = tagset.label_of >= 0
    pairs = np.argwhere(np.outer(tagset.closes & inside, tagset.opens & inside))
    pairs = pairs[np.argsort(-head.chain.transitions[pairs[:, 0], pairs[:, 1]], kind="stable")]
    table = _table("From one span straight into the next", "likeliest", "score")
    table.add_column("least likely", overflow="fold")
    table.add_column("score", justify="right")
    for row in range(min(MAX_PAIRS, len(pairs) // 2)):
        cells = (
            (literal(f"{tags[a]} → {tags[b]}"), _score(head.chain.transitions[a, b]))
            for a, b in pairs[[row, -1 - row]]
        )
        table.add_row(*(cell for pair in cells for cell in pair))
    return table


def _features(card: ModelCard) -> Table:
    table = _table("Strongest features", "tag")
    table.add_column("feature", overflow="fold")
    table.add_column("weight", justify="right")
    for features in card.features.values():
        for feature in features:
            table.add_row(literal(feature["tag"]), literal(feature["feature"]), _score(feature["weight"]))
        table.add_section()
    return table


def _commonest(spans: Mapping[str, int], table: Table) -> list[str]:
    """The labels to show. If some are left out, the table's caption says so."""
    if len(spans) > MAX_LABELS:
        table.caption = f"  {MAX_LABELS} of {len(spans):,} labels; --json has all."
    return sorted(spans, key=lambda label: -spans[label])[:MAX_LABELS]


def _table(title: str, first: str, *numbers: str) -> Table:
    columns = (
        Column(first, overflow="fold"),
        *(Column(name, justify="right", no_wrap=True) for name in numbers),
    )
    layout: dict[str, Any] = {"title_justify": "left", "caption_justify": "left", "collapse_padding": True}
    return Table(
        *columns, title=title and f"  {title}", min_width=len(title) + 2, box=box.SIMPLE_HEAD, **layout
    )


def _score(score: float) -> Text:
    return Text(f"{score:+.2f}", "green" if score > 0 else "")
