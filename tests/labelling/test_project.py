"""Answers, turns and labels, with no server."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import spanloom
from spanloom import Doc, SpanloomError, SpanloomWarning
from spanloom.labelling.project import Conflict
from spanloom.labelling.workspace import workspace_of
from tests.helpers import AWKWARD, TEXT, doc
from tests.labelling.helpers import GOLD, LABELS, TEXTS, accept, answer, keys, stored


def test_only_accepted_texts_are_stored_and_the_next_run_goes_on(start, output):
    project = start(TEXTS[:4])
    (first,) = accept(project)
    answer(project, skipped := project.next("a"), status="skipped")
    answer(project, empty := project.next("a"), [])
    last = project.next("a")
    assert spanloom.read(output) == [GOLD[first["text"]], Doc(empty["text"])]

    project = start(TEXTS[:4])
    assert [project.progress()[name] for name in ("accepted", "skipped", "left")] == [2, 1, 1]
    assert [task["text"] for task in accept(project, tab="b")] == [last["text"]]
    assert project.next("b") is None
    answer(project, project.open("b", skipped["text"]))
    assert (project.progress()["skipped"], len(stored(output))) == (0, 4)


def test_awkward_texts_come_back_exactly(start, output):
    gold = {each.text: each for each in AWKWARD}
    project = start(list(gold), sorted({span.label for each in AWKWARD for span in each.spans}))
    while task := project.next("a"):
        answer(project, task, [span.key for span in gold[task["text"]].spans])
    assert {each.text: each.spans for each in spanloom.read(output)} == {t: d.spans for t, d in gold.items()}
    assert start(list(gold), []).next("a") is None


def test_an_answer_can_be_changed_and_taken_back(start, output):
    project = start()
    first, second = accept(project, 2)
    revision = answer(project, project.open("a", first["text"]), [(0, 1, "LOC")])
    assert keys(stored(output)[0]["spans"]) == [(0, 1, "LOC")]
    project.answer(first["text"], revision, "open")
    assert [record["text"] for record in stored(output)] == [second["text"]]
    assert [each["count"] for each in project.progress()["labels"]] == [1, 1]


def test_a_stale_tab_overwrites_nothing_but_may_repeat_an_answer(start, output):
    project = start()
    (task,) = accept(project)
    before = output.read_bytes()
    for spans, status in ([], "accepted"), ([], "skipped"), ([], "open"):
        with pytest.raises(Conflict, match="changed"):
            answer(project, task, spans, status)
    answer(project, task)
    assert output.read_bytes() == before


def test_people_never_get_the_same_text(start, output):
    project = start()

    def work(tab):
        seen = []
        while task := project.next(tab):
            assert project.next(tab) == task
            answer(project, task)
            seen.append(task["text"])
        return seen

    with ThreadPoolExecutor(3) as people:
        assert sorted(text for seen in people.map(work, "abc") for text in seen) == sorted(TEXTS)
    assert len(stored(output)) == len(TEXTS)


def test_a_text_is_free_again_once_its_page_has_closed(start):
    project = start([TEXT])
    project.next("a")
    assert project.next("b") is None
    with pytest.raises(Conflict, match="taken"):
        project.open("b", TEXT)
    project.hold("a", TEXT, False, seconds=-1)
    assert project.next("b")["text"] == TEXT
    assert not project.hold("a", TEXT, False)


def test_a_late_renewal_does_not_free_the_next_text(start):
    project = start(TEXTS[:2])
    (first,) = accept(project)
    project.next("a")
    project.hold("a", first["text"], False)
    assert project.next("b") is None


def test_every_fifth_text_is_held_out_and_the_model_never_chooses_those(start, output):
    project = start()
    tasks = accept(project, 20)
    assert [number for number, task in enumerate(tasks, 1) if task["held_out"]] == [5, 10, 15, 20]
    assert [record.get("spanloom") for record in stored(output)[3:5]] == [None, {"held_out": True}]
    assert set(project.job().candidates).isdisjoint(project.pool.reserved)
    assert not project.open("a", project.pool.reserved[-1])["held_out"]  # a search is no random draw


def test_a_new_label_is_not_absent_from_earlier_texts(start, output):
    project = start()
    accept(project)
    stale = project.next("b")
    project.change_label("ORG")
    answer(project, stale, labels=LABELS)
    accept(project)
    assert [record.get("covers") for record in stored(output)] == [LABELS, LABELS, None]
    project = start()
    assert project.labels == [*LABELS, "ORG"]
    first, _ = project.search("", "partial")
    answer(project, project.open("a", first["text"]))
    assert len(project.search("", "partial")) == 1
    with pytest.raises(Conflict, match="inUse"):
        project.change_label("PER", remove=True)
    project.change_label("ORG", remove=True)
    project.change_label("typo")
    project.change_label("typo", remove=True)
    # An earlier run's `covers` stays, since its pool may have had other labels.
    assert [record.get("covers") for record in stored(output)] == [None, LABELS, None]


def test_so_is_one_that_a_later_run_adds(start, output):
    accept(start())
    with pytest.warns(SpanloomWarning, match="not checked for ORG"):
        start(labels=["ORG", *LABELS])
    assert stored(output)[0]["covers"] == LABELS


def test_an_output_that_exists_keeps_its_lines(start, output):
    line = json.dumps({"id": 7, **GOLD[TEXTS[0]].to_dict()}, indent=None, separators=(" ,", " : "))
    output.write_bytes(f"\ufeff{line}\r\n\r\n{line}".encode())
    project = start(TEXTS[:2])
    assert [task["text"] for task in accept(project)] == [TEXTS[1]]
    assert output.read_bytes().startswith(f"{line}\r\n{line}\n".encode())
    assert len(spanloom.read(output)) == 3


def test_a_users_edits_count_even_while_it_runs(start, output):
    project = start(TEXTS[:3])
    first, second = accept(project, 2)
    output.write_text(json.dumps({"text": second["text"], "spans": [], "note": "mine"}), "utf-8")
    assert project.next("a")["text"] == first["text"]
    accept(project)
    assert [record.get("note") for record in stored(output)] == ["mine", None]
    assert [each["count"] for each in project.progress()["labels"]] == [1, 1]

    task, good = project.next("a"), output.read_bytes()
    output.write_bytes(good + b"{oops")
    with pytest.raises(SpanloomError, match="line 3"):
        answer(project, task)
    assert output.read_bytes() == good + b"{oops"
    output.unlink()
    answer(project, task)
    assert len(stored(output)) == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a line of text\n", "not a JSON record"),
        (b'{"text": "raw"}\n', "not a JSON record"),
        ('{"text": "岑", "spans": []}'.encode("gbk"), "UTF-8"),
        (b'{"text": "a", "spans": [{"start": 0, "end": 5, "label": "X"}]}', "beyond"),
        (b'{"text": "a", "spans": [{"start": 0, "end": 1, "label": "X", "score": 0.9}]}', "as the pool"),
        (b'{"text": "a", "spans": [], "covers": []}', "as the pool"),
        (b'{"text": "a", "spans": [], "spanloom": {"labelled_by": "m"}}', "as the pool"),
    ],
)
def test_any_other_file_is_left_alone(start, output, content, message):
    output.write_bytes(content)
    with pytest.raises(SpanloomError, match=message):
        start()
    assert output.read_bytes() == content


def test_deleting_the_output_starts_afresh(start, output):
    project = start([TEXT])
    project.set_guidelines("", "职务不算")
    answer(project, project.next("a"), [], "skipped")
    output.unlink()
    project = start([TEXT], ["ORG"])
    assert (project.labels, project.next("a")["text"]) == (["ORG"], TEXT)
    with pytest.raises(Conflict):
        project.set_guidelines("", "from a tab that never saw the first")


def test_one_output_has_one_writer(start, output):
    start()
    with pytest.raises(SpanloomError, match="another `spanloom label`"), workspace_of(output):
        pass


@pytest.mark.parametrize("span", [(0, 99, "PER"), (-1, 2, "PER"), (2, 2, "PER"), (0, 2, "ORG")])
def test_an_impossible_span_is_refused(start, output, span):
    project = start()
    with pytest.raises(SpanloomError):
        answer(project, project.next("a"), [span])
    assert output.read_bytes() == b""


def test_blank_repeated_and_long_texts(start, output):
    long = "".join(f"第{number}句讲的是青崖镇。" for number in range(60))
    project = start(["", " \t", TEXT, TEXT, Doc(long, meta={"id": 9, "部门": "一"}, covers=())])
    while task := project.next("a"):
        answer(project, task, [])
    assert project.pool.copies == 1
    parts = [record for record in stored(output) if record["text"] != TEXT]
    parts.sort(key=lambda record: record["spanloom"]["excerpt"]["start"])
    assert "".join(record["text"] for record in parts) == long
    assert [(record["部门"], record["spanloom"]["excerpt"]["id"]) for record in parts] == [("一", 9)] * 3
    with pytest.raises(SpanloomError, match="20,001 characters"):
        start([doc("长" * 20_001, (0, 1, "PER"))])


def test_a_search_is_for_plain_text(start):
    project = start(["Zorva (a+)", "aaa", *TEXTS])
    assert [found["text"] for found in project.search("zorva (A+", "all")] == ["Zorva (a+)"]
    answer(project, project.open("a", TEXTS[5]))
    found = project.search("", "all")
    assert (found[0]["text"], found[0]["status"], len(found)) == (TEXTS[5], "accepted", 50)
    assert project.search("", "skipped") == []
