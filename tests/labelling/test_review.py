"""The output of other commands, as a pool."""

import pytest

import spanloom
from spanloom import Doc, Span
from spanloom.labelling.suggestions import suggest
from spanloom.text.drafts import as_draft
from tests.helpers import TEXT, WANT, doc
from tests.labelling.helpers import LABELS, answer, keys, stored

RIGHT = [span[:3] for span in WANT]


@pytest.mark.filterwarnings("ignore::spanloom.SpanloomWarning")
@pytest.mark.parametrize("name", ["suspects.jsonl", "suspects.xlsx"])
def test_an_audit_opens_in_its_order_and_merges_back(start, output, tiny, tmp_path, name):
    data = [doc("闻澈到了", (0, 2, "PER"), meta={"id": 1}), doc(TEXT, WANT[0], meta={"id": 2})]
    spanloom.audit(data, tmp_path / name, model=tiny)
    project = start(spanloom.read(tmp_path / name), [])
    project.change_label("LOC")
    task = project.next("a")
    assert (task["text"], keys(task["spans"])) == (TEXT, RIGHT[:1])
    (doubt,) = task["doubts"]
    assert "missed" in (doubt.get("note") or doubt["kind"])
    answer(project, task, RIGHT)
    assert not [key for key in stored(output)[0] if key.startswith("spanloom")]
    merged = spanloom.merge(data, spanloom.read(output))
    assert list(merged.docs) == [data[0], doc(TEXT, *WANT, meta={"id": 2})]


def test_a_label_that_only_a_doubt_has_is_offered(start, tiny):
    assert start(spanloom.audit([doc(TEXT, WANT[0])], model=tiny).docs, []).labels == LABELS


def test_a_draft_loses_the_marks_of_its_model(start, output):
    spans = [Span(0, 3, "PER", score=0.6, meta={"role": "payer"}), Span(4, 7, "LOC", score=0.99)]
    project = start([Doc(TEXT, spans, {"id": 3, "spanloom": {"labelled_by": "some-model"}}, weight=0.3)])
    task = project.next("a")
    assert (task["labelled_by"], [doubt["kind"] for doubt in task["doubts"]]) == ("some-model", ["unsure"])
    assert stored(output) == []
    project.answer(TEXT, task["revision"], "accepted", RIGHT)
    person, place = (span.to_dict() for span in doc(TEXT, *WANT).spans)
    assert stored(output) == [{"id": 3, "text": TEXT, "spans": [person | {"role": "payer"}, place]}]


@pytest.mark.parametrize("name", ["drafts.jsonl", "drafts.xlsx", "drafts.csv"])
def test_a_language_models_draft_counts_as_a_persons_once_accepted(start, output, tmp_path, name):
    spanloom.write([as_draft(doc(TEXT, *WANT, covers=LABELS), "some-model")], tmp_path / name)
    project = start(spanloom.read(tmp_path / name))
    task = project.next("a")
    assert (task["labelled_by"], keys(task["spans"])) == ("some-model", RIGHT)
    answer(project, task, RIGHT)
    assert spanloom.read(output) == [doc(TEXT, *WANT)]


@pytest.mark.filterwarnings("ignore::spanloom.SpanloomWarning")
def test_a_word_lists_doubtful_match_is_only_offered(start, output, tiny):
    matched = spanloom.annotate(["岑望舒在云栖"], {"LOC": ["云栖"]})
    project = start(matched, model=tiny)
    task = project.next("a")
    assert keys(task["spans"]) == RIGHT[:1]  # from the model, since the list covers no label
    assert [(doubt["kind"], doubt["suggested"]["start"]) for doubt in task["doubts"]] == [("candidate", 4)]
    answer(project, task, [])
    assert spanloom.read(output) == [Doc("岑望舒在云栖")]


def test_labels_that_were_not_shown_are_not_denied(start, output):
    data = [doc(TEXT, *WANT)]
    project = start(data, ["PER"])
    task = project.next("a")
    assert keys(task["spans"]) == RIGHT[:1]
    answer(project, task, [])
    assert spanloom.merge(data, spanloom.read(output)).docs[0] == doc(TEXT, WANT[1])


@pytest.mark.parametrize(
    ("predicted", "kinds"),
    [
        ((0, 3, "PER"), []),
        ((0, 3, "LOC"), ["type"]),
        ((0, 2, "PER"), ["boundary"]),
        ((4, 7, "LOC"), ["missed"]),
    ],
)
def test_a_sure_model_questions_a_draft_and_never_changes_it(predicted, kinds):
    record = doc(TEXT, WANT[0]).to_dict()
    spans, doubts = suggest(record, [Span(*predicted, score=0.9).to_dict()], LABELS)
    assert (keys(spans), [doubt["kind"] for doubt in doubts]) == (RIGHT[:1], kinds)
    assert suggest(record, [Span(*predicted, score=0.5).to_dict()], LABELS)[1] == []


def test_every_label_that_a_draft_was_asked_for_is_offered(start):
    assert start([as_draft(doc(TEXT, WANT[0], covers=LABELS), "some-model")], []).labels == LABELS


@pytest.mark.parametrize(
    "pool",
    [[doc(TEXT, WANT[0]), doc("云栖", (0, 2, "LOC"))], [doc(TEXT, WANT[0], covers=["PER"])]],
    ids=["hidden in another record", "never labelled"],
)
def test_an_answer_never_covers_a_label_that_was_not_shown(start, output, pool):
    project = start(pool, ["PER"])
    answer(project, project.open("a", TEXT), RIGHT[:1])
    project.change_label("typo")
    project.change_label("typo", remove=True)
    assert stored(output)[0]["covers"] == ["PER"]


def test_a_label_that_the_pool_lacks_is_suggested_beside_its_spans(start, tiny):
    task = start([doc(TEXT, WANT[0])], model=tiny).next("a")
    assert (keys(task["spans"]), task["doubts"]) == (RIGHT, [])


def test_an_undone_answer_does_not_cover_a_label_added_since(start, output):
    project = start([TEXT])
    answer(project, project.next("a"), RIGHT)
    before = project.open("a", TEXT)
    project.change_label("ORG")
    revision = answer(project, before, [])
    project.answer(TEXT, revision, "accepted", RIGHT, before["covers"])
    assert stored(output)[0]["covers"] == LABELS
