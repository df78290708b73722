"""Fitting, scoring and saving a model of any kind. `train`, `distill` and `audit` all come here."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from warnings import catch_warnings

from spanloom.errors import SpanloomError, SpanloomWarning, warn
from spanloom.model.calibration import NO_CHANGE, Calibration, Prior, overfitting_prior
from spanloom.model.config import NO_ENCODER, SMALL_ENCODER, Config
from spanloom.model.folder import ModelFiles
from spanloom.model.manifest import Training
from spanloom.networks.backbones.registry import stored_kind
from spanloom.rules.matching import Rules
from spanloom.tagging.assembly import assemble
from spanloom.tagging.packing import with_rules
from spanloom.tagging.tagger import Tagger
from spanloom.text.doc import Doc, is_matched
from spanloom.training.classical.crf import fit_crf
from spanloom.training.classical.hmm import fit_hmm
from spanloom.training.classical.rules import fit_rules, without_contradicted
from spanloom.training.data.corpus import Corpus
from spanloom.training.data.distant import pseudo_labelled
from spanloom.training.dev_scores import calibrated_fields, score_on_dev
from spanloom.training.options import TrainingOptions
from spanloom.training.progress import is_main_process
from spanloom.training.resources import Resources
from spanloom.training.settings import thread_count
from spanloom.training.setup import Setup


def fit_model(
    corpus: Corpus, config: Config, resources: Resources, options: TrainingOptions, notes: Training
) -> Tagger:
    """Fit, run any rounds of self-training, score on dev, and save. `notes` go into the manifest."""
    docs, dev, threads = corpus.train, corpus.dev, thread_count(config, options)
    if config.rounds and not any(map(is_matched, docs)):
        raise SpanloomError(
            "self-training needs records that cover no label, as annotate writes. Leave out rounds."
        )
    checkpoints = [options.beside_output(f"checkpoint{number or ''}") for number in range(config.rounds + 1)]
    if config.model == "network":
        options.warn_if_no_checkpoint()

    def fit(config: Config, records: Sequence[Doc], checkpoint: Path | None = None) -> ModelFiles:
        if resources.rules is not None:
            return fit_rules(config, records, resources.rules)
        setup = Setup.of(config, records, corpus.layout, resources)
        if config.model != "network":
            return fit_hmm(setup) if config.model == "hmm" else fit_crf(setup, options.progress)
        from spanloom.training.neural.network_training import fit_network  # only now is PyTorch needed

        return fit_network(setup, dev, _naming_the_model(options, notes, setup.config), checkpoint)

    model = fit(config, docs, checkpoints[0])
    first = model.manifest  # its config and profile describe the user's data, without pseudo-labels
    for checkpoint in checkpoints[1:]:
        with catch_warnings(action="ignore", category=SpanloomWarning):
            model = fit(*pseudo_labelled(config, docs, assemble(model)(docs), corpus.layout), checkpoint)
        model = model.updated(config=first.config, profile=first.profile)
    prior = _calibration_prior(model, docs, resources)
    scores = (
        score_on_dev(model, dev, threads, prior)
        if dev
        else calibrated_fields(model, Calibration(*prior.mean))
    )
    if dev and corpus.held_out and config.model != "network":  # no early stopping, so refit on all
        with catch_warnings(action="ignore", category=SpanloomWarning):
            model = fit(config, [*docs, *dev])

    dev_source = ("held out" if corpus.held_out else "given") if dev else None
    summary = Training(seed=options.seed, dev=dev_source, init=resources.base is not None)
    model = model.updated(**scores, training=notes | summary | model.manifest.training)
    tagger = Tagger(_with_base_parts(model, resources.base, corpus) if resources.base else model)
    if config.model == "rules" and docs:
        warn("the model holds the training data's mentions in the clear. Guard it as you would that data.")
    if options.output is not None and is_main_process():
        tagger.save(options.output)
        for checkpoint in filter(None, checkpoints):
            checkpoint.unlink(missing_ok=True)
    return tagger


def _calibration_prior(model: ModelFiles, docs: Sequence[Doc], resources: Resources) -> Prior:
    """A teacher and matched records leave a model in doubt, so they do not make it overconfident."""
    if stored_kind(model.manifest) != SMALL_ENCODER or resources.teacher or any(map(is_matched, docs)):
        return NO_CHANGE
    return overfitting_prior(model.manifest.training["best_epoch"])


def _naming_the_model(options: TrainingOptions, notes: Training, config: Config) -> TrainingOptions:
    """The options, with the preset and the encoder added to each report of progress."""
    if not (report := options.progress):
        return options
    preset, encoder = notes.get("preset"), None if config.encoder == NO_ENCODER else config.encoder
    return replace(options, progress=lambda now: report(replace(now, preset=preset, encoder=encoder)))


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
