import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanloom.text.characters import is_spaced
from spanloom.text.units import cut_units
from spanloom.text.windows import LINE_BREAKS, Windowing


def pieces(texts, kind):
    units = cut_units(texts, kind)
    edges = list(zip(units.starts, units.ends, strict=True))
    return [
        [text[a:b] for a, b in edges[units.bounds[n] : units.bounds[n + 1]]] for n, text in enumerate(texts)
    ]


def test_characters_keep_their_marks_and_skip_what_is_invisible():
    assert pieces(["k7 岑\u200b望e\u0301", "", "\u0301\ud83d😀"], "characters") == [
        ["k", "7", " ", "岑", "望", "e\u0301"],
        [],
        ["\ud83d", "😀"],
    ]


def test_words_are_runs_of_letters_and_digits():
    assert pieces(["Zoe\u0301's  A7, co\xadop在青崖", "ab", "cd"], "words") == [
        ["Zoe\u0301", "'", "s", "A7", ",", "co\xadop", "在", "青", "崖"],
        ["ab"],
        ["cd"],
    ]


@given(st.lists(st.text(max_size=12), max_size=4), st.sampled_from(["characters", "words"]))
def test_a_text_is_cut_the_same_whatever_its_neighbours(texts, kind):
    assert pieces(texts, kind) == [pieces([text], kind)[0] for text in texts]


@pytest.mark.parametrize(
    ("text", "spaced"),
    [("Orla lives in 青崖 these days, they say", True), ("买了 iPhone 15 Pro Max", False), ("123", False)],
)
def test_language_is_told_from_the_text(text, spaced):
    assert is_spaced([text]) == spaced


@given(st.text("ab\n\u2028", max_size=80), st.integers(0, 4), st.integers(1, 6), st.booleans())
def test_each_character_is_owned_by_one_window_that_sees_a_margin_past_it(text, margin, core, cut_lines):
    windows = list(Windowing(2 * margin + core, margin, cut_lines)(text))
    owned = [offset for window in windows for offset in range(window.own_start, window.own_end)]
    assert owned == [n for n, character in enumerate(text) if not cut_lines or character not in LINE_BREAKS]
    for window in windows:
        assert window.end - window.start <= 2 * margin + core
        assert window.end - window.own_end == margin or text[window.end : window.end + 1] in LINE_BREAKS
