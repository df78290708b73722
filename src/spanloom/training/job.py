"""What a run starts from, and the choices about text that every model with a chain shares."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from spanloom.errors import SpanloomError, count, quote, warn
from spanloom.metrics.checks import label_counts
from spanloom.tagging.assembly import assemble
from spanloom.tagging.featurizer import Featurizer
from spanloom.tagging.folder import ModelFiles
from spanloom.tagging.lexicon import Lexicon
from spanloom.text.characters import is_spaced
from spanloom.text.doc import Doc, place
from spanloom.text.folding import Folding
from spanloom.text.overlaps import Layout
from spanloom.text.windows import LINE_BREAKS, Windowing
from spanloom.training.config import Config
from spanloom.training.examples import Encoding, Examples
from spanloom.training.vocabulary import count_features, standard_folding

MAX_LISTS = 100
_WHOLE_LINE = 16_384


@dataclass(frozen=True)
class Sources:
    """What a model is made from, besides its records."""

    lists: Mapping[str, Sequence[str]] = field(default_factory=dict)
    segmenter: ModelFiles | None = None
    vectors: Path | None = None
    base: ModelFiles | None = None  # the model to continue from

    def __post_init__(self) -> None:
        if len(self.lists) > MAX_LISTS:
            raise SpanloomError(
                f"{len(self.lists)} word lists are over the limit of {MAX_LISTS}. Merge some."
            )

    @classmethod
    def continuing(cls, base: ModelFiles) -> "Sources":
        dictionary = base.manifest["scorers"][0]["dictionary"]
        lists = json.loads(base.files[dictionary["file"]]) if dictionary else {}
        return cls(lists, base.part("segmenter"), base=base)

    @property
    def layout(self) -> Layout | None:
        return Layout.stored(self.base.manifest) if self.base else None


@dataclass(frozen=True)
class Job:
    config: Config  # with units and window settled
    docs: Sequence[Doc]
    sources: Sources
    encoding: Encoding  # with no vocabulary yet

    @classmethod
    def of(cls, config: Config, docs: Sequence[Doc], layout: Layout, sources: Sources) -> "Job":
        if sources.segmenter and config.units == "characters":
            raise SpanloomError("a segmenter makes word units. Leave out --segmenter, or units=characters.")
        worded = sources.segmenter or is_spaced(doc.text for doc in docs)
        units = config.units or ("words" if worded else "characters")
        usual_size = 1024 if units == "words" and not sources.segmenter else 256
        earlier = Windowing(**sources.base.manifest["windows"]) if sources.base else None
        windowing = _windowing(docs, config.window, usual_size, earlier)
        folding = Folding(**sources.base.manifest["folding"]) if sources.base else standard_folding()
        featurizer = Featurizer(
            units,
            folding,
            lexicon=Lexicon(sources.lists, folding) if sources.lists else None,
            segmenter=assemble(sources.segmenter) if sources.segmenter else None,
            columns=_columns(docs) if config.columns else 0,
        )
        config = config.but(units=units, window=windowing.size)
        settled = sources.layout.labels if sources.layout else ()
        encoding = Encoding(windowing, featurizer, layout, coverage=config.coverage, settled=settled)
        return cls(config, docs, sources, encoding)

    def whole_lines(self, features: Sequence[str]) -> tuple[Encoding, Examples]:
        """For the models that count or fit all at once: every key is kept, and windows seldom cut a span."""
        encoding = replace(self.encoding, windowing=replace(self.encoding.windowing, size=_WHOLE_LINE))
        tallies = count_features(encoding.featurizer, encoding.passages(self.docs), features)
        encoding = encoding.knowing({name: tally.keys for name, tally in tallies.items()})
        return encoding, self.examples(encoding)

    def examples(self, encoding: Encoding) -> Examples:
        """The training examples, with a warning of any spans that the units cannot give."""
        examples = encoding(self.docs)
        if not len(examples):
            raise SpanloomError("the training data holds no visible text.")
        if examples.misaligned:
            (doc, span), share = (
                examples.misaligned[0],
                len(examples.misaligned) / label_counts(self.docs).total(),
            )
            remedy = "leave out --segmenter" if self.sources.segmenter else "use --set units=characters"
            warn(
                f"cannot learn {count(len(examples.misaligned), 'span')} ({share:.1%}) with an edge inside a "
                f"unit, such as {span.text!r} ({doc.source or 'no file'}). Move the edges, or {remedy}."
            )
        return examples


def _windowing(
    docs: Sequence[Doc], size: int | None, usual_size: int, earlier: Windowing | None
) -> Windowing:
    """Margins hold the longest span with some context, and lines are cut unless a span crosses one."""
    mentions = [(span.text, place(doc, index)) for index, doc in enumerate(docs) for span in doc.spans]
    text, where = max(mentions, key=lambda mention: len(mention[0]))
    if size is not None and size < 3 * len(text):
        raise SpanloomError(
            f"a window of {size} is too small for the longest span, of {len(text)} characters. "
            f"Set window to {3 * len(text)} or more, or leave it unset."
        )
    if size is None and len(text) > usual_size:
        warn(
            f"{where}: a span of {len(text):,} characters makes every window longer. Check that it is meant."
        )
    size = size or max(earlier.size if earlier else usual_size, 4 * len(text))
    margin = min(max(len(text) + 8, size // 8, earlier.margin if earlier else 0), size // 3)
    crossing = next((mention for mention in mentions if not set(LINE_BREAKS).isdisjoint(mention[0])), None)
    if crossing:
        warn(f"{crossing[1]}: {quote(crossing[0])} crosses a line break, so the model will read across them.")
    return Windowing(size, margin, cut_lines=not crossing and (not earlier or earlier.cut_lines))


def _columns(docs: Sequence[Doc]) -> int:
    if columns := max((len(word.features) for doc in docs for word in doc.words), default=0):
        return columns
    raise SpanloomError(
        "columns=true needs words with features, such as a file with parts of speech between its tokens "
        "and its tags. The training data has none."
    )
