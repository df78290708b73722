"""Checking labelled records, reporting what cannot be learned from them, and holding out a dev set."""

import hashlib
import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spanloom.errors import SpanloomError, count, quote, some, warn
from spanloom.metrics.checks import FEW_EXAMPLES, label_counts, quick_checks
from spanloom.model.config import Config, require
from spanloom.text.characters import Kind, code_points, kinds_of, trim
from spanloom.text.doc import Doc, Span, has_matches, is_matched, place
from spanloom.text.drafts import is_draft
from spanloom.text.overlaps import Layout
from spanloom.training.data.distant import without_superseded
from spanloom.training.data.layout import choose_layout, drop_unassigned

MAX_LABELS = 1000
MAX_SPAN_LENGTH = 4000
MIN_RECORDS_TO_HOLD_OUT = 50
MIN_SPANS_TO_HOLD_OUT = 1000  # a few long documents are enough too


@dataclass(frozen=True)
class Corpus:
    train: Sequence[Doc]
    dev: Sequence[Doc]  # empty if there are too few records to hold any out
    layout: Layout  # the heads that the spans need
    held_out: bool  # whether `dev` was taken from the training data


def prepare(
    records: Iterable[Doc],
    dev_records: Iterable[Doc] | None,
    config: Config,
    seed: int,
    base: Layout | None = None,
    needs_dev: bool = True,
    teacher_labels: Sequence[str] = (),
) -> Corpus:
    """Check the records, choose the heads, and hold out a dev set unless one is given or not needed.

    `base` is the layout of an initial model or a teacher, whose heads are kept.
    """
    known = base.labels if base else ()
    dev = [] if dev_records is None else _usable(dev_records, "dev")
    if config.model == "rules" and isinstance(records, Sequence) and not records:
        return Corpus([], dev, Layout(()), dev_records is None)  # rules need no labelled data
    docs = _usable(records, "training")
    labels = {span.label for doc in (*docs, *dev) for span in (*doc.spans, *doc.candidates)}
    docs, dev = (_with_full_covers(part, labels.union(known, teacher_labels)) for part in (docs, dev))
    docs = without_superseded(docs)
    _check_supported(docs, config.model)
    for message in quick_checks(docs, dev):
        warn(message)
    docs = trimmed(docs)
    if not (counts := label_counts(docs)):
        raise SpanloomError("every span of the training data is white space. Check the spans' offsets.")
    _check_labels(docs, counts, known, few=0 if config.model == "rules" else FEW_EXAMPLES)
    layout = choose_layout(docs, config, base)
    docs = drop_unassigned(docs, layout, config)
    if not needs_dev:
        return Corpus(docs, [], layout, True)
    if dev_records is None:
        docs, dev = hold_out(docs, config.dev_share, seed)
    if not dev:
        warn(
            "no dev set was held out, so the model is not scored on new text and its probabilities are "
            f"not calibrated. Give {MIN_RECORDS_TO_HOLD_OUT} or more different texts, or pass --dev."
        )
    if unseen := sorted(label_counts(dev).keys() - counts.keys() - set(known)):
        warn(f"the dev data has labels that the training data lacks: {some(unseen)}.")
    return Corpus(docs, dev, layout, dev_records is None)


def _usable(records: Iterable[Doc], role: str) -> list[Doc]:
    """The records that a model can learn from or be scored on."""
    if isinstance(records, str | os.PathLike | Doc):
        raise TypeError(f"the {role} data must be a list of Docs. To get one from a file, use spanloom.read.")
    records, docs, unlabelled = list(records), [], []
    has_matched = has_matches(doc for doc in records if isinstance(doc, Doc))
    for index, doc in enumerate(records):
        if not isinstance(doc, Doc):
            raise TypeError(f"the {role} item at index {index} is {quote(doc)}, not a Doc")
        for span in doc.spans:
            if span.end - span.start > MAX_SPAN_LENGTH:
                raise SpanloomError(
                    f"{place(doc, index)}: a {span.label} span has {span.end - span.start:,} characters, "
                    f"and the limit is {MAX_SPAN_LENGTH:,}. Shorten it or remove it."
                )
        if doc.text.strip() and not doc.labelled and not has_matched:
            unlabelled.append(place(doc, index))
        elif doc.text.strip() and doc.weight > 0:
            docs.append(doc)
    if not any(doc.spans for doc in docs):
        if any(doc.candidates for doc in records):
            raise SpanloomError(
                f"the {role} data holds candidates but no span. Run annotate with --trust or longer entries."
            )
        cause = "no labelled span" if docs or unlabelled else "no examples"
        seen = f" (the first record without labels is {unlabelled[0]})" if unlabelled else ""
        raise SpanloomError(
            f"the {role} data holds {cause}{seen}. Give records with spans; "
            "if a file was taken for the wrong format, name the right one with --from, and for a sheet name "
            "the labels' columns with --label-columns."
        )
    if unlabelled:
        warn(
            f"left out {count(len(unlabelled), 'unlabelled record')} of the {role} data, first at "
            f'{unlabelled[0]}. To say that a text has no entities, give it "spans": [].'
        )
    return docs


def _with_full_covers(docs: Sequence[Doc], labels: set[str]) -> list[Doc]:
    """A record that covers every label, as a sheet with a column for each does, is fully labelled."""
    return [replace(doc, covers=None) if doc.covers and labels.issubset(doc.covers) else doc for doc in docs]


def texts_of(records: Iterable[str | Doc], option: str) -> list[str]:
    """The texts that have something visible."""
    if isinstance(records, str | os.PathLike | Doc):
        raise TypeError(f"{option} takes several texts, such as a list. For a file's, use spanloom.read.")
    texts = ((record if isinstance(record, Doc) else Doc(record)).text for record in records)
    if kept := [text for text in texts if (kinds_of(code_points(text)) < Kind.SPACE).any()]:
        return kept
    raise SpanloomError(f"what was given to {option} holds no text.")


def trimmed(docs: Iterable[Doc]) -> list[Doc]:
    """The records with white space trimmed from the ends of their spans, and duplicate spans removed."""
    kept = []
    for doc in docs:
        edges = ((*trim(doc.text, span.start, span.end), span.label) for span in doc.spans)
        keys = [key for key in dict.fromkeys(edges) if key[0] < key[1]]
        same = keys == [span.key for span in doc.spans]
        kept.append(doc if same else replace(doc, spans=[Span(*key) for key in keys]))
    return kept


def _check_supported(docs: Sequence[Doc], model: str) -> None:
    labels = label_counts(docs).keys()
    for index, doc in enumerate(docs):
        for name in doc.extras().keys() & {"covers", "candidates", "weight"}:
            if name != "covers" or not labels <= set(doc.covers or ()):
                require(model, name, f'the "{name}" of {place(doc, index)}', "Leave such records out")


def _check_labels(docs: Sequence[Doc], counts: Counter[str], known: Sequence[str], few: int) -> None:
    def covered(label: str) -> bool:
        return any(doc.covers is None or label in doc.covers for doc in docs)

    if absent := [label for label in known if label not in counts and covered(label)]:
        raise SpanloomError(
            f"the training data has no examples of {some(absent, 30)}, so the model would forget them. "
            f"If they were not labelled, say which were: --covers {','.join(sorted(counts))}."
        )
    if len(counts) > MAX_LABELS:
        raise SpanloomError(
            f"the training data has {len(counts):,} labels, and the limit is {MAX_LABELS:,}. "
            "Check that the right column holds the tags, or merge labels with --rename."
        )
    if rare := [
        f"{label} ({seen})" for label, seen in sorted(counts.items()) if seen < few and label not in known
    ]:
        warn(
            f"too few examples to learn well, under {few} each: {some(rare)}. "
            "Label more, or merge labels with --rename."
        )
    candidate_labels = {span.label for doc in docs for span in doc.candidates}
    if spanless := sorted(candidate_labels.difference(counts, known)):
        warn(f"the model will never give {some(spanless)}: the data has candidates of it, but no span.")
    uncovered = [label for label in sorted(counts) if label not in known and not covered(label)]
    if uncovered and not any(map(is_matched, docs)):
        warn(
            f"no record covers {some(uncovered)}, so nothing shows the model what is not one. "
            "Add records in which every such span is labelled."
        )


def hold_out(docs: Sequence[Doc], share: float, seed: int) -> tuple[list[Doc], list[Doc]]:
    """Split into training and dev records. Copies of a text stay on one side.

    Training keeps most of the characters, however they are spread over the texts, and half of each label.
    """
    complete = [doc for doc in docs if doc.covers is None and not doc.candidates]  # best for scoring
    pool = next(
        filter(_is_large_enough, ([doc for doc in complete if not is_draft(doc)], complete, docs)), []
    )
    texts = list(dict.fromkeys(doc.text for doc in pool))
    wanted = max(round(share * len(texts)), 1) if share else 0
    costs: dict[str, Counter[str | None]] = defaultdict(Counter)  # spans by label; characters at `None`
    for doc in docs:
        costs[doc.text].update(span.label for span in doc.spans)
        costs[doc.text][None] += len(doc.text)
    budget: Counter[str | None] = Counter({label: seen // 2 for label, seen in label_counts(docs).items()})
    budget[None] = int(min(3 * share, 0.6) * sum(len(doc.text) for doc in docs))

    held: set[str] = set()
    for index in np.random.default_rng(seed).permutation(len(texts)):
        if len(held) < wanted and costs[texts[index]] <= budget:
            budget -= costs[texts[index]]
            held.add(texts[index])
    dev = [doc for doc in docs if doc.text in held]
    if not any(doc.spans for doc in dev):
        return list(docs), []
    return [doc for doc in docs if doc.text not in held], dev


def _is_large_enough(docs: Sequence[Doc]) -> bool:
    texts, spans = len({doc.text for doc in docs}), sum(len(doc.spans) for doc in docs)
    return texts >= MIN_RECORDS_TO_HOLD_OUT or spans >= MIN_SPANS_TO_HOLD_OUT


def fingerprint(docs: Iterable[Doc]) -> str:
    """A hash of all that training reads in the records, except for their words."""
    digest = hashlib.sha256()
    for doc in docs:
        keys = [[span.key for span in spans] for spans in (doc.spans, doc.candidates)]
        digest.update(
            json.dumps(
                [doc.text, keys, doc.covers, float(doc.weight), sorted(doc.classes.items())], default=int
            ).encode()
        )
    return digest.hexdigest()


def words_fingerprint(docs: Iterable[Doc]) -> str:
    """A hash of the records' word boundaries."""
    digest = hashlib.sha256()
    for doc in docs:
        digest.update(json.dumps([(word.start, word.end) for word in doc.words], default=int).encode())
    return digest.hexdigest()
