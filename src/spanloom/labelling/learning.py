"""One round of learning: train on the answers, measure on the held-out texts, and order the pool."""

import hashlib
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from spanloom.errors import SpanloomError
from spanloom.formats.json.records import Record
from spanloom.labelling.records import HELD_OUT, as_doc
from spanloom.loading.resolver import load
from spanloom.metrics.scores import Counts, evaluate, judged
from spanloom.metrics.uncertainty import bootstrap
from spanloom.model.config import NO_ENCODER, SMALL_ENCODER
from spanloom.model.folder import ModelFiles
from spanloom.review.select.select import EXCERPT, select
from spanloom.tagging.tagger import Tagger
from spanloom.text.characters import is_chinese
from spanloom.text.doc import Doc
from spanloom.text.drafts import notes_of

FIRST_TRAINING = 10  # accepted texts
QUEUE = 100
_CHARACTERS_A_ROUND = 60_000  # over all epochs, so that a round stays short as the answers grow
_MIN_EPOCHS, _MAX_EPOCHS = 4, 30
_CURVE_STEP = 1.4  # a model is kept for the curve if it had this many times the texts of the one before


@dataclass(frozen=True)
class Job:
    answers: list[Record]
    candidates: list[str]  # the texts to order
    labels: list[str]
    models: str  # the folder of trained models
    given: str | None  # the folder of the user's model
    preset: str | None
    seed: int


@dataclass(frozen=True)
class Point:
    texts: int  # that the model was trained on
    f1: float
    low: float
    high: float


@dataclass(frozen=True)
class Learned:
    queue: list[int]  # indices of candidates, the most useful first
    model: str | None = None  # its folder
    texts: int = 0  # that it was trained on
    held_out: int = 0  # texts that it was measured on
    curve: list[Point] = field(default_factory=list)
    f1: dict[str, float] = field(default_factory=dict)  # by label
    better_given: list[str] = field(default_factory=list)


def learn(job: Job) -> Learned:
    held_out = [as_doc(record) for record in job.answers if notes_of(record).get(HELD_OUT)]
    docs = [as_doc(record) for record in job.answers if not notes_of(record).get(HELD_OUT)]
    given = load(job.given, 1) if job.given else None
    if len(job.answers) < FIRST_TRAINING or not any(doc.spans for doc in docs):
        return Learned(_ordered(job, given if given and _is_quick(given) else None, docs))
    _remove_damaged(Path(job.models))
    folder = _trained(job, docs, given)
    tagger = load(folder, 1)
    # Every model is scored on the same texts, or the curve would mostly show which texts were hard.
    models = {_size(path): load(path, 1) for path in _kept(folder)} | {len(docs): tagger}
    held_out = [replace(doc, covers=doc.covers or job.labels) for doc in held_out]
    curve = [point for size, model in models.items() if (point := _point(size, model, held_out))]
    ours, theirs = (_counts_by_label(model, held_out) for model in (tagger, given))
    better_given = [
        label
        for label in (given.labels if given else ())
        if _errors(theirs.get(label)) <= _errors(ours.get(label))
    ]
    f1 = {label: counts.f1 for label, counts in ours.items() if counts.support}
    queue = _ordered(job, tagger, docs)
    return Learned(queue, str(folder), len(docs), len(held_out), curve, f1, better_given)


def last_learned(models: Path, given: Tagger | None) -> Learned:
    """The largest model of an earlier run, which suggests until the first round of this one ends."""
    if not (latest := max(models.glob("[0-9]*"), key=_size, default=None)):
        return Learned([])
    return Learned([], str(latest), _size(latest), better_given=list(given.labels if given else ()))


def _trained(job: Job, docs: Sequence[Doc], given: Tagger | None) -> Path:
    """The folder of the model of these records, which is trained unless it is there already."""
    from spanloom.training.data.corpus import fingerprint
    from spanloom.training.train import train

    identity = repr((fingerprint(docs), given and given.fingerprint, job.preset, job.seed))
    folder = Path(job.models, f"{len(docs)}-{hashlib.sha256(identity.encode()).hexdigest()[:12]}")
    if folder.exists():
        return folder
    seen = {span.label for doc in docs for span in doc.spans}
    init = given if given and not job.preset and _can_continue(given) and seen & {*given.labels} else None
    if init:  # it keeps what it knows of the labels that have no example yet
        docs = [replace(doc, covers=sorted(seen.intersection(doc.covers or seen))) for doc in docs]
    settings: dict[str, float] = {"dev_share": 0}  # the held-out texts must not choose the epoch
    if not job.preset and is_chinese([doc.text for doc in docs]):
        epochs = _CHARACTERS_A_ROUND // sum(len(doc.text) for doc in docs)
        settings["epochs"] = max(_MIN_EPOCHS, min(epochs, _MAX_EPOCHS))
    train(docs, None, job.preset, settings, job.seed, init=init, threads=1).save(folder)
    return folder


def _is_quick(tagger: Tagger) -> bool:
    """Whether it can order a pool in seconds, which a transformer cannot."""
    from spanloom.networks.backbones.registry import stored_kind

    return bool(tagger.decoder) and stored_kind(tagger.model.manifest) in (NO_ENCODER, SMALL_ENCODER)


def _can_continue(tagger: Tagger) -> bool:
    manifest = tagger.model.manifest
    return (
        _is_quick(tagger)
        and manifest.kind == "network"
        and not (manifest.scorer.int8 or manifest.mention_classifier)
    )


def _remove_damaged(models: Path) -> None:
    """A kill or a power cut may leave half a model."""
    for path in models.glob("*"):
        try:
            ModelFiles.read(path)
        except SpanloomError:
            shutil.rmtree(path, ignore_errors=True)


def _size(model: Path) -> int:
    size = model.name.partition("-")[0]
    return int(size) if size.isdecimal() else 0  # the draft of a process that was killed


def _kept(latest: Path) -> list[Path]:
    """The earlier models that the curve shows, smallest first. The others are deleted."""
    kept: list[Path] = []
    for path in sorted(set(latest.parent.iterdir()) - {latest}, key=_size):
        if (_CURVE_STEP * _size(kept[-1]) if kept else 1) <= _size(path) < _size(latest):
            kept.append(path)
        else:
            shutil.rmtree(path, ignore_errors=True)
    return kept


def _point(size: int, tagger: Tagger, held_out: Sequence[Doc]) -> Point | None:
    if not any(doc.spans for doc in held_out):
        return None
    outcomes: Counter[tuple[int, int, int]] = Counter()

    def observe(gold: Doc, predicted: Doc) -> None:
        rights = [right for _, right in judged(gold, predicted)]
        outcomes[sum(rights), len(rights) - sum(rights), len(gold.spans) - sum(rights)] += 1

    scores = evaluate(held_out, tagger.tag_many(held_out), observe)
    intervals = bootstrap(outcomes, seed=0)
    return Point(size, scores.f1, *intervals["f1"]) if intervals else None


def _counts_by_label(tagger: Tagger | None, held_out: Sequence[Doc]) -> Mapping[str, Counts]:
    return evaluate(held_out, tagger.tag_many(held_out)).labels if tagger and held_out else {}


def _errors(counts: Counts | None) -> int:
    return counts.false_positives + counts.false_negatives if counts else 0


def _ordered(job: Job, tagger: Tagger | None, labelled: Sequence[Doc]) -> list[int]:
    """A long text is judged by its start."""
    done = {doc.text for doc in labelled}
    starts = [Doc(text.strip()[:EXCERPT], meta={"index": n}) for n, text in enumerate(job.candidates)]
    if not (starts := [doc for doc in starts if doc.text not in done]):
        return []
    model = tagger if tagger and tagger.decoder else None
    picks = select(starts, QUEUE, model=model, labelled=() if model else labelled, seed=job.seed)
    return list(dict.fromkeys(pick.meta["index"] for pick in picks))
