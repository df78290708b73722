import pytest

import spanloom
from spanloom.labelling.learning import Point, learn
from spanloom.labelling.project import Conflict, recent_gain
from spanloom.training.data.corpus import fingerprint
from tests.helpers import TEXT, WANT
from tests.labelling.helpers import GOLD, accept, answer, gold_keys, keys

pytestmark = pytest.mark.filterwarnings("ignore::spanloom.SpanloomWarning")


def run_round(project):
    job = project.job()
    project.adopt(job.candidates, learn(job))
    return project.progress()


def test_it_learns_from_ten_texts_on(start):
    project = start(preset="hmm")
    run_round(project)
    accept(project, 9)
    assert (project.job(), project.next("a")["spans"]) == (None, [])
    accept(project)
    assert run_round(project)["trained_on"] == 8
    assert project.job() is None
    assert [bool(task["spans"]) != task["held_out"] for task in accept(project, 15)] == [True] * 15
    progress = run_round(project)
    task = project.next("a")
    assert keys(task["spans"]) == gold_keys(task["text"])
    assert ([point["texts"] for point in progress["curve"]], progress["measured_on"]) == ([8, 20], 5)
    assert all(point["low"] <= point["f1"] <= point["high"] for point in progress["curve"])
    project = start(preset="hmm")
    assert project.next("a")["spans"]
    assert run_round(project)["curve"] == progress["curve"]


def test_the_order_is_that_of_select(start):
    project = start(preset="hmm")
    accept(project, 10)
    job = project.job()
    project.adopt(job.candidates, learn(job))
    picks = spanloom.select(job.candidates, 4, model=project.models.trained)
    assert [task["text"] for task in accept(project, 4)] == [pick.text for pick in picks]


def test_held_out_texts_are_measured_on_and_never_trained_on(start, monkeypatch):
    project, seen = start(preset="hmm"), []
    monkeypatch.setattr(
        "spanloom.training.data.corpus.fingerprint", lambda d: fingerprint(seen.extend(d) or d)
    )
    for _ in range(20):
        task = project.next("a")
        answer(project, task, [(0, 1, "LOC")] if task["held_out"] else None)
    assert run_round(project)["curve"][-1]["f1"] == 0
    assert len(seen) == 16
    assert all(doc == GOLD[doc.text] for doc in seen)


def test_few_models_are_kept(start):
    project = start(preset="hmm")
    accept(project, 9)
    for _ in range(7):
        accept(project)
        run_round(project)
    assert sorted(int(path.name.split("-")[0]) for path in project.workspace.models.iterdir()) == [8, 12, 13]


def test_a_damaged_model_is_trained_again(start):
    accept(project := start(preset="hmm"), 10)
    run_round(project)
    next(project.workspace.models.glob("*/weights.safetensors")).write_bytes(b"")
    project = start(preset="hmm")
    assert project.progress()["trained_on"] == 0
    assert run_round(project)["trained_on"] == 8


def test_saving_never_replaces_a_folder(start, tmp_path):
    project = start(preset="hmm")
    with pytest.raises(Conflict):
        project.save_model()
    accept(project, 10)
    run_round(project)
    assert [project.save_model().name for _ in range(2)] == ["labelled-model", "labelled-model-2"]
    assert spanloom.load(tmp_path / "labelled-model").labels == ("LOC", "PER")


def test_a_given_model_suggests_until_it_is_beaten(start, tiny):
    project = start(model=tiny, preset="hmm")
    assert keys(project.open("b", TEXT)["spans"]) == [span[:3] for span in WANT]
    for _ in range(40):  # this person marks only a place's first character, and no name
        task = project.next("a")
        answer(project, task, [(gold_keys(task["text"])[1][0], gold_keys(task["text"])[1][0] + 1, "LOC")])
    run_round(project)
    assert keys(project.open("b", TEXT)["spans"]) == [(4, 5, "LOC")]


@pytest.mark.slow
def test_a_given_network_is_continued_and_keeps_its_other_labels(start, tiny):
    project = start(model=tiny)
    accept(project, 10)
    run_round(project)
    assert project.models.trained.manifest["training"]["init"]
    assert project.models.trained.labels == tiny.labels


@pytest.mark.slow
def test_the_default_model_learns_nested_spans_and_a_late_label(start):
    project = start()
    accept(project, 5)
    project.change_label("姓")
    for _ in range(15):
        task = project.next("a")
        answer(project, task, [(0, 1, "姓"), *gold_keys(task["text"])])
    run_round(project)
    task = project.next("a")
    assert sorted(keys(task["spans"])) == [(0, 1, "姓"), *gold_keys(task["text"])]


def test_the_gain_is_over_a_third_of_the_texts_or_more():
    curve = [Point(texts, f1, 0, 1) for texts, f1 in ((8, 0.125), (60, 0.5), (85, 0.7), (90, 0.75))]
    assert recent_gain(curve) == {"texts": 30, "f1": 0.25}
    assert recent_gain(curve[2:]) is None


@pytest.mark.slow
def test_the_ready_tagger_suggests_and_is_continued(start):
    project = start(labels=["PER", "LOC", "DATE"], model=spanloom.load("zh"))
    assert project.next("a")["spans"]
    accept(project, 10)
    run_round(project)
    assert project.models.trained.manifest["training"]["init"]
    found = spanloom.load(project.save_model()).tag("闻澈3月5日去了青崖镇")
    assert [span.label for span in found.spans] == ["PER", "DATE", "LOC"]
