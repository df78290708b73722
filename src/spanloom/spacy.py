"""A spaCy component, which spaCy finds by itself: `nlp.add_pipe("spanloom", config={"model": PATH})`."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from spacy.language import Language
from spacy.tokens import Doc, SpanGroup
from spacy.util import filter_spans

if TYPE_CHECKING:
    from spanloom.tagging.tagger import Tagger


@Language.factory(
    "spanloom", default_config={"spans_key": "spanloom", "min_score": 0.0}, assigns=["doc.ents", "doc.spans"]
)
class Component:
    """`doc.spans[spans_key]` gets every span, and `doc.ents` the longest of any that overlap.

    A span is widened to whole tokens. The group's `attrs` have each one's probability and exact offsets.
    """

    def __init__(self, nlp: Language, name: str, model: str, spans_key: str, min_score: float) -> None:
        self.model, self.spans_key, self.min_score = model, spans_key, min_score

    @cached_property
    def tagger(self) -> "Tagger":
        """Opened late, since a saved pipeline has a copy of its own."""
        from spanloom.training.opening import load

        return load(self.model)

    def __call__(self, doc: Doc) -> Doc:
        (doc,) = self.pipe([doc])
        return doc

    def pipe(self, docs: Iterable[Doc], batch_size: int = 0) -> Iterator[Doc]:
        docs, copies = tee(docs)
        tagged = self.tagger.tag_many((doc.text for doc in copies), min_score=self.min_score)
        for doc, found in zip(docs, tagged, strict=True):
            spans: list[Any] = [doc.char_span(*span.key, alignment_mode="expand") for span in found.spans]
            attrs = {
                "scores": [span.score for span in found.spans],
                "offsets": [s.key[:2] for s in found.spans],
            }
            doc.spans[self.spans_key] = SpanGroup(doc, name=self.spans_key, spans=spans, attrs=attrs)
            doc.set_ents(filter_spans(spans))
            yield doc

    def to_disk(self, path: Path, exclude: Iterable[str] = ()) -> None:
        self.tagger.save(path)

    def from_disk(self, path: Path, exclude: Iterable[str] = ()) -> Self:
        self.model = str(path)
        vars(self).pop("tagger", None)
        return self
