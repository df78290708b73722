"""Finding what word lists lack, with a model."""

from collections.abc import Iterable

from spanloom.curation.data import as_docs
from spanloom.errors import SpanloomError
from spanloom.files import PathLike
from spanloom.formats.rules_file import read_rules
from spanloom.formats.word_lists import WordLists
from spanloom.metrics.discoveries import MIN_COUNT, MIN_SCORE, Discovery, discoveries
from spanloom.metrics.profile import mention_hash
from spanloom.tagging.tagger import Tagger
from spanloom.text.doc import Doc, Span
from spanloom.training.opening import loaded


def discover(
    model: PathLike | Tagger,
    texts: Iterable[str | Doc],
    dictionary: WordLists | None = None,
    *,
    rules: PathLike | None = None,
    block: WordLists | None = None,
    min_score: float = MIN_SCORE,
    min_count: int = MIN_COUNT,
    encoding: str = "utf-8-sig",
) -> list[Discovery]:
    """The entities that the model finds confidently and often and the lists lack, the commonest first.

    Without lists, the mentions of the model's training data stand for them.
    """
    if min_count < 1:
        raise SpanloomError(f"--min-count must be 1 or more, not {min_count}.")
    tagger, lists = loaded(model), read_rules(rules, dictionary, block, encoding)
    trained = set() if lists.labels else set(tagger.manifest["profile"]["mentions"].split())

    def is_new(span: Span) -> bool:
        listed = (span.text in words.get(span.label, ()) for words in (lists.words, lists.blocked))
        return not any(listed) and mention_hash(span.text) not in trained

    def found(doc: Doc) -> list[Span]:
        matched = {span.key for span in lists.matches(doc.text)} if lists.patterns else ()
        return [span for span in doc.spans if span.key not in matched and is_new(span)]

    tagged = tagger.tag_many(as_docs(texts), min_score=min_score)
    return discoveries((span for doc in tagged for span in found(doc)), min_score, min_count)
