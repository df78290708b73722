import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities

from spanloom import SpanloomError
from spanloom.text.schemes import SCHEMES, Tag, best_scheme, parse_tag, runs, scheme_named

ADJACENT = [(0, 3, "PER"), (3, 5, "PER"), (6, 7, "LOC")]
TAGS = {
    "iob1": "I-PER I-PER I-PER B-PER I-PER O I-LOC",
    "iob2": "B-PER I-PER I-PER B-PER I-PER O B-LOC",
    "bioes": "B-PER I-PER E-PER B-PER E-PER O S-LOC",
    "bmes": "B-PER M-PER E-PER B-PER E-PER O S-LOC",
    "bilou": "B-PER I-PER L-PER B-PER L-PER O U-LOC",
}


def runs_of(tags):
    return list(runs([parse_tag(tag) for tag in tags]))


@pytest.mark.parametrize("name", TAGS)
def test_each_scheme_encodes_decodes_and_is_recognised(name):
    scheme, tags = SCHEMES[name], TAGS[name].split()
    assert scheme.encode(7, ADJACENT) == tags
    assert [run[:3] for run in runs_of(tags)] == ADJACENT
    assert best_scheme(runs_of(tags)) == scheme


@given(st.lists(st.tuples(st.integers(1, 4), st.sampled_from([None, "A", "B-x"]))), st.sampled_from([*TAGS]))
def test_encoded_spans_come_back_well_formed(pieces, name):
    wanted, length = [], 0
    for size, label in pieces:
        wanted += [(length, length + size, label)] if label else []
        length += size
    found = runs_of(SCHEMES[name].encode(length, wanted))
    assert [run[:3] for run in found] == wanted
    assert not any(map(SCHEMES[name].fault, found))


@given(st.lists(st.sampled_from(["O", *(f"{prefix}-{label}" for prefix in "BIES" for label in "XY")])))
def test_any_tags_are_read_as_conlleval_reads_them(tags):
    assert [(run.label, run.start, run.end - 1) for run in runs_of(tags)] == get_entities(tags)


@pytest.mark.parametrize(
    ("name", "tags", "fault"),
    [
        ("iob2", "O I-X", (1, "I without B")),
        ("bioes", "B-X I-X", (1, "I without E after it")),
        ("bmes", "B-X I-X E-X", (1, "BMES has no I tag")),
        ("iob1", "O B-X", (1, "B with no entity of its label just before it")),
    ],
)
def test_a_fault_names_its_token_and_cause(name, tags, fault):
    assert SCHEMES[name].fault(runs_of(tags.split())[0]) == fault


def test_what_is_a_tag():
    assert parse_tag("B-B-TYPE") == Tag("B", "B-TYPE")
    assert parse_tag("b_人名") == Tag("B", "人名")
    assert [parse_tag(text) for text in ("0", "B", "B-", "X-PER", "")] == [None] * 5
    assert parse_tag("M", bare="WORD") == Tag("M", "WORD")


def test_a_mistyped_scheme_names_its_nearest():
    assert scheme_named("BIO") == SCHEMES["iob2"]
    with pytest.raises(SpanloomError, match="bioes"):
        scheme_named("bioess")
