"""A model's manifest.json: its fields, and the migrations from earlier formats.

A field with a default is left out of the file while it has that default.
"""

import json
from collections.abc import Mapping
from typing import Any, Self, TypedDict, cast

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from spanloom.model.calibration import Calibration
from spanloom.model.mentions import MentionFilter
from spanloom.text.folding import Folding
from spanloom.text.overlaps import Layout, Scope
from spanloom.text.tagset import InnerScheme
from spanloom.text.windows import Windowing

FORMAT = 2
SUPPORTED_FORMATS = (1, 2)

Json = Mapping[str, Any]


class Entry(Struct, frozen=True, omit_defaults=True):
    def updated(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def to_json(self) -> dict[str, Any]:
        """Exactly as it is read back from the file."""
        return dict(json.loads(json.dumps(msgspec.to_builtins(self, enc_hook=float))))  # for NumPy's


class DictionaryEntry(Entry, frozen=True):
    file: str
    words: dict[str, int]  # how many each label has


class SpecialTokens(Entry, frozen=True):
    """Token ids, such as those of [CLS], [SEP] and [UNK]."""

    opening: int
    closing: int
    unknown: int


class BackboneEntry(Entry, frozen=True):
    name: str
    file: str  # its vocabulary
    special_tokens: SpecialTokens | None = field(name="marks")  # the small encoder has none
    config: dict[str, Any]  # the backbone's own


class HubEntry(Entry, frozen=True):
    """How a model that was converted from the hub reads and tags."""

    tokenizer: str
    whole_words: bool
    tags: list[tuple[str, str]]  # the prefix and label of each row of its classifier


class ScorerEntry(Entry, frozen=True):
    kind: str  # "linear" or "onnx"
    weights: str
    vocabularies: str
    columns: int
    dictionary: DictionaryEntry | None
    graph: str = ""
    initializers: tuple[str, ...] = ()  # the names of the weights that the graph takes
    backbone: BackboneEntry | None = field(default=None, name="encoder")
    hub: HubEntry | None = None
    int8: bool = False  # whether `optimize` has stored the weights in int8
    int8_products: bool = False  # whether the fused scorer multiplies in int8, and not in float32
    strongest: str | None = None  # the file of a feature CRF's strongest features


class HeadEntry(Entry, frozen=True):
    scorer: int
    labels: tuple[str, ...]
    scheme: str
    depth: int
    domain: str | None
    chain: dict[str, str]  # the names of its weights: "moves", "start" and "end"
    calibration: Calibration

    @property
    def scope(self) -> Scope:
        return Scope(self.labels, cast(InnerScheme, self.scheme), self.depth, self.domain)


class MentionClassifierEntry(Entry, frozen=True):
    graph: str
    initializers: tuple[str, ...]
    calibration: Calibration
    threshold: float


class RulesEntry(Entry, frozen=True):
    file: str
    forced: bool  # laid over a model after training
    learned: bool  # from labelled records, whose mentions it then holds
    labels: tuple[str, ...]
    words: int
    patterns: tuple[str, ...]


class Profile(Entry, frozen=True):
    """A summary of the training data that holds none of its text."""

    records: int
    characters: int
    length_deciles: list[float]
    labels: dict[str, int]
    mentions: dict[str, Any] | str  # see `MentionFilter.from_json`


class Training(TypedDict, total=False):
    preset: str | None
    seed: int | None
    dev: str | None  # "given" or "held out"
    init: bool
    best_epoch: int
    vectors: dict[str, dict[str, float]] | None  # how much of the text they cover, by feature
    adapted_characters: int  # how much of --adapt-to's text was learnt from
    distilled: dict[str, Any]
    converted: str  # the hub model's name


class Manifest(Entry, frozen=True):
    format: int
    spanloom: str  # the release that made the model
    checksums: dict[str, str]
    config: dict[str, Any]  # `Config.resolved`
    training: Training
    parameters: int
    dev: dict[str, Any] | None  # `Evaluation.to_dict`, and what `training.dev_scores` adds
    scorers: tuple[ScorerEntry, ...]  # one, or none for a model of rules
    heads: tuple[HeadEntry, ...]
    overlaps: list[tuple[str, str, str]] | None
    mention_classifier: MentionClassifierEntry | None = field(name="typer")
    classes: dict[str, list[str]]
    rules: tuple[RulesEntry, ...]
    segmenter: "Manifest | None"
    whole_numbers: list[str] | None  # the labels that never cut a number; `None` if that is not known
    profile: Profile
    units: str | None = None
    windows: Windowing | None = None
    folding: Folding | None = None
    int8: dict[str, Any] | None = None  # what `optimize` measured

    @classmethod
    def from_json(cls, stored: Json) -> "Manifest":
        """From any supported format. Raises `msgspec.ValidationError` for a damaged one."""
        return msgspec.convert(_from_format_1(stored) if stored["format"] == 1 else stored, cls)

    @property
    def kind(self) -> str:
        """One of "rules", "hmm", "crf" and "network"."""
        return str(self.config["model"])

    @property
    def scorer(self) -> ScorerEntry:
        return self.scorers[0]

    @property
    def labels(self) -> tuple[str, ...]:
        of_rules = (label for layer in self.rules for label in layer.labels)
        return tuple(sorted({*self.layout.labels, *of_rules}))

    @property
    def layout(self) -> Layout:
        overlaps = None if self.overlaps is None else frozenset(self.overlaps)
        return Layout([head.scope for head in self.heads], overlaps)

    @property
    def trained_mentions(self) -> MentionFilter | None:
        """The filter of training mentions. `None` if it is saturated, or if a hub model came without its
        data."""
        mentions = MentionFilter.from_json(self.profile.mentions)
        return None if "converted" in self.training or mentions.is_saturated else mentions

    def for_saving(self) -> "Manifest":
        """Blur the exact mention hashes that format 1 kept. They are used only until the model is saved
        again."""
        profile = self.profile.updated(mentions=MentionFilter.from_json(self.profile.mentions).to_json())
        return self.updated(profile=profile, segmenter=self.segmenter and self.segmenter.for_saving())


def _from_format_1(stored: Json) -> Json:
    """Format 1 had no `whole_numbers`, so its models go on giving the spans that they did."""
    segmenter = stored.get("segmenter")
    return {
        **stored,
        "format": 2,
        "whole_numbers": None,
        "segmenter": _from_format_1(segmenter) if isinstance(segmenter, Mapping) else segmenter,
    }


def to_format_1(migrated: Json) -> Json:
    """Undo the migration. A folder job's stamps may identify a model by a hash of its format-1 manifest."""
    kept = {key: value for key, value in migrated.items() if key != "whole_numbers"}
    return kept | {"format": 1, "segmenter": kept["segmenter"] and to_format_1(kept["segmenter"])}
