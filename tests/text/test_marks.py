from collections import defaultdict

import pytest
from hypothesis import given

from spanloom import SpanloomError
from spanloom.text.marks import MAX_DEPTH, marked
from tests.helpers import doc
from tests.metrics.strategies import overlapping


def drawn(parts):
    def draw(mark):
        return f"{'…' if mark.resumed else '['}{drawn(mark.parts)}{mark.span.label}{'…' if mark.cut else ']'}"

    return "".join(part if isinstance(part, str) else draw(part) for part in parts)


def test_nested_spans_stay_whole_and_a_crossing_one_is_cut():
    nested = marked(doc("甲乙丙丁", (0, 1, "A"), (0, 3, "B"), (3, 4, "C")))
    assert drawn(nested) == "[[甲A]乙丙B][丁C]"
    assert [mark.height for mark in nested] == [1, 0]
    assert drawn(marked(doc("甲乙丙丁", (0, 2, "A"), (1, 3, "B")))) == "[甲[乙B…A]…丙B]丁"


@given(overlapping())
def test_the_marks_hold_the_whole_text_and_each_spans_pieces_hold_its_own(record):
    pieces = defaultdict(str)

    def read(part):
        if isinstance(part, str):
            return part
        text = "".join(map(read, part.parts))
        pieces[part.span.key] += text
        return text

    assert "".join(map(read, marked(record))) == record.text
    assert pieces == {span.key: span.text for span in record.spans}


def test_more_overlap_than_a_page_can_show_is_refused():
    with pytest.raises(SpanloomError, match="record 1: over 100 spans overlap at character 0"):
        marked(doc("甲", *((0, 1, str(n)) for n in range(MAX_DEPTH + 1))))
