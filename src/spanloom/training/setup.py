"""The choices about text that an HMM, a feature CRF and a network all make before they are fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from spanloom.errors import SpanloomError, count, warn
from spanloom.metrics.checks import label_counts
from spanloom.model.config import Config
from spanloom.model.folder import ModelFiles
from spanloom.model.profile import profile_of
from spanloom.networks.backbones.base import Backbone
from spanloom.networks.backbones.registry import backbone_type
from spanloom.tagging.assembly import assemble
from spanloom.tagging.features.featurizer import Featurizer
from spanloom.tagging.features.lexicon import Lexicon
from spanloom.tagging.features.pieces import PIECES
from spanloom.tagging.numbers import labels_that_cut_numbers
from spanloom.tagging.packing import with_inputs_and_heads
from spanloom.text.doc import Doc
from spanloom.text.folding import standard_folding
from spanloom.text.overlaps import Layout
from spanloom.training import settings
from spanloom.training.data.examples import ExampleBuilder, Examples
from spanloom.training.data.vocabulary import count_features
from spanloom.training.resources import Resources

_WHOLE_LINE = 16_384
_MAX_UNKNOWN_SHARE = 0.2


@dataclass(frozen=True)
class Setup:
    """The units, windows, features and backbone that are chosen for some training records."""

    config: Config
    docs: Sequence[Doc]
    resources: Resources
    backbone: Backbone
    builder: ExampleBuilder  # with no vocabulary yet
    whole_numbers: list[str]  # the labels that never start or end inside a number

    @classmethod
    def of(
        cls, config: Config, docs: Sequence[Doc], layout: Layout, resources: Resources, spaced: bool
    ) -> "Setup":
        units = settings.unit_kind(config, spaced, bool(resources.segmenter))
        config = settings.with_backbone_defaults(config, resources.backbone)
        backbone = resources.backbone or backbone_type(config.encoder).open(config, units, spaced)
        backbone, config = backbone.configured(config)
        windowing = settings.windowing_for(config, docs, resources, units, backbone.capacity)
        config = settings.with_data_defaults(config, docs, resources, backbone, units, windowing.size)
        folding = (resources.base and resources.base.manifest.folding) or standard_folding()
        featurizer = Featurizer(
            units,
            folding,
            lexicon=Lexicon(resources.lists, folding) if resources.lists else None,
            segmenter=assemble(resources.segmenter) if resources.segmenter else None,
            columns=_columns(docs) if config.columns else 0,
            pieces=backbone.pieces,
        )
        complete_labels = resources.base_layout.labels if resources.base_layout else ()
        coverage = config.coverage if isinstance(config.coverage, dict) else {}  # see `with_coverage`
        builder = ExampleBuilder(
            windowing, featurizer, layout, coverage=coverage, complete_labels=complete_labels
        )
        return cls(config, docs, resources, backbone, builder, _whole_numbers(docs, layout, resources))

    def whole_lines(self, features: Sequence[str]) -> tuple[ExampleBuilder, Examples]:
        """The builder and examples for an HMM or a feature CRF: every key is kept, and lines stay whole."""
        builder = replace(self.builder, windowing=replace(self.builder.windowing, size=_WHOLE_LINE))
        key_counts = count_features(builder.featurizer, builder.passages(self.docs), features)
        builder = builder.with_vocabularies({name: counted.keys for name, counted in key_counts.items()})
        return builder, self.examples(builder)

    def examples(self, builder: ExampleBuilder) -> Examples:
        """The training examples. Warns of unknown units, and of spans with an edge inside a unit."""
        examples = builder(self.docs)
        if not len(examples):
            raise SpanloomError("the training data holds no visible text.")
        if pieces := self.backbone.pieces:
            share, name = (examples.ids[PIECES][:, 0] == pieces.unknown).mean(), self.config.encoder
            if share > _MAX_UNKNOWN_SHARE:
                warn(f"{name} lacks {share:.0%} of the text's units. Check that it knows the language.")
        if examples.misaligned:
            doc, span = examples.misaligned[0]
            share = len(examples.misaligned) / label_counts(self.docs).total()
            remedy = "leave out --segmenter" if self.resources.segmenter else "use --set units=characters"
            warn(
                f"cannot learn {count(len(examples.misaligned), 'span')} ({share:.1%}) with an edge inside a "
                f"unit, such as {span.text!r} ({doc.source or 'no file'}). Move the edges, or {remedy}."
            )
        return examples

    def model_files(self, builder: ExampleBuilder) -> ModelFiles:
        """All of the model but its weights. `builder` has the final vocabularies and classes."""
        base, segmenter = self.resources.base, self.resources.segmenter
        profile = profile_of(self.docs, base.manifest.profile if base else None)
        model = ModelFiles.empty(self.config.resolved(), profile)
        model = with_inputs_and_heads(model, self.builder.windowing, builder.featurizer, builder.layout)
        model = self.backbone.saved_in(
            model.updated(classes=builder.classes, whole_numbers=self.whole_numbers)
        )
        return model.with_segmenter(segmenter) if segmenter else model


def _whole_numbers(docs: Sequence[Doc], layout: Layout, resources: Resources) -> list[str]:
    """The labels that never cut a number, in the records or in a teacher's or an initial model's data."""
    may_cut = labels_that_cut_numbers(docs)
    if source := resources.base.manifest if resources.base else resources.teacher:
        # If that model did not record this, only the labels that the records have are judged.
        whole = label_counts(docs) if source.whole_numbers is None else source.whole_numbers
        may_cut |= set(source.layout.labels).difference(whole)
    return [label for label in layout.labels if label not in may_cut]


def _columns(docs: Sequence[Doc]) -> int:
    if columns := max((len(word.features) for doc in docs for word in doc.words), default=0):
        return columns
    raise SpanloomError(
        "columns=true needs words with features, such as a file with parts of speech between its tokens "
        "and its tags. The training data has none."
    )
