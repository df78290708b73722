"""Cutting a long text into stretches that a person can label one at a time."""

import re
from collections.abc import Iterator

from spanloom.text.characters import trim
from spanloom.text.windows import LINE_BREAKS

# The last of the best kind of place to cut: after a line, a sentence, a clause or a word.
_CUTS = [
    re.compile(f".*(?:{ending})", re.DOTALL)
    for ending in (f"[{LINE_BREAKS}]", "[。！？][”’」』）]*|[.!?][\"')]*\\s", "[；;：，、]|[,:]\\s", "\\s")
]


def excerpts(text: str, limit: int) -> Iterator[tuple[int, int]]:
    """Offsets, end to end but for white space. A text within the limit is whole, as it is."""
    if len(text) <= limit:
        yield from [(0, len(text))] if text.strip() else []
        return
    start = 0
    while start < len(text):
        end = min(start + limit, len(text))
        cuts = (cut.match(text, start + limit // 4, end) for cut in _CUTS if end < len(text))
        end = next((found.end() for found in cuts if found), end)
        if (edges := trim(text, start, end))[0] < edges[1]:
            yield edges
        start = end
