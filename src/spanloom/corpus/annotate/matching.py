"""Labelling raw text by matching word lists and rules, and saying how far each match can be trusted."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from spanloom.corpus.annotate.sample import balanced_sample
from spanloom.errors import SpanloomError, check_known, some, warn
from spanloom.files import PathLike
from spanloom.formats.inputs import as_docs
from spanloom.formats.resources.rules_file import read_rules
from spanloom.formats.resources.taxonomy import read_taxonomy
from spanloom.formats.resources.word_lists import WordLists, read_word_lists
from spanloom.guard import collecting_inputs, having_read
from spanloom.rules.matching import Rules, overlaid
from spanloom.text.doc import Doc, Span, flatten, note
from spanloom.text.overlaps import overlap, overlapping
from spanloom.text.taxonomy import Taxonomy, listed_domains, written_domain

SHORT = 2  # characters
# A title such as 你的名字 or "Let It Be" is also something that people just say.
_EVERYDAY = re.compile(
    "[我你您他她它咱们們的了吗嗎呢吧啊这這]|什么|什麼|怎么|怎麼|没有|沒有|不是"
    r"|\b(?:[Ii]|[Yy]our?|[Hh]e|[Ss]he|[Ii]t|[Ww]e|[Tt]hey|[Mm][ey]|[Hh]er|[Tt]his|[Tt]hat|[Ww]hat|[Ii]s)\b"
)


def matched(
    texts: Iterable[str | Doc],
    dictionary: WordLists | None,
    rules: PathLike | None,
    block: WordLists | None,
    common: PathLike | Iterable[str | os.PathLike[str]] | None,
    trust: Iterable[str],
    taxonomy: PathLike | Taxonomy | None,
    *,
    sample: int | None,
    seed: int,
    encoding: str | None,
) -> Iterator[Doc]:
    """The records cover no label, since lists miss names. Doubtful matches become candidates."""
    with collecting_inputs() as inputs:
        matcher = read_rules(rules, dictionary, block, encoding)
        listed = None if taxonomy is None else read_taxonomy(taxonomy)
        ordinary = read_word_lists({"--common": common}, encoding)["--common"] if common else ()
    if not (labels := matcher.labels):
        raise SpanloomError(
            "there is nothing to match. Give --dictionary LABEL=FILE, --rules FILE.toml or --llm URL."
        )
    matcher.check_names(())
    trusted = frozenset([trust] if isinstance(trust, str) else trust)
    check_known("label", sorted(trusted), labels)
    if listed is None:
        domains = {label: domain for label in labels if (domain := written_domain(label))}
    else:
        domains = listed_domains(labels, listed)
        if missing := [label for label in labels if label not in domains]:
            raise SpanloomError(f"the taxonomy lacks {some(missing)}. Add each to a domain.")
    annotated = map(_Annotator(matcher, domains, frozenset(ordinary), trusted), as_docs(texts))
    if sample is None:
        return having_read(inputs, _warning_of_rare_labels(annotated, labels))
    to_correct = (replace(d, spans=[*d.spans, *d.candidates], candidates=(), covers=None) for d in annotated)
    return having_read(inputs, balanced_sample(to_correct, sample, seed))


@dataclass(frozen=True)
class _Annotator:
    rules: Rules
    domains: Mapping[str, str]  # by label; labels with no domain count as one domain
    common: Container[str]
    trusted: Container[str]

    def __call__(self, doc: Doc) -> Doc:
        matches = self._longest(self.rules.matches(doc.text))
        if self.rules.builders:
            matches = overlaid(self._longest(self.rules.built_on(doc.text, matches)), matches)
        doubted = {span.key for span in matches if self._is_ordinary(span)}
        for longer, shorter in overlapping(matches):
            if self.domains.get(longer.label) == self.domains.get(shorter.label):  # a word of two lists
                doubted |= {longer.key, shorter.key}
            elif overlap(longer, shorter)[0] == "inside" and shorter.label not in self.trusted:
                doubted.add(shorter.key)
        spans, candidates = ([s for s in matches if (s.key in doubted) == doubt] for doubt in (False, True))
        return replace(doc, spans=spans, candidates=candidates, covers=())

    def _longest(self, matches: Sequence[Span]) -> list[Span]:
        """Within a domain the longest match wins an overlap, with each label that it has there."""
        by_domain = defaultdict(list)
        for span in {span.key: span for span in matches}.values():  # a pattern's match over a word's
            by_domain[self.domains.get(span.label)].append(span)
        kept = []
        for spans in by_domain.values():
            won = {(span.start, span.end) for span in flatten(spans)}
            kept += [Span(*s.key, s.text, meta=s.meta) for s in spans if (s.start, s.end) in won]
        return kept

    def _is_ordinary(self, span: Span) -> bool:
        if note(span, "source") != "dictionary":  # a pattern's author has chosen its context
            return False
        by_form = span.label not in self.trusted and (len(span.text) <= SHORT or _EVERYDAY.search(span.text))
        return bool(by_form) or span.text in self.common


def _warning_of_rare_labels(docs: Iterable[Doc], labels: Sequence[str]) -> Iterator[Doc]:
    """At the end, warn of the labels that training could not learn."""
    sure: Counter[str] = Counter()
    doubted: Counter[str] = Counter()
    for doc in docs:
        sure.update(span.label for span in doc.spans)
        doubted.update(span.label for span in doc.candidates)
        yield doc
    if absent := [label for label in labels if not sure[label] and not doubted[label]]:
        warn(f"nothing in the text matches {some(absent)}. Check the lists.")
    if weak := [label for label in labels if doubted[label] > 10 * sure[label]]:
        warn(
            f"nearly every match of {some(weak)} is only a candidate, being short, common or in two lists, "
            f"so a model will learn little of it. If a list's words are safe, pass --trust {weak[0]}; "
            "if a word can have two labels at once, give them different domains with --taxonomy."
        )
