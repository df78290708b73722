import json
import tempfile
import warnings
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from seqeval import scheme as schemes
from seqeval.metrics import classification_report

import spanloom
from spanloom import Doc, SpanloomError, SpanloomWarning
from spanloom.metrics.scores import Counts, evaluate
from spanloom.text.schemes import SCHEMES
from tests.helpers import TEXT, WANT, doc

ORACLES = {"iob2": (schemes.IOB2, "BI"), "bioes": (schemes.IOBES, "BIES"), "bilou": (schemes.BILOU, "BILU")}
LABELS = ["PER", "work-of-art"]


def columns(*sentences, text=TEXT):
    return "".join("".join(map("{} {}\n".format, text, tags)) + "\n" for tags in sentences)


def counts(scores):
    return scores.true_positives, scores.false_positives, scores.false_negatives


@pytest.mark.parametrize(
    "tags", ["I-PER I-PER I-PER O B-LOC I-LOC I-LOC", "M-PER M-PER E-PER O B-LOC M-LOC E-LOC"]
)
def test_an_ill_formed_run_is_a_span_only_in_lenient_mode(file, tags):
    gold = file(columns(["B-PER", "I-PER", "I-PER", "O", "B-LOC", "I-LOC", "I-LOC"]), "gold.txt")
    predicted = file(columns(tags.split()), "predicted.txt")
    with pytest.warns(SpanloomWarning, match="no span in 1 ill-formed tag sequence, at line 1"):
        strict = spanloom.score(gold, predicted)
    assert (strict.mode, strict.precision, strict.recall, strict.f1) == ("strict", 1, 1 / 2, 2 / 3)
    lenient = spanloom.score(gold, predicted, mode="lenient")
    assert (lenient.mode, lenient.f1) == ("lenient", 1)


def test_predictions_may_have_another_scheme_unless_one_is_declared(file):
    gold = file(columns(["B-PER", "I-PER", "E-PER"]), "gold.conll")
    predicted = file(columns(["B-PER", "I-PER", "I-PER"]), "predicted.conll")
    assert spanloom.score(gold, predicted).f1 == 1
    with pytest.warns(SpanloomWarning, match="ill-formed"):
        assert spanloom.score(gold, predicted, scheme="bioes").f1 == 0


def test_a_near_miss_and_a_label_never_trained_on(tiny):
    text = TEXT + "读雾书"
    gold, predicted = doc(text, *WANT, (8, 10, "BOOK")), doc(text, (0, 3, "PER"), (4, 6, "LOC"))
    with pytest.warns(SpanloomWarning, match="unseen in training count as missed: BOOK"):
        scores = spanloom.evaluate([gold], [predicted], model=tiny)
    assert counts(scores) == (1, 1, 2)
    assert (scores.precision, scores.recall, scores.f1) == (1 / 2, 1 / 3, 0.4)
    assert scores.labels == {"BOOK": Counts(0, 0, 1), "LOC": Counts(0, 1, 1), "PER": Counts(1, 0, 0)}
    assert scores.macro.f1 == 1 / 3


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([TEXT, "闻澈走了"], "from character 2 on: gold record 2 has '到了', predicted record 2 has '走了'"),
        ([TEXT], "the predicted records end after 1, so record 2"),
        ([TEXT, "闻澈到了", "多"], "the gold records end after 2, so record 3"),
    ],
)
def test_different_texts_are_an_error_that_names_the_first_difference(texts, message):
    with pytest.raises(SpanloomError, match=message):
        evaluate([doc(TEXT, *WANT), Doc("闻澈到了")], map(Doc, texts))


def test_a_label_that_the_record_does_not_cover_counts_neither_way():
    gold = doc(TEXT, WANT[0], covers=["PER"])
    scores = evaluate([gold], [doc(TEXT, *WANT, (5, 7, "PER"))])
    assert scores.labels == {"PER": Counts(1, 1, 0)}


def test_a_given_span_counts_even_if_its_label_is_not_covered():
    assert counts(evaluate([doc(TEXT, *WANT, covers=[])], [doc(TEXT, WANT[0], (4, 6, "LOC"))])) == (1, 0, 1)


@pytest.mark.parametrize(
    ("found", "want"), [([WANT[1]], (0, 0, 1)), ([], (0, 0, 1)), ([(4, 6, "LOC")], (0, 1, 1))]
)
def test_a_candidate_counts_neither_way(found, want):
    gold = doc(TEXT, WANT[0], candidates=[spanloom.Span(*WANT[1])])
    assert counts(evaluate([gold], [doc(TEXT, *found)])) == want


def test_nested_spans_each_count_and_a_repeated_one_counts_once():
    gold = doc(TEXT, (4, 7, "LOC"), (4, 7, "ORG"), (4, 6, "LOC"), (4, 6, "LOC"))
    assert counts(evaluate([gold], [doc(TEXT, (4, 7, "LOC"), (4, 7, "LOC"), (4, 6, "LOC"))])) == (2, 0, 1)


@pytest.mark.parametrize("gold", [[], [Doc(TEXT, covers=[])]])
def test_unlabelled_gold_is_an_error(gold):
    with pytest.raises(SpanloomError, match="no labelled record"):
        evaluate(gold, gold)


def test_the_scores_that_a_model_stores_hold_no_text():
    stored = json.dumps(
        evaluate([doc(TEXT, *WANT)], [doc(TEXT, (0, 2, "PER"))]).to_dict(), ensure_ascii=False
    )
    assert not set(stored) & set(TEXT)


@st.composite
def tagged(draw, scheme):
    """Well-formed gold tags, and predictions in which any tag may have been replaced by any other."""
    tags = st.sampled_from(["O", *(f"{prefix}-{label}" for prefix in ORACLES[scheme][1] for label in LABELS)])
    stretches = st.lists(
        st.tuples(st.integers(1, 3), st.sampled_from([None, *LABELS])), min_size=1, max_size=5
    )
    gold = []
    for sentence in draw(st.lists(stretches, min_size=1, max_size=4)):
        spans, end = [], 0
        for length, label in sentence:
            end += length
            spans += [(end - length, end, label)] if label else []
        gold.append(SCHEMES[scheme].encode(end, spans))
    assume(any(set(row) != {"O"} for row in gold))
    return gold, [[draw(st.one_of(st.just(tag), st.just(tag), tags)) for tag in row] for row in gold]


def assert_agrees(rows, mode, oracle, **options):
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        paths = [Path(folder, name) for name in ("gold.conll", "predicted.conll")]
        for path, sentences in zip(paths, rows, strict=True):
            path.write_text(columns(*sentences, text="字" * 15), "utf-8")
        ours = spanloom.score(*paths, mode=mode, **options)
        theirs = classification_report(*rows, output_dict=True, zero_division=0, **oracle)
    del theirs["weighted avg"]
    got = {**ours.labels, "micro avg": ours, "macro avg": ours.macro}
    assert {name: (rates.precision, rates.recall, rates.f1) for name, rates in got.items()} == {
        name: pytest.approx((rates["precision"], rates["recall"], rates["f1-score"]))
        for name, rates in theirs.items()
    }


@pytest.mark.parametrize("scheme", ORACLES)
@given(data=st.data())
def test_strict_mode_agrees_with_seqeval(scheme, data):
    oracle = {"mode": "strict", "scheme": ORACLES[scheme][0]}
    assert_agrees(data.draw(tagged(scheme)), "strict", oracle, scheme=scheme)


@pytest.mark.parametrize("scheme", ["iob2", "bioes"])  # seqeval's default mode knows neither L nor U
@given(data=st.data())
def test_lenient_mode_agrees_with_seqevals_default(scheme, data):
    assert_agrees(data.draw(tagged(scheme)), "lenient", {})
