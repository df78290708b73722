"""Nested entities with several heads beside one, and fine-grained types in two stages beside one."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import spanloom
from benchmarks.corpora import load
from benchmarks.runs import Figures, Folders, Row, table
from spanloom import Doc, Span

# Both did best on held-out training text of CMeEE.
MIN_SCORE = 0.3
TUNED = {"layers": 1, "hidden_width": 128, "residual": True, "dropout": 0.1, "encoder_learning_rate": 2e-3}

# The organisers' hierarchy.
MULTICONER = {
    "Location": "Facility OtherLOC HumanSettlement Station",
    "Creative work": "VisualWork MusicalWork WrittenWork ArtWork Software",
    "Group": "MusicalGRP PublicCorp PrivateCorp AerospaceManufacturer SportsGRP CarManufacturer ORG",
    "Person": "Scientist Artist Athlete Politician Cleric SportsManager OtherPER",
    "Product": "Clothing Vehicle Food Drink OtherPROD",
    "Medical": "Medication/Vaccine MedicalProcedure AnatomicalStructure Symptom Disease",
}
CLUENER = {
    "organisation": "company government organization",
    "place": "address scene",
    "work": "book game movie",
    "person": "name position",
}


def nested(folders: Folders) -> Iterator[str]:
    systems = {"one head": partial(heads, groups="one"), "several heads": heads}
    corpora = "cmeee", "cmeee-v2", "genia"
    rows = [Row(corpus, *system) for corpus in corpora for system in systems.items()]
    default = Row("cmeee", "small-crf", partial(heads, preset="small-crf"))
    tuned = Row("cmeee", "small-crf, tuned", partial(heads, preset="small-crf", **TUNED), seeds=1)
    return table(folders, [*rows, default, tuned])


def heads(folders: Folders, name: str, seed: int, preset: str = "bilstm-crf", **settings: object) -> Figures:
    train, dev, test = load(folders.corpora, name)
    tagger = spanloom.train(train, dev, preset, settings, seed, device=folders.device)
    scores, sure = (spanloom.evaluate(test, tagger.tag_many(test, min_score=p)) for p in (0, MIN_SCORE))
    recalls = {f"{place} recall": 100 * scores.nesting[place].recall for place in ("inner", "outer", "flat")}
    f1 = {"F1": 100 * scores.f1, f"F1 from a score of {MIN_SCORE}": 100 * sure.f1}
    return f1 | recalls | {"heads": len(tagger.manifest["heads"])}


def typing(folders: Folders) -> Iterator[str]:
    rows = [
        Row("multiconer2", "bilstm-cnn-crf", partial(fine, preset="bilstm-cnn-crf")),
        Row("multiconer2", "two-stage", partial(fine, preset="two-stage")),
        Row("cluener", "two-stage", partial(fine, preset="two-stage", encoder="small")),
        Row("cfet", "the commonest type", majority_baseline, 1),
        Row("cfet", "the mention alone", partial(mention_typing, context=False)),
        Row("cfet", "the mention in context", partial(mention_typing, context=True)),
    ]
    return table(folders, rows)


def fine(folders: Folders, name: str, seed: int, preset: str, encoder: str | None = None) -> Figures:
    train, dev, test = load(folders.corpora, name)
    domains = (CLUENER if name == "cluener" else MULTICONER).items()
    taxonomy = {domain: types.split() for domain, types in domains} if preset == "two-stage" else None
    tagger = spanloom.train(
        train, dev, preset, seed=seed, taxonomy=taxonomy, encoder=encoder, device=folders.device
    )
    scores = spanloom.evaluate(test, tagger.tag_many(test), model=tagger)
    if not (stages := scores.stages):
        return {"fine F1": 100 * scores.f1}
    return {
        "fine F1": 100 * scores.f1,
        "coarse F1": 100 * stages.coarse.f1,
        "detection F1": 100 * stages.detection.f1,
        "domain accuracy": 100 * stages.domain_accuracy,
        "type accuracy": 100 * stages.type_accuracy,
    }


def general_types(folders: Folders, context: bool = True) -> tuple[list[Doc], list[Doc]]:
    """CFET with its general types alone, split four to one by sentence."""
    docs = spanloom.read(folders.corpora / "cfet/crowdsourced.json")
    docs = [replace(doc, spans=[s for s in doc.spans if s.label in s.meta["general_type"]]) for doc in docs]
    random.Random(0).shuffle(docs)
    parts = docs[len(docs) // 5 :], docs[: len(docs) // 5]
    return parts if context else tuple([alone for doc in part for alone in mentions(doc)] for part in parts)


def mentions(doc: Doc) -> Iterator[Doc]:
    for start, end in sorted({span.key[:2] for span in doc.spans}):
        labels = [span.label for span in doc.spans if span.key[:2] == (start, end)]
        yield Doc(doc.text[start:end], [Span(0, end - start, label) for label in labels], covers=())


def typing_f1(test: list[Doc], predicted: Iterator[Doc]) -> Figures:
    return {"F1": 100 * spanloom.evaluate([replace(doc, covers=None) for doc in test], predicted).f1}


def majority_baseline(folders: Folders, name: str, seed: int) -> Figures:
    train, test = general_types(folders)
    ((label, _),) = Counter(span.label for doc in train for span in doc.spans).most_common(1)
    return typing_f1(test, (replace(d, spans=[replace(s, label=label) for s in d.spans]) for d in test))


def mention_typing(folders: Folders, name: str, seed: int, context: bool) -> Figures:
    train, test = general_types(folders, context)
    tagger = spanloom.train(train, preset="two-stage", seed=seed)
    return typing_f1(test, tagger.tag_many(test, given_spans=True))
