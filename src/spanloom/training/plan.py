"""Settling every open setting from the data, and building the network that they describe."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spanloom.errors import SpanloomError, count, warn
from spanloom.networks.embeddings import Embeddings
from spanloom.networks.network import Network
from spanloom.tagging.decoder import Decoder, Head
from spanloom.tagging.features import UNKNOWN
from spanloom.text.characters import is_spaced
from spanloom.text.doc import Doc
from spanloom.text.tagset import TagSet
from spanloom.text.units import Indices
from spanloom.text.windows import LINE_BREAKS, Windowing
from spanloom.training.augment import swap_mentions
from spanloom.training.config import Config
from spanloom.training.examples import Batch, Encoding, Examples
from spanloom.training.vocabulary import fit_featurizer

MIN_STEPS = 1000  # however little data there is, a network needs about this many updates


@dataclass(frozen=True)
class Plan:
    config: Config  # with no setting left open
    docs: Sequence[Doc]
    encoding: Encoding
    examples: Examples
    hiding: dict[str, NDArray[np.float32]]  # by feature and id: the chance of being replaced by UNKNOWN
    epochs: int
    steps_per_epoch: int
    patience: int

    def network(self) -> Network:
        sizes = {name: len(keys) + 1 for name, keys in self.encoding.featurizer.vocabularies.items()}
        embeddings, config = Embeddings(sizes, _widths(self.config)), self.config
        return Network(embeddings, config.hidden_width, config.layers, config.dropout, self.encoding.tagset)

    def decoder(self, network: Network) -> Decoder:
        """Tags with the network as it stands."""
        encoding, head = self.encoding, Head(self.encoding.tagset, network.head.chain())
        return Decoder(encoding.units, encoding.windowing, encoding.featurizer, network.score, [head])

    def batches(self, random: np.random.Generator) -> Iterator[Batch]:
        """One epoch, in batches of like length and with some units hidden to train the unknown id."""
        examples = self.examples
        if self.config.mention_swap:
            examples = self.encoding(swap_mentions(self.docs, self.config.mention_swap, random))
        order: Indices = np.argsort(examples.lengths * random.uniform(0.9, 1.1, len(examples)))
        groups = np.array_split(np.resize(order, max(len(order), self.steps_per_epoch)), self.steps_per_epoch)
        for index in random.permutation(len(groups)):
            batch = examples.batch(groups[index])
            for name, chances in self.hiding.items():
                ids = batch.ids[name]
                ids[random.random(ids.shape, np.float32) < chances[ids]] = UNKNOWN
            yield batch


def make_plan(docs: Sequence[Doc], labels: tuple[str, ...], config: Config) -> Plan:
    units = config.units or ("words" if is_spaced(doc.text for doc in docs) else "characters")
    spaced = units == "words"
    windowing = _windowing(docs, config.window, 1024 if spaced else 256)
    config = config.but(
        units=units,
        window=windowing.size,
        bigram_width=0 if spaced else 24,
        spelling_width=64 if spaced else 0,
    )

    min_counts = {name: config.min_bigram_count if "bigram" in name else 1 for name in _widths(config)}
    texts = (doc.text[window.start : window.end] for doc in docs for window in windowing(doc.text))
    featurizer, counts = fit_featurizer(texts, units, min_counts, config.max_vocabulary)
    encoding = Encoding(units, windowing, featurizer, TagSet(labels, config.scheme))
    examples = encoding(docs)
    if not len(examples):
        raise SpanloomError("the training data holds no visible text.")
    if examples.misaligned:
        doc, span = examples.misaligned[0]
        warn(
            f"cannot learn {count(len(examples.misaligned), 'span')} with an edge inside a unit, such as "
            f"{span.text!r} ({doc.source or 'no file'}). Move the edges, or use --set units=characters."
        )

    batch_size = config.batch_size or min(max(round(math.sqrt(len(examples)) / 3), 2), 128)
    steps_per_epoch = math.ceil(len(examples) / batch_size)
    usual_epochs = 10 if examples.lengths.sum() > 200_000 else 15
    epochs = config.epochs or max(usual_epochs, min(math.ceil(MIN_STEPS / steps_per_epoch), 100))
    patience = config.patience or max(5, epochs // 2)
    config = config.but(batch_size=batch_size, epochs=epochs, patience=patience)
    hiding = {name: _hiding(config, name, seen) for name, seen in counts.items()}
    return Plan(config, docs, encoding, examples, hiding, epochs, steps_per_epoch, patience)


def _widths(config: Config) -> dict[str, int]:
    widths = {
        "unit": config.unit_width,
        "left_bigram": config.bigram_width,
        "right_bigram": config.bigram_width,
        "shape": config.shape_width,
        "spelling": config.spelling_width,
    }
    return {name: width for name, width in widths.items() if width}


def _windowing(docs: Sequence[Doc], size: int | None, usual_size: int) -> Windowing:
    """Margins hold the longest span with some context, and lines are cut unless a span crosses one."""
    mentions = [span.text for doc in docs for span in doc.spans]
    longest = max(map(len, mentions))
    if size is not None and size < 3 * longest:
        raise SpanloomError(
            f"a window of {size} is too small for the longest span, of {longest} characters. "
            f"Set window to {3 * longest} or more, or leave it unset."
        )
    size = size or max(usual_size, 4 * longest)
    margin = min(max(longest + 8, size // 8), size // 3)
    return Windowing(size, margin, cut_lines=all(map(set(LINE_BREAKS).isdisjoint, mentions)))


def _hiding(config: Config, feature: str, counts: Indices) -> NDArray[np.float32]:
    """Rare entries are hidden most, since it is their like that will be unknown in new text."""
    base, even_at = (config.bigram_dropout, 3.0) if "bigram" in feature else (config.unit_dropout, 0.5)
    rarity = even_at / (even_at + counts) if base else np.zeros(len(counts))
    return np.concatenate([[0], base + (1 - base) * rarity]).astype(np.float32)
