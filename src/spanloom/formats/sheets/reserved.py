"""The headings of the columns that spanloom adds to a sheet, and the keys in its column of notes."""

from collections.abc import Iterable

from spanloom.language import Phrase, joined, say
from spanloom.rules.values.fields import VALUE

# The last column of every sheet that we write. Each cell is JSON, and holds what the other cells cannot
# say: which columns are labels, and where the spans stand. A column outlives sorting and "Save as CSV".
NOTES = "spanloom"
SPAN_COLUMNS = ("label", "span", "start", "end", "score")
LOWEST, REVIEW, SOURCE = "lowest probability", "review", "source"
RANK = "spanloom_rank"  # a column that only `select` writes
# What `select`, `audit`, `drift` and `annotate` note of a record. These columns read back as `meta`.
META_COLUMNS = (
    RANK,
    *("spanloom_worth", "spanloom_excerpt", "spanloom_suspicion", "spanloom_doubts"),
    *("spanloom_class_scores", "spanloom_missing"),
    *("spanloom_labelled_by", "spanloom_checksums", "spanloom_unanswered"),
)
UNRESOLVED = "?"  # holds the place of a missing value among others
_OURS = " (spanloom)"

# Keys of the notes. A user's own column may be headed "source" or "intent" too, so ours are named there.
CLASS_COLUMNS, SOURCE_COLUMN, REVIEW_COLUMN = "class_columns", "source_column", "review_column"
HEADINGS = "headings"  # by its English heading, the heading of each column of ours that was translated
OWN_COLUMNS = "own_columns"  # the headings of the records' `meta`: any other column was added later
MATCHED = "matched"  # the spans came from matching, so they do not show that a person has labelled the sheet
# A long record is whole on one row only, with a checksum under WHOLE. Its other rows have it as PART_OF.
WHOLE, PART_OF = "whole", "part_of"
CHECKSUM = "checksum"  # of the text as it was written. With its number, it tells a record's rows from others
LABELS = "labels"  # those that the reviewer was shown, so that `merge` can tell one deleted from one unseen
PLACE = "at"  # the offsets of the row's span as it was written, which show what a person has edited


def free_headings(names: Iterable[str], taken: set[str]) -> list[str]:
    """Headings for added columns, with a suffix where a name is `taken`. They are added to `taken`."""
    headings = []
    for name in names:
        while name in taken:
            name += _OURS
        taken.add(name)
        headings.append(name)
    return headings


def normalized_heading(field: str, label: str = "") -> Phrase:
    """Such as "normalized", or "金额 normalized currency" where each label has its own columns."""
    name = say("normalized" if field == VALUE else f"normalized {field}")
    return joined(" ", filter(None, (label.lstrip(), name)))


def plain_heading(heading: str) -> str:
    """Without the suffix that `free_headings` may have added."""
    return heading.partition(_OURS)[0]
