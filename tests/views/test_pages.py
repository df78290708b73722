import random
from collections import defaultdict

import pytest

import spanloom
from spanloom import Doc, SpanloomError, SpanloomWarning
from spanloom.text import marks
from spanloom.views import pages
from spanloom.views.passages import passages
from tests.helpers import TEXT, WANT, doc, python

RIGHT, EMPTY = doc(TEXT, *WANT), Doc(TEXT)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "page.html"


def test_the_same_scores_give_the_same_bytes(path, tiny):
    written = set()
    for _ in range(2):
        spanloom.evaluate([RIGHT] * 2, [tiny.tag(TEXT), EMPTY], model=tiny, report=path)
        written.add(path.read_bytes())
    assert len(written) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("gold", "predicted"), [(EMPTY, EMPTY), (RIGHT, EMPTY), (EMPTY, RIGHT), (Doc(""), Doc(""))]
)
def test_a_side_without_spans_still_has_a_report(path, gold, predicted):
    spanloom.evaluate([gold], [predicted], report=path)
    assert path.read_text("utf-8").count("<article") == 1


def test_plots_of_many_labels_say_that_they_show_some(path):
    record = doc("字" * 25, *((n, n + 1, f"标签{n}") for n in range(25)))
    spanloom.evaluate([record], [record], report=path)
    assert "The 20 labels with the most errors, of 25." in path.read_text("utf-8")
    assert "The 20 labels with the lowest F1, of 25." in path.read_text("utf-8")


@pytest.mark.parametrize("seed", range(20))
def test_passages_hold_the_whole_text_and_each_span_whole(seed):
    dice = random.Random(seed)
    text = "".join(dice.choices("甲乙丙丁" * dice.choice([1, 10, 500]) + "。\n ", k=dice.randrange(1, 3000)))
    starts = [dice.sample(range(len(text)), min(len(text), dice.choice([0, 5, 200]))) for _ in range(2)]
    views = [
        doc(text, *((at, min(at + dice.choice([1, 4, 30, 90]), len(text)), "A") for at in side))
        for side in starts
    ]

    def read(parts, pieces):
        for part in parts:
            if isinstance(part, str):
                yield part
            else:
                inner = "".join(read(part.parts, pieces))
                pieces[part.span] += inner
                yield inner

    cut = passages(views, 0)
    assert [0, *(each.end for each in cut)] == [*(each.start for each in cut), len(text)]
    for side, view in enumerate(views):
        spans = []
        for passage in cut:
            pieces = defaultdict(str)
            assert "".join(read(passage.sides[side], pieces)) == text[passage.start : passage.end]
            assert all(span.text == whole for span, whole in pieces.items())
            spans += pieces
        assert set(spans) == set(view.spans)


def test_a_full_report_keeps_the_errors_and_says_what_it_left_out(path, monkeypatch):
    monkeypatch.setattr(pages, "MAX_RECORDS", 3)
    spanloom.evaluate([RIGHT] * 6, [RIGHT] * 4 + [EMPTY] * 2, report=path)
    page = " ".join(path.read_text("utf-8").split())
    assert [n for n in range(1, 7) if f">record {n}</h3>" in page] == [1, 5, 6]
    assert "holds 3 of the 6 records, among them 2 of the 2 with errors" in page


@pytest.mark.parametrize(("limit", "value"), [("MAX_RECORDS", 2), ("MAX_CHARACTERS", 14), ("MAX_SPANS", 4)])
def test_tagged_text_past_a_limit_is_refused_unless_lossy(path, monkeypatch, limit, value):
    monkeypatch.setattr(pages, limit, value)
    with pytest.raises(SpanloomError, match=r"record 3: .* limit .* --lossy"):
        spanloom.write([RIGHT] * 3, path)
    assert not path.exists()
    with pytest.warns(SpanloomWarning, match="in 1 record"):
        spanloom.write([RIGHT] * 3, path, lossy=True)
    assert "holds 2 of the 3 records" in path.read_text("utf-8")


def test_the_deepest_nesting_allowed_is_drawn(path):
    spanloom.write([doc("甲", *((0, 1, str(n)) for n in range(marks.MAX_DEPTH)))], path)
    assert "</mark>" * marks.MAX_DEPTH in path.read_text("utf-8")


def test_a_named_format_overrules_the_suffix(path):
    spanloom.write([RIGHT], path, "jsonl")
    assert path.read_text("utf-8").startswith("{")
    spanloom.convert(path, path.with_suffix(".txt"), "HTML")
    assert path.with_suffix(".txt").read_text("utf-8").startswith("<!doctype html>")


def test_only_a_page_loads_its_libraries(path):
    code = """
import sys, spanloom
docs = [spanloom.Doc("岑")]
for step in (lambda: spanloom.evaluate(docs, docs), lambda: spanloom.write(docs, sys.argv[1])):
    step()
    print(sorted({"jinja2", "matplotlib"} & sys.modules.keys()))
"""
    assert python(code, path).splitlines() == ["[]", "['jinja2']"]
