"""Choosing the labelled examples that go into every request."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from spanloom.corpus.annotate.sample import balanced_sample
from spanloom.errors import SpanloomError, count, some, warn
from spanloom.text.doc import Doc

MAX_EXAMPLES = 20


def choose_examples(given: Iterable[Doc], labels: Collection[str], window: int, seed: int) -> list[Doc]:
    """Records that fit a window and have all their spans of these labels, since a gap would be imitated."""
    docs = [doc for doc in given if doc.text.strip()]
    found = {span.label for doc in docs for span in doc.spans}
    asked = found.intersection(labels)
    if not asked:
        theirs = f"Theirs are {some(sorted(found))}" if found else "Give labelled records"
        raise SpanloomError(f"the examples have no span of {some(list(labels))}. {theirs}.")
    usable = {
        doc.text: replace(doc, spans=[span for span in doc.spans if span.label in asked])
        for doc in docs
        if len(doc.text) <= window and not doc.candidates and (doc.covers is None or asked <= set(doc.covers))
    }
    chosen = list(usable.values())
    if not chosen:
        raise SpanloomError(
            f"no example is fully labelled and within {window:,} characters. Add one, or raise --llm-window."
        )
    if len(chosen) > MAX_EXAMPLES:
        chosen = list(balanced_sample(chosen, MAX_EXAMPLES, seed))
    if len(chosen) < len({doc.text for doc in docs}):
        warn(
            f"using {len(chosen)} of {count(len(docs), 'example')}. Every request holds them, so at most "
            f"{MAX_EXAMPLES} are used, each fully labelled and within {window:,} characters."
        )
    return chosen
