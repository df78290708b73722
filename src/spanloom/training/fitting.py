"""Fitting, scoring and saving a model of any kind. `train`, `distill` and `audit` all come here."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from warnings import catch_warnings

from spanloom.errors import SpanloomError, SpanloomWarning, warn
from spanloom.metrics.scores import evaluate
from spanloom.model.calibration import NO_CHANGE, Calibration, Prior, overfitting_prior
from spanloom.model.config import NO_ENCODER, SMALL_ENCODER, Config
from spanloom.model.folder import ModelFiles
from spanloom.model.manifest import Training
from spanloom.networks.backbones.registry import stored_kind
from spanloom.rules.matching import Rules
from spanloom.tagging.assembly import assemble
from spanloom.tagging.packing import with_rules
from spanloom.tagging.tagger import Tagger
from spanloom.text.characters import is_spaced
from spanloom.text.doc import Doc, is_matched
from spanloom.text.overlaps import Layout
from spanloom.training.classical.crf import fit_crf
from spanloom.training.classical.hmm import fit_hmm
from spanloom.training.classical.rules import fit_rules, without_contradicted
from spanloom.training.data.corpus import Corpus
from spanloom.training.data.coverage import USUAL_COVERAGE, estimated_coverage, for_training, trial_of
from spanloom.training.data.pseudo_labels import pseudo_labelled, target_records
from spanloom.training.dev_scores import calibrated_fields, score_on_dev
from spanloom.training.options import TrainingOptions
from spanloom.training.progress import is_main_process
from spanloom.training.resources import Resources
from spanloom.training.settings import thread_count, with_coverage
from spanloom.training.setup import Setup

_KEPT_SHARE = 0.8  # of the first model's dev score. A round that falls below it has collapsed.


def fit_model(
    corpus: Corpus, config: Config, resources: Resources, options: TrainingOptions, notes: Training
) -> Tagger:
    """Fit, run any rounds of self-training, score on dev, and save. `notes` go into the manifest."""
    docs, dev, threads = corpus.train, corpus.dev, thread_count(config, options)
    spaced, matched = is_spaced(doc.text for doc in docs), any(map(is_matched, docs))
    target = _target_records(corpus, config, resources, spaced, options.seed)
    if config.rounds and not (matched or target):
        raise SpanloomError(
            "self-training needs records that cover no label, as annotate writes, or text with --adapt-to. "
            "Leave out rounds."
        )
    trainer = _Trainer(corpus.layout, spaced, resources, options, notes.get("preset"))
    if config.model == "network":
        options.warn_if_no_checkpoint()
    if config.model == "network" and matched:
        config = with_coverage(config, corpus.layout, resources, partial(trainer.coverage, config, docs))
    elif config.coverage:
        warn("coverage has no effect: it is for records that cover no label, as annotate writes.")
        config = config.model_copy(update={"coverage": None})

    model = trainer.fit(config, docs, dev)
    if rounds := max(config.rounds, bool(target)):
        model = trainer.self_trained(model, config, [*docs, *target], dev or docs, rounds)
    prior = _calibration_prior(model, docs, resources)
    scores = (
        score_on_dev(model, dev, threads, prior)
        if dev
        else calibrated_fields(model, Calibration(*prior.mean))
    )
    if dev and corpus.held_out and config.model != "network":  # no early stopping, so refit on all
        model = trainer.fit_quietly(config, [*docs, *dev], dev)

    dev_source = ("held out" if corpus.held_out else "given") if dev else None
    summary = Training(seed=options.seed, dev=dev_source, init=resources.base is not None)
    if target and model.manifest.config["rounds"]:
        summary["adapted_characters"] = sum(len(doc.text) for doc in target)
    model = model.updated(**scores, training=notes | summary | model.manifest.training)
    tagger = Tagger(_with_base_parts(model, resources.base, corpus) if resources.base else model)
    if config.model == "rules" and docs:
        warn("the model holds the training data's mentions in the clear. Guard it as you would that data.")
    if options.output is not None and is_main_process():
        tagger.save(options.output)
        for checkpoint in options.existing_checkpoints():
            checkpoint.unlink(missing_ok=True)
    return tagger


@dataclass(frozen=True)
class _Trainer:
    """Fits each of a run's models: any pilot, the first, and those of self-training."""

    layout: Layout
    spaced: bool  # of the user's records, so that raw text cannot change the units or the encoder
    resources: Resources
    options: TrainingOptions
    preset: str | None
    checkpoints: list[Path] = field(default_factory=list)  # of the models that were begun so far

    def fit(
        self, config: Config, docs: Sequence[Doc], dev: Sequence[Doc], stage: str | None = None
    ) -> ModelFiles:
        if self.resources.rules is not None:
            return fit_rules(config, docs, self.resources.rules)
        setup, options = Setup.of(config, docs, self.layout, self.resources, self.spaced), self.options
        if config.model != "network":
            return fit_hmm(setup) if config.model == "hmm" else fit_crf(setup, options.progress)
        from spanloom.training.neural.network_training import fit_network  # only now is PyTorch needed

        if checkpoint := options.checkpoint(stage):
            self.checkpoints.append(checkpoint)
        stale = [] if options.resume else sorted({*options.existing_checkpoints()} - {*self.checkpoints})
        if report := options.progress:
            encoder = None if setup.config.encoder == NO_ENCODER else setup.config.encoder
            named = partial(replace, preset=self.preset, encoder=encoder, stage=stage)
            options = replace(options, progress=lambda now: report(named(now)))
        return fit_network(setup, dev, options, checkpoint, stale)

    def fit_quietly(
        self, config: Config, docs: Sequence[Doc], dev: Sequence[Doc], stage: str | None = None
    ) -> ModelFiles:
        """For every model but the first, which gives the warnings about the data."""
        with catch_warnings(action="ignore", category=SpanloomWarning):
            return self.fit(config, docs, dev, stage)

    def self_trained(
        self, model: ModelFiles, config: Config, docs: Sequence[Doc], dev: Sequence[Doc], rounds: int
    ) -> ModelFiles:
        """Each round's model learns from the last one's drafts. It keeps the first's config and profile."""
        first, needed = model.manifest, _KEPT_SHARE * _quality(model, dev)
        model = model.updated(config=first.config | {"rounds": 0})
        for number in range(1, rounds + 1):
            drafts = pseudo_labelled(docs, assemble(model), config, self.layout)
            student = self.fit_quietly(config, drafts, dev, f"round {number}")
            if _quality(student, dev) < needed:
                warn(
                    f"round {number} of self-training did much worse on the labelled text, so the model "
                    "before it is kept. That one may be too unsure to teach: give more labels or epochs."
                )
                break
            model = student.updated(config=first.config | {"rounds": number}, profile=first.profile)
        return model

    def coverage(self, config: Config, docs: Sequence[Doc], labels: Sequence[str]) -> dict[str, float]:
        """Each label's coverage, from a pilot. That has no teacher, which would give the spies away."""
        usual = dict.fromkeys(labels, USUAL_COVERAGE)
        if not (trial := trial_of(docs, self.options.seed)):
            return usual
        config = config.model_copy(update={"coverage": usual})
        untaught = replace(self, resources=replace(self.resources, soft_labels=None))
        dev = trial.probe[: len(trial.learnt) // 10 + 1]
        pilot = untaught.fit_quietly(config, trial.learnt, dev, "pilot")
        return for_training(estimated_coverage(trial, assemble(pilot)(trial.probe), labels))


def _quality(model: ModelFiles, dev: Sequence[Doc]) -> float:
    scores = evaluate(dev, assemble(model)(dev))
    return scores.recall if all(map(is_matched, dev)) else scores.f1


def _target_records(
    corpus: Corpus, config: Config, resources: Resources, spaced: bool, seed: int
) -> list[Doc]:
    if not resources.target_domain:
        return []
    records = target_records(resources.target_domain, corpus, config.adapt_weight, seed)
    if is_spaced(doc.text for doc in records) != spaced:
        warn("the text given to --adapt-to seems to be in another language than the labelled data.")
    return records


def _calibration_prior(model: ModelFiles, docs: Sequence[Doc], resources: Resources) -> Prior:
    """A teacher and matched records leave a model in doubt, so they do not make it overconfident."""
    if stored_kind(model.manifest) != SMALL_ENCODER or resources.teacher or any(map(is_matched, docs)):
        return NO_CHANGE
    return overfitting_prior(model.manifest.training["best_epoch"])


def _with_base_parts(model: ModelFiles, base: ModelFiles, corpus: Corpus) -> ModelFiles:
    """Keep the initial model's rules, and its calibration unless the dev data covers its labels."""
    heads, base_manifest, dev = model.manifest.heads, base.manifest, corpus.dev
    if not any(doc.covers is None or set(base_manifest.layout.labels) <= set(doc.covers) for doc in dev):
        heads = tuple(head.updated(calibration=base_manifest.heads[0].calibration) for head in heads)
    model = model.updated(heads=heads)
    layers = [Rules.from_json(base.files[layer.file]) for layer in base_manifest.rules]
    for number, (layer, rules) in enumerate(zip(base_manifest.rules, layers, strict=True)):
        if not layer.forced:  # the ready-made tagger's own, and not the user's
            needed = {
                label for above in layers[number + 1 :] for p in above.builders for label in p.builds_on
            }
            rules = without_contradicted(rules, [*corpus.train, *dev], needed)
        model = with_rules(model, rules, forced=layer.forced) if rules else model
    return model
