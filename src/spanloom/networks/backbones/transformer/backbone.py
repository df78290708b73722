"""The transformer backbone: its weights, and how text becomes its tokens."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self, cast

import torch
from torch import Tensor

from spanloom.errors import SpanloomError
from spanloom.model.config import Config
from spanloom.model.folder import ModelFiles
from spanloom.model.manifest import BackboneEntry, SpecialTokens
from spanloom.networks.backbones.base import Backbone
from spanloom.networks.backbones.transformer import hub
from spanloom.networks.backbones.transformer.module import Transformer
from spanloom.tagging.features.pieces import Pieces, open_pieces
from spanloom.text.folding import standard_folding
from spanloom.text.units import UnitKind

CHINESE, ENGLISH = "google-bert/bert-base-chinese", "google-bert/bert-base-cased"
FILES = {"characters": "characters.json", "words": "tokenizer.json"}

_PREFIX = f"{Transformer.prefix}.model."  # of its weights' names in a network
_LOOKALIKES = dict(zip("“”„‘’—–―…•", '"""\'\'---.·', strict=True))


@dataclass(frozen=True)
class TransformerBackbone(Backbone):
    name: str
    units: UnitKind
    config: dict[str, Any]  # the transformers library's config
    special_tokens: SpecialTokens
    vocabulary: bytes  # a table of characters, or a tokenizer
    weights: Mapping[str, Tensor]

    defaults: ClassVar[Mapping[str, Any]] = {
        **dict.fromkeys(("unit_width", "bigram_width", "spelling_width", "shape_width"), 0),
        "residual": True,  # new layers would scramble its states, until they had learnt to pass them on
        "dropout": 0.1,
        "averaging": 0.0,
        "learning_rate": 1e-3,
        "schedule": "linear",
        "warmup": 0.1,
        "weight_decay": 0.01,
        "clip": 1.0,
        "max_batch_size": 32,
        "dev_margin": 2.0,
    }
    mention_swap = 0.0
    uses_all_cores = True
    units_per_pass = 4096  # for which BERT-base keeps about 3 GB
    usual_capacity = 510

    @classmethod
    def open(cls, config: Config, units: UnitKind, spaced: bool) -> Self:
        name = encoder_name(config.encoder, spaced)
        model, tokenizer, _ = hub.open_model(name)
        return cls.of(name, model, tokenizer, units)

    @classmethod
    def of(cls, name: str, model: Any, tokenizer: Any, units: UnitKind) -> Self:
        special_tokens = SpecialTokens(tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.unk_token_id)
        if units == "words":
            vocabulary = tokenizer.backend_tokenizer.to_str()
        else:
            vocabulary = json.dumps(_characters(tokenizer), ensure_ascii=False, sort_keys=True)
        config = json.loads(model.config.to_json_string())
        return cls(name, units, config, special_tokens, vocabulary.encode(), model.base_model.state_dict())

    @classmethod
    def stored(cls, model: ModelFiles) -> Self:
        hub.require_transformers()
        entry, units = model.manifest.scorer.backbone, cast(UnitKind, model.manifest.units)
        assert entry
        assert entry.special_tokens
        weights = {
            name.removeprefix(_PREFIX): torch.from_numpy(array)
            for name, array in model.weights().items()
            if name.startswith(_PREFIX)
        }
        return cls(entry.name, units, entry.config, entry.special_tokens, model.files[entry.file], weights)

    def saved_in(self, model: ModelFiles) -> ModelFiles:
        entry = BackboneEntry(self.name, FILES[self.units], self.special_tokens, self.config)
        return model.with_scorer({entry.file: self.vocabulary}, backbone=entry)

    @staticmethod
    def batch_size(examples: int) -> int:
        return max(examples // 100, 4)

    @staticmethod
    def epochs(steps_per_epoch: int, units: int, matched: bool) -> int:
        """However little data there is, fine-tuning needs about 350 updates."""
        return max(3, min(math.ceil(350 / steps_per_epoch), 10))

    @property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(self.vocabulary)
        for name, weight in sorted(self.weights.items()):
            if not name.startswith("pooler."):  # which is never used, and is random where a model lacks it
                digest.update(weight.cpu().contiguous().numpy().data)
        return digest.hexdigest()

    def configured(self, config: Config) -> tuple[Self, Config]:
        backbone = self.truncated(config.encoder_layers)
        return backbone, config.model_copy(update={"encoder": self.name, "encoder_layers": backbone.layers})

    @cached_property
    def pieces(self) -> Pieces:
        return open_pieces(self.units, self.vocabulary, self.special_tokens.unknown)

    @property
    def layers(self) -> int:
        return int(self._config().num_hidden_layers)

    @cached_property
    def capacity(self) -> int:
        return self._uninitialised().capacity

    def truncated(self, layers: int | None) -> Self:
        if layers is None:
            return self
        if layers > self.layers:
            raise SpanloomError(f"cannot keep {layers} layers of an encoder that has {self.layers}.")
        return replace(self, config=json.loads(self._config(num_hidden_layers=layers).to_json_string()))

    def module(self) -> Transformer:
        transformer = self._uninitialised("cpu")
        transformer.model.load_state_dict(
            {name: self.weights[name] for name in transformer.model.state_dict()}
        )
        return transformer

    def _uninitialised(self, device: str = "meta") -> Transformer:
        from transformers import AutoModel
        from transformers.initialization import no_init_weights

        with torch.device(device), no_init_weights():
            model = AutoModel.from_config(self._config(), dtype=torch.float32)  # type: ignore[no-untyped-call]
        model.pooler = None
        return Transformer(model, self.special_tokens)

    def _config(self, **changes: int) -> Any:
        from transformers import AutoConfig

        config = AutoConfig.for_model(**self.config)
        config.update(changes)
        return config


def encoder_name(setting: str, spaced: bool) -> str:
    return setting if setting != "auto" else ENGLISH if spaced else CHINESE


def _characters(tokenizer: Any) -> dict[str, int]:
    """Each character's token id. A character that the tokenizer lacks gets the id of its folded form."""
    vocabulary = tokenizer.get_vocab()
    known = {token[-1]: id for token, id in vocabulary.items() if token[:-1] == "▁"}
    known |= {token: id for token, id in vocabulary.items() if len(token) == 1}
    folding = standard_folding()
    plainer = dict(zip(folding.source, folding.target, strict=True)) | _LOOKALIKES
    table = {character: known[plain] for character, plain in plainer.items() if plain in known} | known
    if tokenizer.is_fast and (normalizer := tokenizer.backend_tokenizer.normalizer):
        normal = {character: normalizer.normalize_str(character).strip() for character in [*known, *plainer]}
        table |= {character: known[form] for character, form in normal.items() if form in known}
    if (space := vocabulary.get("[unused1]", vocabulary.get("▁"))) is not None:
        table |= dict.fromkeys(filter(str.isspace, map(chr, range(0x3001))), space)
    return table
