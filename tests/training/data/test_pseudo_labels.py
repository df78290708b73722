"""Self-training, on matched records and on another domain's text."""

from contextlib import nullcontext
from dataclasses import replace

import pytest

import spanloom
from spanloom import Span, SpanloomError, SpanloomWarning
from spanloom.text.drafts import is_draft
from spanloom.text.overlaps import Layout, Scope
from spanloom.training.data.corpus import Corpus
from spanloom.training.data.pseudo_labels import pseudo_labelled, target_records
from spanloom.training.settings import load_config
from tests.helpers import FIT, SMALL, THREE, contents, doc, spans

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
    with pytest.warns(SpanloomWarning, match="uses 40 of its 3,600 characters"):
        assert len(target_records([f"{n:04}" for n in range(900)], corpus, 1, 0)) == 10


def test_one_huge_text_is_drawn_from_in_sentences():
    text = "".join(f"第{n:04}句。" for n in range(9000))
    with pytest.warns(SpanloomWarning, match="of its 63,000 characters"):
        records = target_records([text], Corpus([doc("甲" * 300)], [], LAYOUT, True), 1, 0)
    assert 3000 <= sum(len(each.text) for each in records) < 4000
    assert all(each.text[0] + each.text[-1] == "第。" for each in records)


def test_a_find_that_the_given_window_cannot_learn_is_only_a_candidate():
    draft = drafted(doc(TEXT * 2, covers=[]), (0, 6, "X", 0.9), (7, 12, "X", 0.9), window=16)
    assert (keys(draft.spans), keys(draft.candidates)) == ([(7, 12, "X")], [(0, 6, "X")])


def test_raw_text_in_another_language_leaves_the_units_alone_and_is_in_the_card(tmp_path, cli):
    raw = [f"a b c d e f g h i j {n}" for n in range(10)]
    with pytest.warns(SpanloomWarning, match="another language"):
        tagger = spanloom.train(THREE, settings=SMALL | {"epochs": 1}, adapt_to=raw, output=tmp_path / "m")
    assert tagger.manifest["units"] == tagger.manifest["config"]["units"] == "characters"
    card = cli("info", tmp_path / "m").out
    assert "210 characters of raw text" in card
    assert "rounds=1" in card


def test_with_no_dev_set_a_round_is_judged_by_the_labelled_records():
    options = {"settings": FIT | {"epochs": 3}, "adapt_to": ["闻澈在云图路"]}
    assert spanloom.train(THREE, **options).history == spanloom.train(THREE, THREE, **options).history


def test_a_new_run_clears_an_abandoned_one_and_resumes_in_any_round(tmp_path):
    def run(raw, stop=None, **options):
        def interrupt(now):
            if now.finished and (now.stage, now.finished["epoch"]) == stop:
                raise KeyboardInterrupt

        settings = SMALL | {"epochs": 2, "rounds": options.pop("rounds", 1)}
        options = {"output": tmp_path / "m", "progress": interrupt} | options
        with pytest.raises(KeyboardInterrupt) if stop else nullcontext():
            spanloom.train(THREE, settings=settings, adapt_to=[raw], **options)
        return sorted(path.name for path in tmp_path.iterdir())

    (tmp_path / "m.checkpoint-mine").touch()
    assert "m.checkpoint-round-2" in run("闻澈到场", ("round 2", 1), rounds=2)
    assert run("慕砚来了", (None, 1)) == ["m.checkpoint", "m.checkpoint-mine"]
    run("慕砚来了", ("round 1", 1), resume=True, rounds=2)
    assert run("慕砚来了", resume=True) == ["m", "m.checkpoint-mine"]
    run("慕砚来了", output=tmp_path / "unbroken")
    assert contents(tmp_path / "m") == contents(tmp_path / "unbroken")


def test_rounds_train_again_and_need_text_without_labels(tmp_path):
    reports, settings = [], SMALL | {"epochs": 2, "rounds": 2}
    matched = [replace(each, covers=[]) for each in THREE]
    spanloom.train(matched, settings=settings, output=tmp_path / "m", progress=reports.append)
    assert [now.stage for now in reports if now.step == 1] == [None, "round 1", "round 2"]
    assert [path.name for path in tmp_path.iterdir()] == ["m"]
    with pytest.raises(SpanloomError, match="self-training needs records that cover no label"):
        spanloom.train(THREE, settings=settings)


def test_a_round_that_collapses_is_not_kept(monkeypatch):
    monkeypatch.setattr(
        "spanloom.training.fitting.pseudo_labelled",
        lambda *_: [doc("闻澈", (0, 2, "ORG")), doc(THREE[0].text)],
    )
    with pytest.warns(SpanloomWarning, match="round 1 of self-training did much worse"):
        tagger = spanloom.train(THREE, settings=FIT, adapt_to=["今天下雨了"])
    assert [spans(found) for found in tagger.tag_many(THREE)] == list(map(spans, THREE))
    assert tagger.manifest["config"]["rounds"] == 0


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
