"""The network that a config describes: a new one, or a saved model's."""

from collections.abc import Mapping, Sequence

import torch

from spanloom.model.config import Config
from spanloom.model.folder import ModelFiles
from spanloom.networks.argmax import ArgmaxHead
from spanloom.networks.backbones.base import Backbone
from spanloom.networks.backbones.registry import stored_backbone
from spanloom.networks.embeddings import Embeddings
from spanloom.networks.encoders import Encoder
from spanloom.networks.heads import HEADS
from spanloom.networks.mention_classifier import MentionNetwork
from spanloom.networks.network import Network
from spanloom.tagging.features.keys import INPUT_ORDER
from spanloom.text.overlaps import Layout
from spanloom.text.schemes import Tag


def build_network(
    config: Config,
    sizes: Mapping[str, int],
    layout: Layout,
    classes: Mapping[str, Sequence[str]],
    backbone: Backbone,
) -> Network:
    """`sizes` gives the number of known keys of each feature."""
    rows = {name: size + 1 for name, size in sizes.items()}  # one more for the unknown id
    widths = feature_widths(config, "dictionary" in sizes)
    embeddings = Embeddings(rows, widths, config.spelling, config.letter_width or 0)
    module = backbone.module()
    width = module.reading(embeddings.width).width if module else embeddings.width
    shape = config.hidden_width, config.layers, config.attention_width, config.cnn_width
    encoder = Encoder(width, *shape, config.dropout, config.residual)
    heads = [HEADS[config.head](encoder.width, scope.tagset) for scope in layout.scopes]
    second_stage = None
    if types := list(map(len, layout.domains.values())):
        second_stage = MentionNetwork(width, config.hidden_width, config.typer_width, types, config.dropout)
    return Network(embeddings, encoder, heads, map(len, classes.values()), second_stage, module)


def feature_widths(config: Config, dictionary: bool) -> dict[str, int]:
    widths = {
        "unit": config.unit_width,
        "left_bigram": config.bigram_width,
        "right_bigram": config.bigram_width,
        "shape": config.shape_width,
        "spelling": config.spelling_width,
        "dictionary": config.dictionary_width * dictionary,
    }
    return {name: width for name in INPUT_ORDER if (width := widths[name])}


def load_network(model: ModelFiles) -> Network:
    """A saved network, ready to score."""
    manifest, weights = model.manifest, model.weights()
    config = Config.model_construct(**manifest.config)
    sizes = {name: len(keys) for name, keys in model.vocabularies().items()}
    with torch.random.fork_rng([]):
        network = build_network(config, sizes, manifest.layout, manifest.classes, stored_backbone(model))
        if hub := manifest.scorer.hub:
            tags = [Tag(*tag) for tag in hub.tags]
            network.heads[0] = ArgmaxHead(network.encoder.width, network.heads[0].tagset, tags)  # type: ignore[index]
    network.load_state_dict({name: torch.from_numpy(weights[name]) for name in network.state_dict()})
    return network.eval()
