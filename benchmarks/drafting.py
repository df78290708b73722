"""A language model's draft, with a stand-in that knows a corpus's labels and spoils 15% of its answers."""

import os
import random
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from unittest.mock import patch

import spanloom
from benchmarks.corpora import load
from benchmarks.runs import Figures, Folders, Row, table
from spanloom import Doc, Span
from tests.language_model import Response, completion, listing, serving

SPOILED = 0.15
SPOILS = ("fence", "width", "case", "listed once", "invented", "unknown label", "refusal", "cut short")
SPOILS += ("wrong label", "wrong edge")
_WIDE = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
_OTHER_WIDTH = _WIDE | {wide: code for code, wide in _WIDE.items()}


def drafting(folders: Folders) -> Iterator[str]:
    rows = [Row(name, "offsets of a draft", offsets, seeds=1) for name in ("resume", "cluener", "wnut17")]
    rows.append(Row("resume", "trained on a draft", trained, seeds=1))
    rows.append(Row("resume", "trained on a careless draft", partial(trained, model=careless), seeds=1))
    return table(folders, rows)


@dataclass(frozen=True)
class Answer:
    response: Response | str
    sound: Sequence[Span]  # the true spans that it gives, in whatever form
    wrong: Sequence[Span] = ()  # the false ones, which no reader of the reply could tell from them


def answer(doc: Doc, labels: Sequence[str], seed: int) -> Answer:
    """A spoiled answer has one fault, of a kind that can show in it. A text always gets the same answer."""
    dice, spans = random.Random(f"{seed} {doc.text}"), list(doc.spans)
    mentions = [(span.label, span.text) for span in spans]
    if dice.random() >= SPOILED:
        return Answer(listing(mentions), spans)
    rewritten = {
        "width": [(label, text.translate(_OTHER_WIDTH)) for label, text in mentions],
        "case": [(label, text.swapcase()) for label, text in mentions],
        "listed once": list(dict.fromkeys(mentions)),
        "invented": [*mentions, (dice.choice(labels), "澜序云图")],
        "unknown label": [*mentions, ("OTHER", doc.text[:2])],
    }
    possible = [k for k in SPOILS if rewritten.get(k) != mentions and (spans or not k.startswith("wrong"))]
    match kind := dice.choice(possible):
        case "fence":
            return Answer(f"Here they are:\n```json\n{listing(mentions)}\n```", spans)
        case "refusal":
            return Answer("抱歉，我无法处理这段文本。", [])
        case "cut short":
            return Answer(completion(listing(mentions)[:-5], "length"), [])
        case "wrong label" | "wrong edge":
            true = spans.pop(at := dice.randrange(len(spans)))
            false = _relabelled(true, labels, dice) if kind == "wrong label" else _moved(true, doc.text, dice)
            mentions[at] = false.label, doc.text[false.start : false.end]
            return Answer(listing(mentions), spans, [false])
    return Answer(listing(rewritten[kind]), spans)


def careless(doc: Doc, labels: Sequence[str], seed: int) -> Answer:
    """A weaker stand-in, which gives 15% of its mentions a wrong label or a wrong edge."""
    dice, sound, wrong = random.Random(f"{seed} {doc.text}"), [], []
    for span in doc.spans:
        if dice.random() >= SPOILED:
            sound.append(span)
        else:
            wrong.append(dice.choice([_relabelled(span, labels, dice), _moved(span, doc.text, dice)]))
    spans = sorted([*sound, *wrong], key=lambda span: span.start)
    return Answer(listing((span.label, doc.text[span.start : span.end]) for span in spans), sound, wrong)


Model = Callable[[Doc, Sequence[str], int], Answer]


def _relabelled(span: Span, labels: Sequence[str], dice: random.Random) -> Span:
    return replace(span, label=dice.choice([label for label in labels if label != span.label]))


def _moved(span: Span, text: str, dice: random.Random) -> Span:
    edges = [(span.start + a, span.end + b) for a, b in ((-1, 0), (1, 0), (0, -1), (0, 1))]
    possible = [(a, b) for a, b in edges if 0 <= a < b <= len(text) and text[a:b] == text[a:b].strip()]
    return Span(*dice.choice(possible or [(0, len(text))]), span.label)


def drafted(
    gold: Sequence[Doc], labels: Sequence[str], seed: int, model: Model = answer
) -> tuple[list[Doc], list[Answer]]:
    """What `annotate` makes of the stand-in's answers, through HTTP and with an empty cache."""
    answers = {doc.text: model(doc, labels, seed) for doc in gold}
    texts = [doc.text for doc in gold]
    with (
        serving(lambda request: answers[request.text].response) as server,
        tempfile.TemporaryDirectory() as cache,
        patch.dict(os.environ, SPANLOOM_CACHE=cache, SPANLOOM_LLM_API_KEY=""),
    ):
        whole = max(map(len, texts))  # the stand-in knows only whole texts
        docs = spanloom.annotate(texts, llm=server.url, llm_model="stand-in", labels=labels, llm_window=whole)
        return list(docs), [answers[text] for text in texts]


def labels_of(docs: Sequence[Doc]) -> list[str]:
    return sorted({span.label for doc in docs for span in doc.spans})


def offsets(folders: Folders, name: str, seed: int) -> Figures:
    """The sound mentions that get their true offsets, and the spans that no mention stood for."""
    train, _, test = load(folders.corpora, name)
    sound = right = unmeant = written = 0
    for doc, given in zip(*drafted(test, labels_of(train), seed), strict=True):
        keys = {span.key for span in doc.spans}
        sound, right = sound + len(given.sound), right + sum(span.key in keys for span in given.sound)
        unmeant += len(keys - {span.key for span in (*given.sound, *given.wrong)})
        written += len(keys)
    return {"sound": sound, "% placed right": 100 * right / sound, "% unmeant": 100 * unmeant / written}


def trained(folders: Folders, name: str, seed: int, model: Model = answer) -> Figures:
    """The default model sees no true label: its dev set is held out of the draft."""
    train, _, test = load(folders.corpora, name)
    labels = labels_of(train)
    tagger = spanloom.train(drafted(train, labels, seed, model)[0], seed=seed)
    own = drafted(test, labels, seed, model)[0]
    answered = [(gold, doc) for gold, doc in zip(test, own, strict=True) if doc.labelled]

    def f1(gold: Sequence[Doc], predicted: Sequence[Doc]) -> float:
        return 100 * spanloom.evaluate(gold, [Doc(doc.text, doc.spans) for doc in predicted]).f1

    return {
        "model F1": f1(test, list(tagger.tag_many(test))),
        "stand-in F1": f1(test, own),
        "stand-in F1 where it answered": f1(*zip(*answered, strict=True)),
    }
