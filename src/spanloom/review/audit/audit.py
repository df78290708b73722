"""Ranking labelled records for review, the likeliest to be wrong first."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from warnings import catch_warnings

from spanloom.errors import SpanloomError, count, warn
from spanloom.files import PathLike
from spanloom.formats.inputs import as_docs
from spanloom.formats.registry import PAGE
from spanloom.guard import command
from spanloom.loading.resolver import as_tagger
from spanloom.review.audit.folds import CrossValidation, by_folds, by_model
from spanloom.review.audit.suspects import Audit, ranked
from spanloom.review.audit.view import write_audit
from spanloom.review.output import ReviewOutput, labels_of
from spanloom.tagging.tagger import Tagger
from spanloom.text.doc import Doc


@command()
def audit(
    docs: Iterable[Doc],
    output: PathLike | None = None,
    *,
    model: PathLike | Tagger | None = None,
    top: int | None = None,
    folds: int = 5,
    preset: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    to: str | None = None,
    lossy: bool = False,
    language: str = "en",
    report: PathLike | None = None,
    progress: Callable[[str], None] | None = None,
) -> Audit:
    """Rank labelled records, the likeliest to be wrong first.

    Args:
        docs: The labelled records.
        output: A file to write them to for review. `merge` brings the corrections back.
        model: A model that has not seen them. By default, models are trained by cross-validation.
        top: Keep only this many of the most suspect.
        folds, preset, settings, seed: How many models to train, and how. The defaults are those of `train`.
        to, lossy: The output's format, and whether it may lose what that cannot hold, as for `write`.
        language: "en" or "zh", for a sheet's headings and reasons.
        report: An HTML file to write as well.
        progress: Called with a line of text as each training starts.

    Example:
        >>> spanloom.audit(spanloom.read("train.jsonl"), "suspects.xlsx", top=100, preset="hmm")
    """
    given = list(as_docs(docs))
    out = ReviewOutput.checked(output, to, lossy, report, language)
    if top is not None and top < 1:
        raise SpanloomError(f"--top must be 1 or more, not {top}.")
    if model is not None and (settings or (folds, preset) != (5, None)):
        raise SpanloomError("with --model nothing is trained. Leave out --folds, --preset and --set.")
    if not (labelled := [doc for doc in given if doc.labelled and doc.text.strip()]):
        raise SpanloomError("the data holds no labelled record, so there is nothing to audit.")
    if len(labelled) < len(given):
        warn(f"left out {count(len(given) - len(labelled), 'record')} with no text or no labelling.")
    labels = labels_of(labelled)
    if model is None:
        if output is not None and out.format not in (PAGE, "jsonl"):  # a dry run, to refuse before training
            with TemporaryDirectory() as folder, catch_warnings(action="ignore"):
                dry_run = ReviewOutput(Path(folder, "trial"), out.format, lossy or top is not None)
                dry_run.write(labelled, labels)
        qualities = by_folds(
            labelled, CrossValidation(folds, preset, settings, seed), progress or (lambda _: None)
        )
    else:
        tagger = as_tagger(model)
        qualities, labels = by_model(tagger, labelled), [*labels, *tagger.labels]
    result = ranked(labelled, qualities, top)
    if output is not None and out.format != PAGE:
        out.write([each.record(out.format, language) for each in result.suspects], labels)
    for page in filter(None, (report, output if out.format == PAGE else None)):
        write_audit(result, page)
    return result
