import pytest

from spanloom import Doc, Span, SpanloomError
from spanloom.text.doc import flatten
from tests.helpers import TEXT, WANT, doc, spans


def test_spans_are_sorted_and_given_their_text():
    assert spans(doc(TEXT, (4, 7, "LOC"), (0, 3, "PER"))) == WANT


@pytest.mark.parametrize(
    ("span", "cause"),
    [
        ((3, 3, "PER"), "empty span"),
        ((4, 8, "LOC"), "end 8 is beyond the text's length 7"),
        ((-3, 7, "LOC"), "negative start"),
        ((0, 2, "PER", "岑望舒"), "is '岑望', not '岑望舒'"),
        ((0, 3, ""), "not a label"),
    ],
)
def test_a_span_that_does_not_fit_is_refused(span, cause):
    with pytest.raises(SpanloomError, match=cause):
        doc(TEXT, span)


@pytest.mark.parametrize("fields", [{"text": None}, {"spans": [(0, 3, "PER")]}, {"covers": "PER"}])
def test_wrong_types_are_refused(fields):
    with pytest.raises(TypeError):
        Doc(**{"text": TEXT} | fields)


def test_an_overlap_is_won_by_the_longest_then_the_earliest():
    given = [Span(0, 3, "a"), Span(0, 5, "b"), Span(4, 9, "c"), Span(5, 7, "d"), Span(6, 8, "e")]
    assert [span.label for span in flatten(given)] == ["b", "d"]
