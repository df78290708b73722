"""Estimating how much of each label the matches hold."""

from dataclasses import replace

import pytest

import spanloom
from spanloom import SpanloomError, SpanloomWarning
from spanloom.demos.domains import NameInventory
from spanloom.training.data.coverage import Trial, estimated_coverage, trial_of
from spanloom.training.neural import network_training
from spanloom.training.settings import load_config
from tests.helpers import SMALL, THREE, doc

pytestmark = pytest.mark.filterwarnings("ignore::spanloom.SpanloomWarning")

MATCHED = [replace(each, covers=[]) for each in THREE]


def probed(label, listed, unlisted, recall):
    """Records with a name each, and the finds of a model with that recall."""
    for number in range(listed + unlisted):
        text = f"{label}{number:04}"
        found = [(0, 5, label, "", 0.9)] * (number % 10 < 10 * recall)
        yield doc(text, *[(0, 5, label)] * (number < listed), covers=[]), doc(text, *found)


def estimate(labels, *pairs):
    probe, found = zip(*pairs, strict=True)
    spies = {each.text for each in probe if each.text[-2] in "05"}
    return estimated_coverage(Trial([], probe, spies), found, labels)


@pytest.mark.parametrize("recall", [0.2, 0.9])
def test_the_estimate_allows_for_the_names_that_the_pilot_misses(recall):
    coverage = estimate("XY", *probed("X", 500, 2000, recall), *probed("Y", 1400, 600, recall))
    assert coverage == pytest.approx({"X": 0.2, "Y": 0.7}, abs=0.02)


def test_a_pilot_that_finds_no_spy_is_no_sign_of_a_full_list():
    assert estimate("X", *probed("X", 500, 2000, 0)) == pytest.approx({"X": 0.3})


def test_a_label_that_nothing_matches_has_the_lowest_coverage():
    assert estimate("XY", *probed("X", 1000, 0, 1)) == {"X": 0.95, "Y": 0.02}


def test_a_label_with_hardly_any_names_follows_the_others():
    assert estimate("XY", *probed("X", 200, 1800, 0.5), *[next(probed("Y", 1, 0, 1))] * 50)["Y"] < 0.3


def test_the_pilot_learns_no_spy_and_tags_no_text_that_it_learnt_from():
    docs = [doc(f"{n:03}", (0, 3, "X"), covers=[]) for n in range(60)]
    learnt, probe, spies = trial_of([*docs, *docs, doc("人", (0, 1, "X"))], 0)
    assert sorted(each.text for each in learnt + probe) == [each.text for each in docs]
    assert len(spies) == 12
    assert all(bool(each.spans) == (each.text not in spies) for each in learnt)
    assert all(each.spans for each in probe)
    assert trial_of(docs[:30], 0) is None


@pytest.mark.parametrize(
    ("given", "used"),
    [(None, (0.3, 0.3)), ("0.8", (0.8, 0.8)), ("PER：0.9", (0.9, 0.3)), ({"LOC": 0.1}, (0.3, 0.1))],
)
def test_a_given_coverage_stands(given, used):
    tagger = spanloom.train(MATCHED, settings=SMALL | {"epochs": 1, "coverage": given})
    assert tuple(map(tagger.manifest["config"]["coverage"].get, ("PER", "LOC"))) == used


@pytest.mark.parametrize(
    ("given", "message"),
    [("PERR:0.5", "label in coverage"), ("PER:2", "above 0 and below 1"), (1, "below 1")],
)
def test_a_wrong_coverage_is_named(given, message):
    with pytest.raises(SpanloomError, match=message):
        spanloom.train(MATCHED, settings=SMALL | {"coverage": given})


def test_a_coverage_without_matched_records_is_not_ignored_in_silence():
    with pytest.warns(SpanloomWarning, match="coverage has no effect"):
        tagger = spanloom.train(THREE, settings=SMALL | {"epochs": 1, "coverage": "PER:0.5"})
    assert "coverage" not in tagger.manifest["config"]


def test_an_initial_models_labels_have_no_coverage(model_folder):
    base = model_folder(THREE, settings=SMALL | {"epochs": 1})
    docs = [*MATCHED, doc("云图银行", (0, 4, "BANK"), covers=[])]
    with pytest.warns(SpanloomWarning, match="no effect on PER"):
        tagger = spanloom.train(docs, settings={"epochs": 1, "coverage": "PER:0.5"}, init=base)
    assert tagger.manifest["config"]["coverage"] == {"BANK": 0.3}


def test_the_finds_of_other_labels_leave_an_estimate_alone():
    pairs = list(probed("X", 20, 10, 0.5))
    assert estimate("X", *pairs, *probed("Y", 0, 500, 1)) == estimate("X", *pairs)


def test_one_share_for_every_label_resumes_a_run_that_stored_it_as_a_number():
    assert load_config(None, {"coverage": "X:0.3,Y:0.3"}).identity()["setting coverage"] == 0.3


def test_the_coverage_is_printed_whatever_the_dev_set(tmp_path, cli):
    spanloom.write(MATCHED, tmp_path / "matched.jsonl")
    options = "--preset", "bilstm-crf", "--set", "epochs=1", "-o", tmp_path / "model"
    assert "30% of LOC, 30% of ORG" in cli("train", tmp_path / "matched.jsonl", *options).out


def test_a_students_pilot_learns_without_the_teacher(model_folder, monkeypatch):
    taught, make_plan, settings = [], network_training.make_plan, SMALL | {"epochs": 1}
    teacher = model_folder(THREE, settings=settings)

    def recorded(setup):
        taught.append(bool(setup.resources.soft_labels))
        return make_plan(setup)

    monkeypatch.setattr(network_training, "make_plan", recorded)
    docs = [doc(f"岑{n:02}在青崖镇", (0, 3, "PER"), (4, 7, "LOC"), covers=[]) for n in range(40)]
    spanloom.distill(teacher, docs, settings=settings)
    assert taught == [False, True]


@pytest.mark.slow
def test_training_tells_a_full_list_from_a_short_one_and_resumes_after_the_pilot(tmp_path):
    world, labels = NameInventory(0), ("银行", "药品")
    docs = [
        each for each in (world.sentence() for _ in range(6000)) if {s.label for s in each.spans} & {*labels}
    ]
    full, short = (sorted({s.text for each in docs for s in each.spans if s.label == n}) for n in labels)
    matched = list(spanloom.annotate([each.text for each in docs], {"银行": full, "药品": short[::4]}))
    reports = []

    def stop_once(now):
        reports.append(now.stage)
        if now.stage is None and reports.count(None) == 1:
            raise KeyboardInterrupt

    options = {"output": tmp_path / "model", "progress": stop_once}
    with pytest.raises(KeyboardInterrupt):
        spanloom.train(matched, **options)
    pilot_steps = reports.count("pilot")
    coverage = spanloom.train(matched, resume=True, **options).manifest["config"]["coverage"]
    assert reports.count("pilot") == pilot_steps > 0
    assert coverage["药品"] < 0.4 < 0.55 < coverage["银行"]
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
