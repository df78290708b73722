"""From what was found in each text to all that is hidden: a name is hidden wherever else it stands."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from spanloom.corpus.mask.finder import Find
from spanloom.rules.dictionary import Dictionary, splits_word
from spanloom.text.characters import as_text, code_points
from spanloom.text.folding import Folding

# A string that is seldom taken for a name is an ordinary word, which the model mistook once. It is hidden
# only in the records where it was found, unless its scores add up to this share of all its occurrences.
_SELDOM = 0.05


class Names:
    """The strings that were found. Width, case, traditional forms, spaces and marks make no difference."""

    def __init__(self, found: Mapping[str, Sequence[Find]], folding: Folding) -> None:
        """`found` has the finds of each distinct text."""
        self._folding = folding
        scores: dict[str, Counter[str]] = defaultdict(Counter)
        for finds in found.values():
            for find in finds:
                scores[self.key(find.name)][find.label] += find.score  # type: ignore[assignment]
        self._labels = {key: by_label.most_common(1)[0][0] for key, by_label in scores.items()}
        # One character is too common to be looked for.
        self._dictionary = Dictionary([key for key in scores if len(key) > 1])
        self._occurrences = {text: list(self._search(text)) for text in found}
        counts = Counter(find.name for finds in self._occurrences.values() for find in finds)
        self._seldom = {key for key, count in counts.items() if scores[key].total() < _SELDOM * count}

    def key(self, name: str) -> str:
        return self._letters(name)[0] or name

    def label(self, find: Find) -> str:
        """The label that the name has most often."""
        return self._labels.get(self.key(find.name), find.label)

    def within(self, text: str, own: Iterable[str] = ()) -> list[Find]:
        """Where they occur in a text. `own` has the keys of those that were found in its record."""
        finds = self._occurrences[text] if text in self._occurrences else self._search(text)
        return [find for find in finds if find.name not in self._seldom or find.name in own]

    def _search(self, text: str) -> Iterator[Find]:
        letters, offsets = self._letters(text)
        for number, first, stop in self._dictionary.occurrences(letters):
            key, start, end = self._dictionary.words[number], offsets[first], offsets[stop - 1] + 1
            # A short name does not run across punctuation, though it may be spaced out to fill a cell.
            whole = (
                len(key) > 3 or len("".join(text[start:end].split())) <= len(key) or text[start:end].isascii()
            )
            if (whole or "·" in text[start:end]) and not _inside_word(text, start, end):
                yield Find(start, end, self._labels[key], key)

    def _letters(self, text: str) -> tuple[str, list[int]]:
        """Its letters and digits, folded, and the offset of each."""
        offsets = [
            offset for offset, character in enumerate(text) if character.isalnum() or character in "*×"
        ]
        return as_text(self._folding(code_points(text)[np.array(offsets, int)])), offsets


def _inside_word(text: str, start: int, end: int) -> bool:
    """Li is not in Line, but it is in li2024, and a number is hidden even inside a longer one."""
    return any(splits_word(text, at) and text[at - 1 : at + 1].isalpha() for at in (start, end))


def merged(finds: Iterable[Find]) -> list[Find]:
    """Finds that overlap become one, with the longest name."""
    kept: list[Find] = []
    for find in sorted(finds, key=lambda find: (find.start, -find.end, -find.score)):
        if kept and find.start < (last := kept[-1]).end:
            longest = max(last, find, key=lambda each: len(each.name))
            kept[-1] = replace(longest, start=last.start, end=max(last.end, find.end))
        else:
            kept.append(find)
    return kept
