import json
from itertools import product

from tests.helpers import doc

LABELS = ["PER", "LOC"]
GOLD = {
    (text := f"{name}{verb}{place}"): doc(text, (0, len(name), "PER"), (len(name + verb), len(text), "LOC"))
    for name, verb, place in product(
        ["岑望舒", "闻澈", "祁照野", "宋知遥"],
        ["在", "去了", "离开", "路过"],
        ["青崖镇", "白鹭洲", "临溪县", "云栖"],
    )
}
TEXTS = list(GOLD)


def gold_keys(text):
    return [span.key for span in GOLD[text].spans]


def keys(spans):
    return [(span["start"], span["end"], span["label"]) for span in spans]


def answer(project, task, spans=None, status="accepted", labels=None):
    spans = gold_keys(task["text"]) if spans is None else spans
    return project.answer(task["text"], task["revision"], status, spans, labels, task["held_out"])


def accept(project, number=1, tab="a"):
    """Give the next texts their gold spans, and return them as they were shown."""
    tasks = []
    for _ in range(number):
        tasks.append(task := project.next(tab))
        answer(project, task)
    return tasks


def stored(output):
    return [json.loads(line) for line in output.read_bytes().splitlines()]
