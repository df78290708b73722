import itertools
import json
from dataclasses import replace

import numpy as np
import pytest

import spanloom
from spanloom import Doc, Span, SpanloomError
from spanloom.demos.demo import generate
from spanloom.language import in_language
from spanloom.model.calibration import Calibration
from spanloom.review.audit import folds as auditing
from spanloom.review.audit.suspects import Doubt, LabelQuality, ranked
from spanloom.review.audit.view import audit_summary
from spanloom.tagging.passages import Passage
from tests import small_encoder as small
from tests.helpers import FIT, FORMAT_1, SMALL, TEXT, THREE, WANT, doc, spans

pytestmark = pytest.mark.filterwarnings("ignore::spanloom.SpanloomWarning")

FAULTS = {
    "missed": doc(TEXT, WANT[0]),
    "spurious": doc(TEXT, *WANT, (3, 4, "ORG")),
    "type": doc(TEXT, WANT[0], (4, 7, "ORG")),
    "boundary": doc(TEXT, WANT[0], (4, 6, "LOC")),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_each_kind_of_fault_comes_first_with_its_fix(tiny, kind):
    first, *others = spanloom.audit([*THREE[1:], FAULTS[kind]], model=tiny).suspects
    (doubt,) = first.doubts
    assert (first.doc, doubt.kind, spans(first.suggestion)) == (FAULTS[kind], kind, WANT)
    assert doubt.given_probability < 0.1 < 0.5 < doubt.suggested_probability
    assert all(not other.doubts and other.suspicion < first.suspicion for other in others)


@pytest.mark.parametrize("scheme", ["bio", "bioes"])
def test_the_probabilities_are_those_of_enumerating_every_path(scheme):
    tagger = spanloom.train(
        [doc("岑舒到", (0, 2, "PER")), doc("到澜", (1, 2, "PER"))], None, "hmm", {"scheme": scheme}
    )
    doubts = spanloom.audit([doc("岑舒到了", (0, 1, "PER"))], model=tagger).suspects[0].doubts
    (doubt,) = (doubt for doubt in doubts if doubt.given)
    decoder = tagger.decoder
    (head,), (scores,) = decoder.heads, decoder.scores([Passage("岑舒到了")])
    paths = np.array(list(itertools.product(range(len(head.tagset)), repeat=4)))
    moves = head.chain.transitions[paths[:, :-1], paths[:, 1:]].sum(axis=1) + scores[np.arange(4), paths].sum(
        axis=1
    )
    weights = np.exp(head.chain.start[paths[:, 0]] + moves + head.chain.end[paths[:, -1]])
    reach = 3 if scheme == "bio" else 2
    for probability, length in (doubt.given_probability, 1), (doubt.suggested_probability, 2):
        tags = [*head.tagset.tags(0, length), 0, 0][:reach]
        assert probability == pytest.approx(
            weights[(paths[:, :reach] == tags).all(axis=1)].sum() / weights.sum()
        )


def test_a_fault_far_into_a_long_text_is_as_grave_as_in_a_short_one(tiny):
    lines = [THREE[1].text] * 300
    at = len("\n".join(lines)) + 1
    right = [(n * 9 + s.start, n * 9 + s.end, s.label) for n in range(300) for s in THREE[1].spans]
    long = doc("\n".join([*lines, TEXT]), *right, (at, at + 3, "PER"))
    one, other = spanloom.audit([long, FAULTS["missed"]], model=tiny).suspects
    assert one.doubts[0].given_probability == pytest.approx(other.doubts[0].given_probability, rel=1e-3)


def test_what_a_record_does_not_cover_or_only_suspects_is_not_missed(tiny):
    docs = [
        doc(TEXT, WANT[0], covers=["PER"]),
        doc(TEXT, WANT[0], candidates=[Span(*WANT[1])]),
        doc(TEXT, covers=["PER"]),
    ]
    suspects = spanloom.audit(docs, model=tiny).suspects
    assert [(s.doc, [d.suggested.label for d in s.doubts]) for s in suspects if s.doubts] == [
        (docs[2], ["PER"])
    ]


@pytest.mark.parametrize("preset", ["bilstm-crf", "two-stage"])
def test_nested_spans(preset):
    right = doc("青崖镇医院欢迎闻澈", (0, 5, "ORG"), (0, 3, "LOC"), (7, 9, "PER"))
    tagger = spanloom.train([right, *THREE], None, preset, FIT)
    wrong = replace(right, spans=[span for span in right.spans if span.label != "LOC"])
    first, second = spanloom.audit([right, wrong], model=tagger).suspects
    assert (first.doc, spans(first.suggestion), second.doubts) == (wrong, spans(right), [])
    assert first.doubts[0].given_probability < 0.1


def test_a_label_that_the_model_lacks_is_not_judged(tiny):
    with pytest.warns(spanloom.SpanloomWarning, match="does not know TOWN"):
        assert spanloom.audit([doc(TEXT, WANT[0], (4, 7, "TOWN"))], model=tiny).suspects[0].doubts == []


def test_cross_validation_finds_spoiled_records_and_estimates_their_share():
    docs = generate("expense-claims")[0][:300]
    spoiled = [replace(each, spans=each.spans[1:]) if n % 10 == 0 else each for n, each in enumerate(docs)]
    clean, result = (spanloom.audit(each, folds=3, preset="crf", top=30) for each in (docs, spoiled))
    assert (result.records, len(result.suspects)) == (300, 30)
    assert sum(suspect.doc not in docs for suspect in result.suspects) >= 21
    assert 0.04 < result.wrong_share - clean.wrong_share < 0.16
    assert max(result.kinds, key=result.kinds.get) == "missed"


def test_an_overconfident_model_gives_the_same_order_and_a_lower_share():
    odds = [3, 3000, 30, 100_000, 300, 10, 1000, 100]
    docs = [Doc(TEXT, meta={"odds": each}) for each in odds] + [Doc(TEXT, meta={"odds": 0})] * 32
    doubts = [[Doubt(None, Span(*WANT[0]), 0.9 / each, 0.9)] for each in odds] + [[]] * 32
    sound, overconfident = (
        ranked(docs, [LabelQuality(each, 0, calibration) for each in doubts])
        for calibration in (Calibration(), Calibration(0.45, -1))
    )
    for result in sound, overconfident:
        assert [each.doc.meta["odds"] for each in result.suspects[:8]] == sorted(odds, reverse=True)
    assert 0 < overconfident.wrong_share < sound.wrong_share / 2


def test_the_share_allows_for_the_calibration_of_the_model_that_is_given(tiny):
    heads = tuple(head.updated(calibration=Calibration(0.2, -3)) for head in tiny.model.manifest.heads)
    models = tiny, spanloom.Tagger(tiny.model.updated(heads=heads))
    usual, doubted = (spanloom.audit([*THREE, FAULTS["missed"]], model=m).wrong_share for m in models)
    assert doubted < 0.05 < 0.15 < usual


def test_the_model_is_suspected_when_most_records_look_wrong(tiny):
    few, most = (spanloom.audit([*THREE, *[FAULTS["missed"]] * n], model=tiny) for n in (1, 9))
    assert ["too weak" in in_language(audit_summary(each), "en") for each in (few, most)] == [False, True]
    assert "模型太弱" in in_language(audit_summary(most), "zh")


def test_no_record_is_judged_by_a_model_that_saw_its_text(monkeypatch):
    docs, seen, real = generate("expense-claims")[0][:20] * 2, [], auditing.fit_model
    monkeypatch.setattr(
        auditing, "fit_model", lambda *a: seen.append({d.text for d in (*a[0].train, *a[0].dev)}) or real(*a)
    )
    plan = auditing.CrossValidation(3, "bilstm-crf", SMALL | {"epochs": 1})
    folds = [held for held, _ in auditing.fold_models(docs, plan, print)]
    assert sorted(itertools.chain(*folds)) == list(range(40))
    assert all(texts.isdisjoint(docs[n].text for n in held) for held, texts in zip(folds, seen, strict=True))


@pytest.mark.parametrize(
    ("preset", "settings", "encoder"),
    [(None, {}, "small"), (None, {"hidden_width": 8}, "none"), ("bilstm-crf", {}, "none")],
)
def test_the_default_preset_is_that_of_train(monkeypatch, tiny, preset, settings, encoder):
    chosen = []
    monkeypatch.setattr(auditing, "fit_model", lambda _, config, *__: chosen.append(config.encoder) or tiny)
    spanloom.audit(THREE, folds=2, preset=preset, settings=settings)
    assert chosen == [encoder] * 2


def test_models_with_the_small_encoder_find_a_fault(small_encoder):
    fault = doc(TEXT + "啊", WANT[0], (4, 7, "ORG"))
    docs = [replace(each, text=each.text + end) for each in THREE for end in ("", "了", "见", "读", "到")]
    settings = small.QUICK | {"encoder": small_encoder, "epochs": 12}
    first = spanloom.audit([*docs, fault], folds=2, settings=settings).suspects[0]
    assert (first.doc, spans(first.suggestion)) == (fault, WANT)


def test_the_command_writes_every_record_with_its_doubts(cli, tmp_path):
    spanloom.write(
        [replace(each, meta={"id": n}) for n, each in enumerate([*THREE[1:], FAULTS["type"]])],
        tmp_path / "d.jsonl",
    )
    options = "--model", FORMAT_1, "--report", tmp_path / "page.html"
    assert (
        "of 3 records look wrong"
        in cli("audit", tmp_path / "d.jsonl", "-o", tmp_path / "s.jsonl", *options).out
    )
    first, *others = map(json.loads, (tmp_path / "s.jsonl").read_bytes().splitlines())
    (doubt,) = first["spanloom"]["doubts"]
    assert (first["id"], first["text"], first["spans"][1]["label"], len(others)) == (2, TEXT, "ORG", 2)
    assert (doubt["kind"], doubt["suggested"]) == (
        "type",
        {"start": 4, "end": 7, "label": "LOC", "text": "青崖镇"},
    )
    assert "as suggested" in (tmp_path / "page.html").read_text("utf-8")
    assert "overwrite the input" in cli("audit", tmp_path / "d.jsonl", "-o", tmp_path / "d.jsonl").err


@pytest.mark.parametrize(
    ("name", "to"), [("s.xlsx", None), ("s.csv", None), ("s.json", "label-studio"), ("s.jsonl", "doccano")]
)
def test_reviewers_get_the_doubt_in_words_and_their_file_merges_back(tiny, tmp_path, name, to):
    docs = [*THREE[1:], FAULTS["type"]]
    spanloom.audit(docs, tmp_path / name, model=tiny, top=1, to=to)
    (back,) = spanloom.read(tmp_path / name)
    assert back.meta["spanloom_doubts"].startswith("type: [青崖镇 ORG] → [青崖镇 LOC]")
    assert spanloom.merge(docs, [replace(back, spans=THREE[0].spans)]).docs == [*THREE[1:], THREE[0]]


@pytest.mark.parametrize(
    ("content", "name", "options", "suspects"),
    [
        (
            '{"text": "岑望舒在", "label": [[0, 2, "PER"]]}',
            "d.jsonl",
            ["--inclusive-ends"],
            ["s.jsonl", "--to", "doccano"],
        ),
        ('{"text": "😀岑望舒", "spans": [[2, 5, "PER"]]}', "d.jsonl", ["--offsets", "utf-16"], ["s.jsonl"]),
        (
            "事由,PER\n岑望舒在,岑望舒\n",
            "d.csv",
            ["--text-column", "事由", "--label-columns", "PER"],
            ["s.xlsx"],
        ),
    ],
)
def test_the_datas_reading_options_do_not_reach_the_suspects(
    cli, file, monkeypatch, content, name, options, suspects
):
    monkeypatch.chdir(file(content, name).parent)
    assert cli("audit", name, *options, "--model", FORMAT_1, "-o", *suspects).status == 0
    assert "0 changed, 1 confirmed" in cli("merge", name, suspects[0], *options, "-o", "out.jsonl").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"docs": [Doc(TEXT, covers=[])]}, "nothing to audit"),
        ({"folds": 4}, "no more than the 3 texts"),
        (
            {"docs": [replace(THREE[0], meta={"label": 1})], "output": "s.jsonl", "to": "doccano"},
            "would lose",
        ),
        ({"top": 0}, "--top must be"),
        ({"preset": "rules"}, "rules give no probabilities"),
        ({"model": FORMAT_1, "folds": 3}, "nothing is trained"),
        ({"model": FORMAT_1, "docs": [doc(TEXT, (0, 3, "name"))]}, "Use --rename"),
        ({"report": "page.txt"}, "ending in .html"),
        ({"output": "suspects.xls"}, "name it .xlsx"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(SpanloomError, match=message):
        spanloom.audit(**{"docs": THREE} | arguments)
