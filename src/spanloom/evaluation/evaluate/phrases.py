"""An analysis in words, which the terminal and the page share."""

from collections.abc import Iterator
from functools import cache, lru_cache

from spanloom.evaluation.evaluate.analysis import Analysis
from spanloom.evaluation.evaluate.word_lists import ListScore
from spanloom.language import Phrase, joined, say
from spanloom.metrics.scores import Counts
from spanloom.views.phrases import percent, printable

STAGE_HEADINGS = (
    say("detection F1"),
    say("domain accuracy"),
    say("type accuracy"),
    say("coarse F1"),
    say("fine F1"),
)
ESTIMATED = say("Estimated. Give --train for exact figures.")


@cache
def kind_name(kind: str) -> Phrase:
    return say(kind.replace("_", " "))


@lru_cache
def shift_name(shift: tuple[int, int]) -> Phrase:
    """Such as "starts 1 early, ends 2 late"."""
    (start, end), moves = shift, []
    if start:
        moves.append(say("starts {by} late", by=start) if start > 0 else say("starts {by} early", by=-start))
    if end:
        moves.append(say("ends {by} late", by=end) if end > 0 else say("ends {by} early", by=-end))
    return joined(say(", "), moves)


def seen_and_unseen(analysis: Analysis) -> dict[str, Counts]:
    seen, unseen = analysis.seen, analysis.unseen
    return {say("seen"): seen, say("unseen"): unseen} if seen and unseen else {}


def nesting_rows(analysis: Analysis) -> dict[str, Counts]:
    return {say(position): counts for position, counts in (analysis.nesting or {}).items()}


def stage_rows(analysis: Analysis) -> list[tuple[str, list[str]]]:
    """For each domain that occurs and then for all, the cells under `STAGE_HEADINGS`."""
    rows = []
    for name, stages in (
        [*analysis.domains.items(), (say("all"), analysis.stages)] if analysis.domains else ()
    ):
        if not stages or not (stages.fine.support or stages.fine.false_positives):
            continue
        rates = (
            stages.detection.f1,
            stages.domain_accuracy,
            stages.type_accuracy,
            stages.coarse.f1,
            stages.fine.f1,
        )
        rows.append((name, ["" if rate is None else percent(rate) for rate in rates]))
    return rows


def list_name(score: ListScore) -> str:
    return score.label if score.source == "dictionary" else f"{score.label} ({score.source})"


def worst_entries(score: ListScore, limit: int) -> str:
    return ", ".join(
        f"{entry.text} {entry.wrong}/{entry.wrong + entry.right}" for entry in score.worst[:limit]
    )


def findings(analysis: Analysis) -> Iterator[tuple[str, str]]:
    """A heading and a line for each figure that applies, beyond the scores and the kinds of error."""
    for heading, line in _unseen_finding(analysis):
        caveated = say("{finding}. {caveat}", finding=line, caveat=ESTIMATED)
        yield heading, caveated if analysis.seen_is_estimated else line
    if analysis.accuracy is not None:
        yield say("accuracy"), say("{accuracy} on the gold words", accuracy=percent(analysis.accuracy))
    if analysis.segmentation_f1 is not None:
        words, joint = percent(analysis.segmentation_f1), percent(analysis.f1)
        line = say("segmentation F1 {words}, joint F1 {joint}", words=words, joint=joint)
        yield say("segmentation|words"), line
    for name, accuracy in analysis.classes.items():
        yield printable(name), say("accuracy {accuracy}", accuracy=percent(accuracy))
    if analysis.illegal_sequences is not None:
        line = say(
            "is an illegal sequence in {illegal:,} of {records:,} records",
            illegal=analysis.illegal_sequences,
            records=analysis.records,
        )
        yield say("raw argmax"), line
    if analysis.calibration_error is not None:
        yield say("precision {target:g}", target=100 * analysis.target_precision), _threshold_advice(analysis)


def _unseen_finding(analysis: Analysis) -> Iterator[tuple[Phrase, Phrase]]:
    if analysis.oov_rate is not None:
        figures = [say("rate {rate}", rate=percent(analysis.oov_rate))]
        if analysis.oov_recall is not None:
            figures.append(say("recall {recall}", recall=percent(analysis.oov_recall)))
        yield say("out of vocabulary"), joined(say(", "), figures)
    elif recalls := [
        say("{recall} on {spans:,} {group}", recall=percent(counts.recall), spans=counts.support, group=name)
        for name, counts in seen_and_unseen(analysis).items()
        if counts.support
    ]:
        yield say("recall"), say("{recalls} in training", recalls=joined(say("recalls| and "), recalls))


def _threshold_advice(analysis: Analysis) -> Phrase:
    applied = analysis.options.get("min_score")  # spans under it were dropped before scoring
    if not (threshold := analysis.threshold):
        if applied:
            return say("is not reached at any --min-score from {applied} up", applied=applied)
        return say("is not reached at any --min-score")
    if not threshold.min_score:
        if applied:
            return say("is already reached with --min-score {applied}", applied=applied)
        return say("is already reached")
    score, recall = threshold.min_score, percent(threshold.recall)
    return say("needs --min-score {score}, which leaves recall {recall}", score=score, recall=recall)
