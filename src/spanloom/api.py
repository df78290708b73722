"""The commands that join several packages, as functions."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from spanloom.errors import some, unknown, warn
from spanloom.files import PathLike
from spanloom.formats.io import docs_of, input_files, stream, write
from spanloom.formats.options import ReadOptions
from spanloom.formats.reading import Reading
from spanloom.metrics import scores
from spanloom.metrics.scores import Evaluation
from spanloom.text.doc import Doc

if TYPE_CHECKING:
    from spanloom.formats.io import Paths
    from spanloom.tagging.tagger import Tagger

MODES = ("strict", "lenient")


def tag(model: "PathLike | Tagger", texts: Iterable[str | Doc], *, min_score: float = 0.0) -> list[Doc]:
    """Tag strings or `Doc`s in one call. To keep a model loaded or to stream, use `load` and `tag_many`."""
    from spanloom.tagging.tagger import Tagger, load

    tagger = model if isinstance(model, Tagger) else load(model)
    return list(tagger.tag_many(texts, min_score=min_score))


def evaluate(gold: Iterable[Doc], predicted: Iterable[Doc], *, model: "Tagger | None" = None) -> Evaluation:
    """Exact-span scores of predictions for the same texts, in the same order.

    Given the `model` that made them, it warns of gold labels that the model was never trained on.
    """
    result = scores.evaluate(gold, predicted)
    if model and (unseen := [label for label in result.labels if label not in model.labels]):
        warn(
            f"labels unseen in training count as missed: {some(unseen)}. If only names differ, use --rename."
        )
    return result


def score(gold: PathLike, predicted: PathLike, *, mode: str = "strict", **options: Any) -> Evaluation:
    """`evaluate` for two files. An ill-formed run of predicted tags is no span, unless `mode` is
    "lenient", which reads it as conlleval does."""
    if mode not in MODES:
        raise unknown("mode", mode, MODES)
    chosen = ReadOptions.of(options)
    truth, guesses = (Reading(path, chosen) for path in input_files([gold, predicted]))
    guesses.predicts, guesses.predicts_leniently = truth, mode == "lenient"
    # A label that was never predicted is no reason to warn about --rename or --covers.
    return replace(evaluate(docs_of([truth], chosen), docs_of([guesses], chosen, quiet=True)), mode=mode)


def convert(
    paths: "Paths",
    output: PathLike,
    to: str | None = None,
    *,
    lossy: bool = False,
    to_offsets: str = "code-points",
    **options: Any,
) -> None:
    """Rewrite files in another format or tag scheme, one record at a time."""
    write(stream(paths, **options), output, to, lossy=lossy, offsets=to_offsets)
