"""Self-training, on matched records and on another domain's text."""

from dataclasses import replace

import pytest

import spanloom
from spanloom import Span, SpanloomError, SpanloomWarning
from spanloom.text.drafts import is_draft
from spanloom.text.overlaps import Layout, Scope
from spanloom.training.data.corpus import Corpus
from spanloom.training.data.pseudo_labels import pseudo_labelled, target_records
from spanloom.training.settings import load_config
from tests.helpers import FIT, SMALL, THREE, doc, spans

pytestmark = pytest.mark.filterwarnings("ignore::spanloom.SpanloomWarning")

LAYOUT, TEXT = Layout([Scope(("X", "Y"))]), "甲乙丙丁戊己庚辛"


def drafted(record, *finds, **settings):
    guess = doc(record.text, *((start, end, label, "", score) for start, end, label, score in finds))
    return pseudo_labelled([record], lambda _: [guess], load_config(None, settings), LAYOUT)[0]


def keys(each):
    return [span.key for span in each]


def test_a_find_is_a_span_a_candidate_or_nothing_by_its_score():
    draft = drafted(doc(TEXT, covers=[]), (0, 2, "X", 0.9), (3, 4, "X", 0.6), (5, 6, "Y", 0.3))
    assert (keys(draft.spans), keys(draft.candidates)) == ([(0, 2, "X")], [(3, 4, "X")])
    assert draft.covers is None
    assert is_draft(draft)  # so that a person's records go on counting for more


def test_only_a_confident_find_displaces_a_match():
    matched = doc(TEXT, (0, 2, "X"), (4, 5, "X"), (7, 8, "X"), covers=[])
    draft = drafted(matched, (0, 3, "Y", 0.9), (4, 6, "Y", 0.6))
    assert (keys(draft.spans), keys(draft.candidates)) == ([(0, 3, "Y"), (4, 5, "X"), (7, 8, "X")], [])


def test_a_find_that_is_too_rare_is_only_a_candidate():
    finds = (0, 1, "X", 0.9), (2, 3, "X", 0.9), (4, 5, "X", 0.9)
    draft = drafted(doc("甲的甲的乙的", covers=[]), *finds, min_count=2)
    assert (keys(draft.spans), keys(draft.candidates)) == ([(0, 1, "X"), (2, 3, "X")], [(4, 5, "X")])


def test_a_persons_record_is_left_alone():
    record = doc(TEXT, (0, 2, "X"))
    assert drafted(record, (3, 5, "Y", 0.99)) is record


def test_an_unlikely_word_is_not_taken_for_a_gap_between_words():
    draft = drafted(doc(TEXT, covers=[]), (0, 4, "X", 0.9), (4, 8, "Y", 0.2))
    assert keys(draft.candidates) == [(4, 8, "Y")]


def test_the_text_to_adapt_to_leaves_out_labelled_texts_and_repeats():
    corpus = Corpus([doc("甲乙")], [doc("丙丁")], LAYOUT, True)
    records = target_records(["甲乙", "戊己", "丙丁", "戊己"], corpus, 0.5, 0)
    assert [(each.text, each.weight) for each in records] == [("戊己", 0.5)]
    with pytest.raises(SpanloomError, match="is in the labelled data"):
        target_records(["丙丁"], corpus, 1, 0)
    with pytest.warns(SpanloomWarning, match="uses 10 of its 900 texts"):
        assert len(target_records([f"{n:04}" for n in range(900)], corpus, 1, 0)) == 10


def test_rounds_train_again_and_need_text_without_labels(tmp_path):
    reports, settings = [], SMALL | {"epochs": 2, "rounds": 2}
    matched = [replace(each, covers=[]) for each in THREE]
    spanloom.train(matched, settings=settings, output=tmp_path / "m", progress=reports.append)
    assert [now.stage for now in reports if now.step == 1] == [None, "round 1", "round 2"]
    assert [path.name for path in tmp_path.iterdir()] == ["m"]
    with pytest.raises(SpanloomError, match="self-training needs records that cover no label"):
        spanloom.train(THREE, settings=settings)


def test_adapting_learns_a_name_from_its_context_and_then_finds_it_in_another():
    names = "闻澈", "慕砚", "舒珩", "岑望", "晏青", "裴昭"
    docs = [doc(f"民警{name}到场", (2, 4, "PER")) for name in names]
    docs += [doc(text) for text in ("今天下雨了", "现场没有人", "天气不错", "快递到了")]
    docs = [replace(each, spans=[Span(*s.key) for s in each.spans]) for each in docs]
    settings = FIT | {"epochs": 60, "min_score": 0.5, "mention_swap": 0.5, "unit_dropout": 0.2}
    plain, adapted = (
        spanloom.train(docs, settings=settings, adapt_to=raw)
        for raw in (None, ["民警鄢彧到场", "鄢彧来电话"])
    )
    assert spans(adapted.tag("民警鄢彧到场")) == [(2, 4, "PER", "鄢彧")]
    before, after = (
        sum(s.score for s in t.tag("鄢彧到场").spans if s.text == "鄢彧") for t in (plain, adapted)
    )
    assert after > before
    assert adapted.manifest["profile"] == plain.manifest["profile"]
