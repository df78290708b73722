"""Out-of-sample label quality: each record is scored by a model that was not trained on it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from warnings import catch_warnings

import numpy as np

from spanloom.errors import SpanloomError, SpanloomWarning, count, some, warn
from spanloom.files import PathLike
from spanloom.metrics.checks import label_counts
from spanloom.review.audit.doubts import label_quality
from spanloom.review.audit.suspects import LabelQuality
from spanloom.tagging.tagger import Tagger
from spanloom.text.doc import Doc
from spanloom.training.data.corpus import hold_out, prepare
from spanloom.training.fitting import fit_model
from spanloom.training.options import TrainingOptions
from spanloom.training.resources import Resources
from spanloom.training.settings import load_config, with_default_preset

MAX_FOLDS = 20
ENOUGH_RECORDS = 200


@dataclass(frozen=True)
class CrossValidation:
    """How many models to train, and how."""

    folds: int
    preset: PathLike | None
    settings: Mapping[str, Any] | None = None
    seed: int = 0


def by_model(tagger: Tagger, docs: Sequence[Doc]) -> list[LabelQuality]:
    if not (decoder := tagger.decoder):
        raise SpanloomError("rules give no probabilities. Give --model a trained model, or leave it out.")
    known, labels = {label for head in decoder.heads for label in head.scope.labels}, label_counts(docs)
    if labels and known.isdisjoint(labels):
        raise SpanloomError(
            f"the model knows {some(sorted(known))}, and the data has {some(sorted(labels))}. Use --rename."
        )
    if unknown := sorted(labels.keys() - known):
        warn(f"the model does not know {some(unknown)}, so their spans are not judged.")
    return list(label_quality(decoder, docs, tagger.threads))


def by_folds(
    docs: Sequence[Doc], plan: CrossValidation, progress: Callable[[str], None]
) -> list[LabelQuality]:
    qualities: dict[int, LabelQuality] = {}
    for held, tagger in fold_models(docs, plan, progress):
        assert tagger.decoder
        qualities.update(zip(held, label_quality(tagger.decoder, (docs[n] for n in held)), strict=True))
    return [qualities[number] for number in range(len(docs))]


def fold_models(
    docs: Sequence[Doc], plan: CrossValidation, progress: Callable[[str], None]
) -> Iterator[tuple[list[int], Tagger]]:
    """Each fold's records by number, and a model that has seen neither them nor copies of their texts."""
    config, folds, seed = load_config(plan.preset, plan.settings), plan.folds, plan.seed
    if config.model == "rules":
        raise SpanloomError("rules give no probabilities. Choose another --preset.")
    corpus = prepare(docs, None, config, seed, needs_dev=False)
    usable = corpus.train
    config, _ = with_default_preset(config, plan.preset, usable, Resources())
    spanned = {doc.text for doc in usable if doc.spans}
    if not 2 <= folds <= min(len(spanned), MAX_FOLDS):
        raise SpanloomError(
            f"--folds must be from 2 to {MAX_FOLDS}, and no more than the {count(len(spanned), 'text')} "
            f"with spans, not {folds}."
        )
    if len(usable) < ENOUGH_RECORDS:
        warn(f"models that learn from under {ENOUGH_RECORDS} records will doubt many right labels.")
    texts = list(dict.fromkeys(doc.text for doc in docs))
    drawn = [texts[index] for index in np.random.default_rng(seed).permutation(len(texts))]
    fold_of = {text: n % folds for n, text in enumerate(sorted(drawn, key=lambda text: text not in spanned))}
    for fold in range(folds):
        progress(f"training model {fold + 1} of {folds}")
        # Warnings about the data were given once, above.
        with catch_warnings(action="ignore", category=SpanloomWarning):
            # The parts that training cut from a draft with gaps have no fold, and are left out.
            rest = [doc for doc in usable if fold_of.get(doc.text, fold) != fold]
            train, dev = hold_out(rest, config.dev_share / 2 if config.model == "network" else 0, seed)
            part = replace(corpus, train=train, dev=dev)
            tagger = fit_model(part, config, Resources(), TrainingOptions(seed), {})
        yield [number for number, doc in enumerate(docs) if fold_of[doc.text] == fold], tagger
