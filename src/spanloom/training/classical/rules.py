"""A model of rules alone: the user's, and a word list learned from labelled records."""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace
from statistics import fmean

from spanloom.errors import SpanloomError, some, warn
from spanloom.metrics.scores import judged
from spanloom.model.config import Config
from spanloom.model.folder import ModelFiles
from spanloom.model.profile import profile_of
from spanloom.rules.matching import Rules, overlaid
from spanloom.tagging.numbers import labels_that_cut_numbers
from spanloom.tagging.packing import with_rules
from spanloom.text.doc import OURS, Doc

_LONGEST_POOL = 4  # words are pooled by label and length; longer ones share this length's pool
_AGREEMENT = 0.9  # a pattern that is right less often than this would only hold a network back

Entry = tuple[str, str]  # a label and a word


def fit_rules(config: Config, docs: Sequence[Doc], given: Rules) -> ModelFiles:
    if not docs and not given.labels:
        raise SpanloomError("the rules preset needs labelled data, --rules FILE or --dictionary LABEL=FILE.")
    rules = _scored(given, docs, config.min_precision) if docs else given
    parameters = sum(map(len, rules.words.values())) + len(rules.patterns)
    model = with_rules(
        ModelFiles.empty(config.resolved(), profile_of(docs)), rules, forced=False, learned=bool(docs)
    )
    whole_numbers = sorted(set(rules.labels) - labels_that_cut_numbers(docs))
    return model.updated(parameters=parameters, whole_numbers=whole_numbers)


def without_contradicted(rules: Rules, docs: Sequence[Doc], needed: Container[str]) -> Rules:
    """Leave out the patterns that would overrule these records' labels, unless theirs is `needed`."""
    verdicts: dict[str, list[bool]] = defaultdict(list)
    for doc in docs:
        labelled = {offset for span in doc.spans for offset in range(span.start, span.end)}
        for span in rules.spans(doc.text):
            if (
                doc.covers is None
                or span.label in doc.covers
                or labelled.intersection(range(span.start, span.end))
            ):
                verdicts[span.label].append(any(span.key == each.key for each in doc.spans))
    wrong = [label for label, each in verdicts.items() if fmean(each) < _AGREEMENT and label not in needed]
    if wrong:
        warn(
            f"the data does not label what the patterns for {some(wrong)} find, so the model leaves them out."
        )
    return replace(rules, patterns=[pattern for pattern in rules.patterns if pattern.label not in wrong])


def _scored(given: Rules, docs: Sequence[Doc], min_precision: float) -> Rules:
    """Add the records' mentions to the word lists, and score each word and pattern by its precision."""
    mentions = Counter((span.label, span.text) for doc in docs for span in doc.spans)
    listed = [(label, word) for label, words in given.words.items() for word in words]
    listed_words = {word for _, word in listed}
    commonest = {
        word: label for (label, word), _ in reversed(mentions.most_common()) if word not in listed_words
    }
    learned = dict.fromkeys((label, word) for word, label in commonest.items())
    rules = replace(given, words=_by_label(dict.fromkeys([*listed, *learned], 1.0)))

    labels = {label for label, _ in mentions}  # the records say nothing about other labels
    verdicts: dict[Entry | str, list[bool]] = defaultdict(list)
    for doc in docs:
        spans = rules.spans(doc.text)
        for span, right in judged(doc, Doc(doc.text, overlaid(rules.built_on(doc.text, spans), spans))):
            if span.label in labels and (doc.covers is None or span.label in doc.covers):
                source = span.meta[OURS]["source"]
                verdicts[(span.label, span.text) if source == "dictionary" else source].append(right)
    for entry in learned:  # the mention that put a word in the list is no evidence for it
        if True in verdicts[entry]:
            verdicts[entry].remove(True)

    # Smoothing: a word's prior is the mean precision of similar words.
    def pool(entry: Entry) -> tuple[str, int, bool]:
        return entry[0], min(len(entry[1]), _LONGEST_POOL), entry in learned

    rates = defaultdict(list)
    for entry in (*listed, *learned):
        if verdicts.get(entry):
            rates[pool(entry)].append(fmean(verdicts[entry]))
    priors = {key: _precision(values, 0.5) for key, values in rates.items()}
    scores = {
        entry: _precision(verdicts.get(entry, []), priors.get(pool(entry), 0.5 if entry in learned else 1.0))
        for entry in (*listed, *learned)
    }
    kept = {entry: score for entry, score in scores.items() if entry not in learned or score >= min_precision}
    patterns = [replace(p, score=_precision(verdicts[f"rule:{p.name}"], 1.0)) for p in given.patterns]
    return Rules(_by_label(kept), patterns, given.blocked)


def _precision(verdicts: Sequence[float], prior: float) -> float:
    """The share of right matches, with the prior counted as one more match."""
    return round((sum(verdicts) + prior) / (len(verdicts) + 1), 4)


def _by_label(scores: dict[Entry, float]) -> dict[str, dict[str, float]]:
    words: dict[str, dict[str, float]] = defaultdict(dict)
    for (label, word), score in scores.items():
        words[label][word] = score
    return dict(words)
