"""A network's vocabularies and examples, and the batches that are drawn from them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, product

import numpy as np
import torch
from numpy.typing import NDArray

from spanloom.errors import SpanloomError, some, warn
from spanloom.model.config import Config
from spanloom.networks.building import build_network, feature_widths
from spanloom.networks.network import Network
from spanloom.tagging.decoder import Decoder
from spanloom.tagging.features.vocabulary import UNKNOWN
from spanloom.tagging.heads import Head
from spanloom.tagging.mention_classifier import MentionClassifier
from spanloom.tagging.pipeline import Pipeline
from spanloom.text.doc import Doc
from spanloom.text.units import Indices
from spanloom.training.data.augment import MentionSwapper
from spanloom.training.data.candidates import with_candidate_priors
from spanloom.training.data.distant import repeat_corrected
from spanloom.training.data.examples import Batch, ExampleBuilder, Examples
from spanloom.training.data.imbalance import oversampled
from spanloom.training.data.vocabulary import KeyCounts, count_features
from spanloom.training.neural.batches import epoch_batches
from spanloom.training.neural.warm_start import copy_weights
from spanloom.training.settings import with_schedule, with_unit_width
from spanloom.training.setup import Setup
from spanloom.training.transfer.initial_vectors import Vectors, load_vectors

MAX_CLASS_VALUES = 2000


@dataclass(frozen=True)
class Plan:
    """All that is worked out from the data before a network's first step."""

    setup: Setup  # its config has every setting resolved
    docs: Sequence[Doc]  # one epoch's records, after oversampling
    builder: ExampleBuilder
    examples: Examples
    soft_labelled: Sequence[Examples]  # a teacher's text, if there is one
    key_counts: Mapping[str, KeyCounts]
    vectors: Mapping[str, Vectors]
    steps_per_epoch: int

    @property
    def config(self) -> Config:
        return self.setup.config

    def network(self) -> Network:
        """A new network, initialised from any word vectors or initial model."""
        config, resources = self.config, self.setup.resources
        sizes = {name: len(counted.keys) for name, counted in self.key_counts.items()}
        network = build_network(config, sizes, self.builder.layout, self.builder.classes, self.setup.backbone)
        for name, vectors in self.vectors.items():
            table = network.embeddings.get_parameter(f"features.{name}.weight").detach()
            rows = np.searchsorted(self.key_counts[name].keys, vectors.keys) + 1
            values = vectors.at_width(table.shape[1])
            table[rows, : values.shape[1]] = torch.from_numpy(values)
        if resources.base:
            copy_weights(network, self.builder, resources.base)
        return network

    def pipeline(self, network: Network) -> Pipeline:
        """A pipeline that tags with the network's current weights."""
        builder, layout = self.builder, self.builder.layout
        heads = [Head(scope, head.chain()) for scope, head in zip(layout.scopes, network.heads, strict=True)]
        scorers, second_stage = network.scorers(), None
        if scorers.mentions:
            second_stage = MentionClassifier(scorers.mentions, layout.domains, self.config.domain_threshold)
        decoder = Decoder(
            builder.windowing,
            builder.featurizer,
            scorers.tags,
            heads,
            classes=builder.classes,
            overlaps=layout.overlaps,
            mention_classifier=second_stage,
            whole_numbers=frozenset(self.setup.whole_numbers),
            on_gpu=scorers.on_gpu,
        )
        return Pipeline(decoder)

    def steps(self, random: np.random.Generator, processes: int) -> Iterator[list[Batch]]:
        """One epoch's steps. Each has labelled rows, and its share of the soft-labelled ones.

        Some ids are replaced by the unknown id (word dropout), so that its embedding is trained.
        """
        examples = self.examples
        if self.config.mention_swap:
            examples = self.builder(self._swapper(self.config.mention_swap, random))
        dropout = {
            name: _unknown_rates(self.config, name, counted.counts)
            for name, counted in self.key_counts.items()
        }
        sources = [(examples, np.arange(len(examples)))]
        sources += [(each, random.permutation(len(each))) for each in self.soft_labelled]
        for batches in epoch_batches(sources, self.config, self.steps_per_epoch, random, processes):
            for batch, (name, rates) in product(batches, dropout.items()):
                ids = batch.ids[name]
                ids[random.random(ids.shape, np.float32) < rates[ids]] = UNKNOWN
            yield batches

    @property
    def units(self) -> int:
        """About how many units an epoch has."""
        return sum(int(each.lengths.sum()) for each in (self.examples, *self.soft_labelled))

    @property
    def weight(self) -> float:
        """The total weight of an epoch's examples."""
        return float(sum(each.weights.sum() for each in (self.examples, *self.soft_labelled)))

    @cached_property
    def _swapper(self) -> MentionSwapper:
        return MentionSwapper(self.docs)


def make_plan(setup: Setup) -> Plan:
    config = setup.config
    key_counts, vectors = _vocabularies(setup)
    builder = setup.builder.with_vocabularies({name: counted.keys for name, counted in key_counts.items()})
    builder = replace(builder, classes=_classes(setup))
    originals = with_candidate_priors(setup.docs)
    examples = replace(setup, docs=originals).examples(builder)
    docs = oversampled(repeat_corrected(originals, config.corrected_weight), config.oversample)
    if docs != originals:
        examples = builder(docs)

    soft = setup.resources.soft_labels
    soft_labelled = [replace(builder.unlabelled(soft.texts), teacher_scores=soft.scores)] if soft else []
    lengths = np.concatenate([each.lengths for each in (examples, *soft_labelled)])
    config, steps_per_epoch = with_schedule(config, lengths, setup.backbone, setup.docs)
    config = with_unit_width(config, vectors["unit"].values.shape[1] if vectors else None)
    return Plan(
        replace(setup, config=config),
        docs,
        builder,
        examples,
        soft_labelled,
        key_counts,
        vectors,
        steps_per_epoch,
    )


def _vocabularies(setup: Setup) -> tuple[dict[str, KeyCounts], dict[str, Vectors]]:
    """The commonest keys of the training text, and those of any word vectors or initial model."""
    config, featurizer, resources = setup.config, setup.builder.featurizer, setup.resources
    docs = chain(setup.docs, map(Doc, resources.soft_labels.texts if resources.soft_labels else ()))
    features = feature_widths(with_unit_width(config), bool(resources.lists))
    counted = count_features(featurizer, setup.builder.passages(docs), features)
    key_counts = {
        name: counts.commonest(config.max_vocabulary, config.min_bigram_count if "bigram" in name else 1)
        for name, counts in counted.items()
    }
    if resources.vectors and "unit" not in key_counts:
        raise SpanloomError("a pretrained encoder has its own vectors. Leave out --vectors.")
    vectors = (
        load_vectors(resources.vectors, featurizer, key_counts, config.max_vocabulary)
        if resources.vectors
        else {}
    )
    extra_keys = {name: table.keys for name, table in vectors.items()}
    if resources.base:
        extra_keys = resources.base.vocabularies()
    return key_counts | {name: key_counts[name].plus(keys) for name, keys in extra_keys.items()}, vectors


def _classes(setup: Setup) -> dict[str, list[str]]:
    """The values of each whole-text class that the network is to predict."""
    values: dict[str, set[str]] = defaultdict(set)
    for doc in setup.docs if setup.config.class_weight else ():
        for name, value in doc.classes.items():
            if isinstance(value, str) and value:
                values[name].add(value)
    base_classes = (
        setup.resources.base.manifest.classes if setup.resources.base and setup.config.class_weight else {}
    )
    for name, known in base_classes.items():
        if values[name] and (absent := sorted(set(known) - values[name])):
            warn(f"no training record has the {name} {some(absent)}, which the model may forget. Add some.")
        values[name].update(known)
    for name in values:
        if len(values[name]) > MAX_CLASS_VALUES:
            raise SpanloomError(
                f"class {name!r} has {len(values[name]):,} values, and the limit is {MAX_CLASS_VALUES:,}. "
                "Remove it from the records, or learn no classes with --set class_weight=0."
            )
    return {name: sorted(values[name]) for name in sorted(values)}


def _unknown_rates(config: Config, feature: str, counts: Indices) -> NDArray[np.float32]:
    """Each id's dropout rate. Rare ids get the highest, since they are most like what new text will bring."""
    floor, half_at = (config.bigram_dropout, 3.0) if "bigram" in feature else (config.unit_dropout, 0.5)
    rarity = half_at / (half_at + counts.clip(1)) if floor else np.zeros(len(counts))
    return np.concatenate([[0], floor + (1 - floor) * rarity]).astype(np.float32)
