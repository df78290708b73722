"""The demo: train on invented text, then tag and score text whose phrasings and names are new."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from spanloom.files import PathLike
from spanloom.formats.io import write
from spanloom.metrics.scores import Evaluation, evaluate
from spanloom.synthetic.expenses import expense_claim
from spanloom.synthetic.grammar import Dice
from spanloom.synthetic.reports import police_report
from spanloom.tagging.tagger import Tagger
from spanloom.text.doc import Doc
from spanloom.training.progress import Progress
from spanloom.training.run import train

# Each job's generator, and how many records it trains on.
JOBS: Mapping[str, tuple[Callable[[Dice], Doc], int]] = {
    "expense-claims": (expense_claim, 600),
    "police-reports": (police_report, 200),
}
TEST_RECORDS = 200
EPOCHS = 10


@dataclass(frozen=True)
class DemoJob:
    """The scores are on synthetic text, and say nothing of accuracy on real text."""

    name: str
    tagger: Tagger
    predicted: Sequence[Doc]
    scores: Evaluation


def generate(job: str, seed: int = 0) -> tuple[list[Doc], list[Doc]]:
    """A job's training and test records."""
    make, size = JOBS[job]
    known, fresh = Dice(seed, fresh=False), Dice(seed, fresh=True)
    return [make(known) for _ in range(size)], [make(fresh) for _ in range(TEST_RECORDS)]


def demo(
    output: PathLike | None = None, seed: int = 0, *, progress: Callable[[Progress], None] | None = None
) -> tuple[DemoJob, ...]:
    """Run each job. With `output`, keep its `train.jsonl`, `test.jsonl` and `model` in a folder there."""
    jobs = []
    for name in JOBS:
        docs, test = generate(name, seed)
        model = None if output is None else Path(output, name, "model")
        tagger = train(docs, settings={"epochs": EPOCHS}, seed=seed, output=model, progress=progress)
        if model:
            write(docs, model.with_name("train.jsonl"))
            write(test, model.with_name("test.jsonl"))
        predicted = tuple(tagger.tag_many(test))
        jobs.append(DemoJob(name, tagger, predicted, evaluate(test, predicted)))
    return tuple(jobs)
