"""A pool, its answers and its models: all that the page can ask for. Any thread may call it."""

import hashlib
import re
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import chain, count, islice
from pathlib import Path
from typing import Literal

from spanloom.errors import SpanloomError, quote, warn
from spanloom.formats.json.records import Record
from spanloom.labelling.answers import Answers
from spanloom.labelling.learning import FIRST_TRAINING, Job, Learned, Point, last_learned
from spanloom.labelling.pool import Pool
from spanloom.labelling.records import HELD_OUT, SpanKey, accepted, as_doc, is_unreviewed, key_of
from spanloom.labelling.suggestions import Models, suggest
from spanloom.labelling.turns import HOLD_SECONDS, Turns
from spanloom.labelling.workspace import Workspace
from spanloom.loading.resolver import load
from spanloom.tagging.tagger import Tagger
from spanloom.text.drafts import notes_of
from spanloom.training.data.corpus import MAX_SPAN_LENGTH

Status = Literal["accepted", "skipped", "open"]
Among = Literal["all", "accepted", "skipped", "partial"]

MAX_LABELS, MAX_LABEL_LENGTH = 200, 60
MAX_RESULTS = 50
NO_LABELS = "say which labels to mark, as in --labels PER,LOC."
_SHOWN_NOTES = "labelled_by", "unanswered", "suspicion", "missing"
_ENOUGH_HELD_OUT = 30  # texts, before the curve's trend is judged


class Conflict(SpanloomError):
    """Another tab came first. The message is the name of the page's own phrase for it."""


class Project:
    def __init__(
        self,
        pool: Pool,
        workspace: Workspace,
        labels: Sequence[str],
        model: Tagger | None = None,
        preset: str | None = None,
        seed: int = 0,
    ) -> None:
        self.pool, self.workspace, self.answers = pool, workspace, Answers(workspace)
        self._preset, self._seed, self._lock = preset, seed, threading.RLock()
        self._skipped = set(workspace.state.skipped)
        self._turns = Turns(pool, lambda text: self._status(text) != "open")
        self.models, self.learned = Models(model), Learned([])
        self._learned_at: object = None
        self.training = False
        self.training_error: str | None = None
        known = list(dict.fromkeys([*workspace.state.labels, *self.answers.counts]))
        wanted = labels or known or pool.labels or (model.labels if model else ())
        self._set_labels(known, list(dict.fromkeys([*wanted, *known])))
        if self.answers.records and known and (new := [each for each in self.labels if each not in known]):
            warn(f"the earlier answers were not checked for {', '.join(new)}, and now say so in `covers`.")
        self._given = str(workspace.folder / "given") if model else None
        if model and self._given:
            model.save(self._given)  # for the learner's process
            model.tag("预热 warm")  # which compiles its kernels
        with suppress(SpanloomError):  # a damaged model is of no use, and the next round replaces it
            self.adopt([], last_learned(workspace.models, model))

    @property
    def labels(self) -> list[str]:
        return self.workspace.state.labels

    def next(self, tab: str) -> Record | None:
        with self._lock:
            self.answers.refresh()
            turn = self._turns.next(tab, len(self.answers.records), self.answers.held_out)
            return self._task(*turn) if turn else None

    def open(self, tab: str, text: str, held_out: bool = False) -> Record:
        with self._lock:
            self.answers.refresh()
            task = self._task(text, held_out)
            if not self._turns.hold(tab, text, held_out) and task["status"] == "open":
                raise Conflict("taken")
            return task

    def hold(self, tab: str, text: str, held_out: bool, seconds: float = HOLD_SECONDS) -> bool:
        """Keep the text for the tab. False if another has it, as may happen after a long absence."""
        with self._lock:
            return self._turns.renew(tab, text, held_out, seconds) or self._status(text) != "open"

    def answer(
        self,
        text: str,
        revision: str,
        status: Status,
        spans: Sequence[SpanKey] = (),
        labels: Sequence[str] | None = None,
        held_out: bool = False,
    ) -> str:
        """Store an answer, and return its revision. `revision` and `labels` are those that the tab showed."""
        with self._lock:
            self.answers.refresh()
            record, new = self._record(text), _revision(status, spans if status == "accepted" else ())
            if self._revision(text) not in (revision, new):  # the same answer may come twice
                raise Conflict("changed")
            if status == "accepted":
                self.answers.put(self._accepted(record, spans, labels or self.labels, held_out))
            skipped = [each for each in self.workspace.state.skipped if each != text]
            if (skipped := skipped + [text] * (status == "skipped")) != self.workspace.state.skipped:
                self.workspace.update(skipped=skipped)
                self._skipped = set(skipped)
            if status != "accepted":
                self.answers.remove(text)
            return new

    def search(self, query: str, among: Among) -> list[Record]:
        """The latest answers come first. It takes no lock, since a large pool takes a while."""
        records, labels = self.answers.records, set(self.labels)
        skipped = (text for text in reversed(self.workspace.state.skipped) if self._status(text) == "skipped")
        unanswered = (text for text in self.pool.texts() if text not in records and text not in self._skipped)
        texts: dict[Among, Iterable[str]] = {
            "all": chain(reversed(records), skipped, unanswered),
            "accepted": reversed(records),
            "skipped": skipped,
            "partial": (text for text in records if labels.difference(records[text].get("covers") or labels)),
        }
        found = filter(re.compile(re.escape(query), re.IGNORECASE).search, texts[among])
        return [
            {"text": text, "status": self._status(text), "spans": records.get(text, {}).get("spans", [])}
            for text in islice(found, MAX_RESULTS)
        ]

    def change_label(self, label: str, remove: bool = False) -> None:
        with self._lock:
            self.answers.refresh()
            if remove and (self.answers.counts[label] or self.labels == [label]):
                raise Conflict("inUse")
            kept = [each for each in self.labels if each != label]
            self._set_labels(self.labels, kept if remove else list(dict.fromkeys([*self.labels, label])))

    def set_guidelines(self, before: str, after: str) -> None:
        with self._lock:
            if self.workspace.state.guidelines not in (before, after):
                raise Conflict("guidelinesChanged")
            self.workspace.update(guidelines=after)

    def save_model(self) -> Path:
        """Beside the output, under a name that nothing has yet."""
        if not (tagger := self.models.trained):
            raise Conflict("noModel")
        output = self.workspace.output
        names = (f"{output.stem}-model{f'-{number}' if number > 1 else ''}" for number in count(1))
        tagger.save(folder := next(path for path in map(output.with_name, names) if not path.exists()))
        return folder

    def progress(self) -> Record:
        with self._lock:
            records, learned = self.answers.records, self.learned
            skipped = [text for text in self._skipped if text not in records]
            return {
                "output": self.workspace.output.name,
                "accepted": len(records),
                "skipped": len(skipped),
                "left": len(self.pool) - sum(map(self.pool.__contains__, chain(records, skipped))),
                "reading": self.pool.reading,
                "labels": [
                    {"name": label, "count": self.answers.counts[label], "f1": learned.f1.get(label)}
                    for label in self.labels
                ],
                "guidelines": self.workspace.state.guidelines,
                "first_training": FIRST_TRAINING,
                "training": self.training,
                "measured_on": learned.held_out,
                "trained_on": learned.texts,
                "curve": list(map(asdict, learned.curve)),
                "gain": recent_gain(learned.curve) if learned.held_out >= _ENOUGH_HELD_OUT else None,
                "training_error": self.training_error,
                "pool_error": self.pool.error,
            }

    def job(self) -> Job | None:
        """The next round of learning, if anything has changed since the last."""
        with self._lock:
            enough = len(self.answers.records) >= FIRST_TRAINING
            if (now := (enough and self.answers.changes, self.pool.reading)) == self._learned_at:
                return None
            self._learned_at, self.training = now, enough
            answers, given = list(self.answers.records.values()), self._given
            models = str(self.workspace.models)
            return Job(
                answers, self._turns.candidates(), self.labels, models, given, self._preset, self._seed
            )

    def adopt(self, candidates: Sequence[str], learned: Learned) -> None:
        tagger = self.models.trained
        if learned.model != self.learned.model and (
            tagger := load(learned.model, 1) if learned.model else None
        ):
            tagger.tag("预热 warm")  # before any request needs it
        with self._lock:
            self.models = replace(self.models, trained=tagger, better_given=learned.better_given)
            self._turns.queue = [candidates[index] for index in learned.queue]
            self.learned, self.training, self.training_error = learned, False, None

    def _status(self, text: str) -> Status:
        return "accepted" if text in self.answers.records else "skipped" if text in self._skipped else "open"

    def _revision(self, text: str) -> str:
        return _revision(self._status(text), map(key_of, self.answers.records.get(text, {}).get("spans", ())))

    def _record(self, text: str) -> Record:
        if text in self.answers.records:
            return self.answers.records[text]
        if text in self.pool:
            return self.pool.record(text)
        raise Conflict("reading" if self.pool.reading else "gone")

    def _task(self, text: str, held_out: bool) -> Record:
        record, status = self._record(text), self._status(text)
        notes = notes_of(record)
        if status == "accepted":
            spans, doubts, held_out = record["spans"], [], bool(notes.get(HELD_OUT))
        else:
            # People tend to accept what they are shown, which would flatter the model that is measured.
            predicted = [] if held_out else self.models.spans(text)
            spans, doubts = suggest({"covers": list(self.pool.labels)} | record, predicted, self.labels)
        task = {"text": text, "status": status, "revision": self._revision(text), "held_out": held_out}
        about = {name: notes[name] for name in _SHOWN_NOTES if notes.get(name)}
        return (
            task | about | {"spans": spans, "doubts": doubts, "covers": record.get("covers") or self.labels}
        )

    def _accepted(
        self, record: Record, spans: Sequence[SpanKey], shown: Sequence[str], held_out: bool
    ) -> Record:
        known = {*self.labels, *self.answers.counts}
        for start, end, label in spans:
            if label not in known:
                raise SpanloomError(f"{quote(label)} is not one of the labels. Add it first.")
            if end - start > MAX_SPAN_LENGTH:
                raise SpanloomError(f"a span may have {MAX_SPAN_LENGTH:,} characters. Shorten it.")
        # The person was not asked about a label that another tab has just added, or that --labels left out.
        covers = [label for label in self.labels if label in shown]
        original = self.pool.record(record["text"]) if record["text"] in self.pool else record
        # Whether its data has labels beyond the pool's.
        in_part = original.get("covers") and not is_unreviewed(original)
        complete = covers == self.labels and known.issuperset(self.pool.labels) and not in_part
        if record["text"] in self.answers.records:
            held_out = bool(notes_of(record).get(HELD_OUT))
        if not covers:
            raise Conflict("changed")
        result = accepted(record, spans, None if complete else covers, held_out)
        as_doc(result)  # which checks the offsets
        return result

    def _set_labels(self, before: Sequence[str], labels: list[str]) -> None:
        if not labels:
            raise SpanloomError(NO_LABELS)
        if len(labels) > MAX_LABELS:
            raise SpanloomError(f"there are {len(labels):,} labels, and the page takes {MAX_LABELS}.")
        for label in labels:
            if not (label.strip() and label.isprintable() and len(label) <= MAX_LABEL_LENGTH):
                raise SpanloomError(f"a label has 1 to {MAX_LABEL_LENGTH} characters, unlike {quote(label)}.")
        self.answers.relabel(before, labels)
        self.workspace.update(labels=labels)


def recent_gain(curve: Sequence[Point]) -> Record | None:
    """How much F1 the last third of the training texts, or more, has added."""
    if not (earlier := [point for point in curve if 3 * point.texts <= 2 * curve[-1].texts]):
        return None
    return {"texts": curve[-1].texts - earlier[-1].texts, "f1": curve[-1].f1 - earlier[-1].f1}


def _revision(status: Status, spans: Iterable[SpanKey]) -> str:
    return hashlib.sha256(ascii((status, sorted(set(spans)))).encode()).hexdigest()[:16]
