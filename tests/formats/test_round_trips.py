"""Whatever a writer accepts reads back the same, and what it can hold it accepts."""

import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spanloom
from spanloom import Doc, Span, SpanloomError
from spanloom.formats.registry import WRITERS
from spanloom.text.doc import Word, flatten
from spanloom.text.schemes import SCHEME_NAMES, SCHEMES

pytestmark = pytest.mark.filterwarnings("ignore::spanloom.SpanloomWarning")

PIECES = [
    *"岑舒镇aO1 #,;|\"'\\<>&＜＞/😀\u3000\u2028\x85",
    "Port ",
    "B-X",
    "</X>",
    "&lt;",
    "-DOCSTART-",
    "# text = ",
]
AWKWARD = [*PIECES, *"\n\r\t\0\ufeff\ud83d"]
LABELS = ["PER", "人名", "work-of-art", "PER.NOM"]
JSON = [
    "jsonl",
    "cluener",
    "doccano",
    "doccano-labels",
    "doccano-entities",
    "doccano-annotations",
    "label-studio",
]
OTHERS = ["brat", "xml", "parquet", "csv", "tsv", "xlsx", *SCHEMES]


@st.composite
def docs(draw, pieces=AWKWARD, labels=(*LABELS, "a b", "/x/y", "12"), flat=False):
    text = "".join(draw(st.lists(st.sampled_from(pieces), max_size=10)))
    solid = [at for at, character in enumerate(text) if not character.isspace()]
    edge = st.sampled_from(solid or [0])
    found = draw(st.sets(st.tuples(edge, edge, st.sampled_from(labels)), max_size=4 if solid else 0))
    spans = [Span(*key) for key in {(min(a, b), max(a, b) + 1, label) for a, b, label in found}]
    return Doc(text, flatten(spans) if flat else spans)


def some(strategy):
    return st.lists(strategy, min_size=1, max_size=3)


def there_and_back(written, format, offsets="code-points", **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"out.{format}")
        spanloom.write(written, path, format, offsets=offsets)
        return spanloom.read(path, offsets=offsets, **options)


def core(docs):
    return [(doc.text, [span.key for span in doc.spans], doc.covers) for doc in docs]


def test_no_writer_is_left_out():
    unlabelled = {"brackets", "text"}  # which do not read back as spans
    other_names = {"conll", *SCHEME_NAMES} - {*SCHEMES}
    assert {*JSON, *OTHERS, "words", "pos", "hf"} == {*WRITERS} - other_names - unlabelled


@pytest.mark.parametrize("format", JSON)
@given(some(docs()), st.sampled_from(["code-points", "utf-16"]), st.sampled_from([None, (), ("PER",)]))
def test_json_formats_hold_any_record(format, written, offsets, covers):
    extras = {"classes": {"intent": "go"}, "weight": 2, "covers": covers, "meta": {"id": 7}}
    written = [
        replace(doc, candidates=doc.spans[:1], words=[Word(0, 1, ("n",))][: len(doc.text)], **extras)
        for doc in written
    ]
    back = there_and_back(written, format, offsets)
    assert core(back) == core(written)
    assert [doc.extras() for doc in back] == [doc.extras() for doc in written]
    assert all(doc.meta["id"] == 7 for doc in back)


@pytest.mark.parametrize("format", OTHERS)
@given(some(docs()), st.sampled_from(["code-points", "utf-16"]))
def test_other_formats_give_a_record_back_or_refuse_it(format, written, offsets):
    try:
        back = there_and_back(written, format, offsets)
    except SpanloomError as error:
        back = str(error)
    assert "would lose" in back or core(back) == core(written)


@pytest.mark.parametrize("format", OTHERS)
@given(some(docs(PIECES, LABELS, flat=True).filter(lambda doc: doc.text.strip())))
def test_flat_spans_on_one_line_fit_every_format(format, written):
    assert core(there_and_back(written, format)) == core(written)


@pytest.mark.parametrize("task", ["words", "pos"])
@given(
    some(some(st.tuples(st.text("岑舒镇/[]#1", min_size=1, max_size=3), st.sampled_from(["n", "VV", "，"]))))
)
def test_words_and_parts_of_speech(task, sentences):
    written = []
    for sentence in sentences:
        text, spans = "", []
        for word, part in sentence:
            spans.append(Span(len(text), len(text + word), part if task == "pos" else "WORD"))
            text += word
        written.append(Doc(text, spans))
    assert core(there_and_back(written, task, task=task)) == core(written)
