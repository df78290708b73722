"""Settling every open setting of a network from the data, and building the network that they describe."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray

from spanloom.errors import SpanloomError, some, warn
from spanloom.networks.embeddings import Embeddings
from spanloom.networks.encoders import Encoder
from spanloom.networks.heads import HEADS
from spanloom.networks.network import Network
from spanloom.networks.typer import MentionTyper
from spanloom.tagging.decoder import Decoder
from spanloom.tagging.featurizer import UNKNOWN
from spanloom.tagging.heads import Head
from spanloom.tagging.stream import Pipeline
from spanloom.tagging.typer import Typer
from spanloom.text.doc import Doc, is_matched
from spanloom.text.units import Indices
from spanloom.training.augment import Swapper
from spanloom.training.candidates import weighed
from spanloom.training.config import Config
from spanloom.training.distant import favouring_corrected
from spanloom.training.examples import Batch, Encoding, Examples
from spanloom.training.imbalance import oversampled
from spanloom.training.inherit import inherit
from spanloom.training.job import Job
from spanloom.training.pretrained import Vectors, load_vectors
from spanloom.training.vocabulary import Tally, count_features

MIN_STEPS = 1000  # however little data there is, a network needs about this many updates
MAX_CLASS_VALUES = 2000


@dataclass(frozen=True)
class Plan:
    job: Job  # whose config has no setting left open
    docs: Sequence[Doc]  # of one epoch
    encoding: Encoding
    examples: Examples
    tallies: Mapping[str, Tally]
    vectors: Mapping[str, Vectors]
    epochs: int
    steps_per_epoch: int
    patience: int

    @property
    def config(self) -> Config:
        return self.job.config

    def network(self) -> Network:
        config, widths = self.config, _widths(self.job)
        sizes = {name: len(tally.keys) + 1 for name, tally in self.tallies.items()}
        embeddings = Embeddings(sizes, widths, config.spelling, config.letter_width or 0)
        shape = config.hidden_width, config.layers, config.attention_width, config.cnn_width
        encoder = Encoder(embeddings.width, *shape, config.dropout)
        heads = [HEADS[config.head](encoder.width, scope.tagset) for scope in self.encoding.layout.scopes]
        typer = None
        if types := list(map(len, self.encoding.layout.domains.values())):
            typer = MentionTyper(
                embeddings.width, config.hidden_width, config.typer_width, types, config.dropout
            )
        network = Network(embeddings, encoder, heads, map(len, self.encoding.classes.values()), typer)
        for name, vectors in self.vectors.items():
            rows, values = (
                np.searchsorted(self.tallies[name].keys, vectors.keys) + 1,
                vectors.at_width(widths[name]),
            )
            table = embeddings.get_parameter(f"features.{name}.weight").detach()
            table[rows, : values.shape[1]] = torch.from_numpy(values)
        if self.job.sources.base:
            inherit(network, self.encoding, self.job.sources.base)
        return network

    def pipeline(self, network: Network) -> Pipeline:
        """Tags with the network as it stands."""
        encoding, layout = self.encoding, self.encoding.layout
        heads = [Head(scope, head.chain()) for scope, head in zip(layout.scopes, network.heads, strict=True)]
        typer = (
            Typer(network.typer.score, layout.domains, self.config.domain_threshold)
            if network.typer
            else None
        )
        reading = encoding.windowing, encoding.featurizer, network.score
        return Pipeline(Decoder(*reading, heads, encoding.classes, layout.overlaps, typer))

    def batches(self, random: np.random.Generator) -> Iterator[Batch]:
        """One epoch, in batches of like length and with some units hidden to train the unknown id."""
        examples = self.examples
        if self.config.mention_swap:
            examples = self.encoding(self._swapper(self.config.mention_swap, random))
        hiding = {name: _hiding(self.config, name, tally.counts) for name, tally in self.tallies.items()}
        order: Indices = np.argsort(examples.lengths * random.uniform(0.9, 1.1, len(examples)))
        groups = np.array_split(np.resize(order, max(len(order), self.steps_per_epoch)), self.steps_per_epoch)
        for index in random.permutation(len(groups)):
            batch = examples.batch(groups[index])
            for name, chances in hiding.items():
                ids = batch.ids[name]
                ids[random.random(ids.shape, np.float32) < chances[ids]] = UNKNOWN
            yield batch

    @cached_property
    def _swapper(self) -> Swapper:
        return Swapper(self.docs)


def make_plan(job: Job) -> Plan:
    worded, base = job.config.units == "words", job.sources.base
    config = job.config.but(
        bigram_width=0 if worded else 24,
        spelling_width=64 if worded else 0,
        letter_width=64 if job.sources.segmenter else 24,
        # Left in their own contexts, the listed words would be all that the network learns.
        mention_swap=0.7 if 2 * sum(map(is_matched, job.docs)) > len(job.docs) else 0.2,
        # What a trained network knows must be neither shaken loose nor left to decay.
        learning_rate=0.003 if base else 0.01,
        weight_decay=0.0 if base else 0.03,
    )
    tallies, vectors = _vocabularies(replace(job, config=config))
    encoding = job.encoding.knowing({name: tally.keys for name, tally in tallies.items()})
    encoding = replace(encoding, classes=_classes(job))
    distinct = weighed(job.docs)
    examples = replace(job, docs=distinct).examples(encoding)
    docs = oversampled(favouring_corrected(distinct, config.corrected_weight), config.oversample)
    if docs != distinct:
        examples = encoding(docs)

    batch_size = config.batch_size or min(max(round(math.sqrt(len(examples)) / 3), 2), 128)
    steps_per_epoch = math.ceil(len(examples) / batch_size)
    usual_epochs = 10 if examples.lengths.sum() > 200_000 else 15
    epochs = config.epochs or max(usual_epochs, min(math.ceil(MIN_STEPS / steps_per_epoch), 100))
    patience = config.patience or max(5, epochs // 2)
    unit_width = vectors["unit"].values.shape[1] if vectors else 64
    config = config.but(unit_width=unit_width, batch_size=batch_size, epochs=epochs, patience=patience)
    job = replace(job, config=config)
    return Plan(job, docs, encoding, examples, tallies, vectors, epochs, steps_per_epoch, patience)


def _widths(job: Job) -> dict[str, int]:
    config = job.config
    widths = {
        "unit": config.unit_width,
        "left_bigram": config.bigram_width,
        "right_bigram": config.bigram_width,
        "shape": config.shape_width,
        "spelling": config.spelling_width,
        "dictionary": config.dictionary_width if job.sources.lists else 0,
    }
    return {name: width or 0 for name, width in widths.items() if width != 0}


def _vocabularies(job: Job) -> tuple[dict[str, Tally], dict[str, Vectors]]:
    """The commonest keys of the training text, with those that vectors or an earlier model bring."""
    config, featurizer, sources = job.config, job.encoding.featurizer, job.sources
    counted = count_features(featurizer, job.encoding.passages(job.docs), _widths(job))
    tallies = {
        name: tally.commonest(config.max_vocabulary, config.min_bigram_count if "bigram" in name else 1)
        for name, tally in counted.items()
    }
    vectors = (
        load_vectors(sources.vectors, featurizer, tallies, config.max_vocabulary) if sources.vectors else {}
    )
    brought = {name: table.keys for name, table in vectors.items()}
    if sources.base:
        brought = sources.base.arrays(sources.base.manifest["scorers"][0]["vocabularies"])
    return tallies | {name: tallies[name].plus(keys) for name, keys in brought.items()}, vectors


def _classes(job: Job) -> dict[str, list[str]]:
    """The values of each whole-text class that the network is to predict."""
    values: dict[str, set[str]] = defaultdict(set)
    for doc in job.docs if job.config.class_weight else ():
        for name, value in doc.classes.items():
            if isinstance(value, str) and value:
                values[name].add(value)
    earlier = job.sources.base.manifest["classes"] if job.sources.base and job.config.class_weight else {}
    for name, known in earlier.items():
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


def _hiding(config: Config, feature: str, counts: Indices) -> NDArray[np.float32]:
    """Each id's chance of being hidden: highest for the rare, whose like will be unknown in new text."""
    base, even_at = (config.bigram_dropout, 3.0) if "bigram" in feature else (config.unit_dropout, 0.5)
    rarity = even_at / (even_at + counts.clip(1)) if base else np.zeros(len(counts))
    return np.concatenate([[0], base + (1 - base) * rarity]).astype(np.float32)
