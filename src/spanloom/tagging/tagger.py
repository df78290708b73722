"""The `Tagger`: a trained model, ready to use."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from safetensors import SafetensorError

from spanloom.errors import SpanloomError, quote
from spanloom.files import PathLike
from spanloom.tagging.calibration import Calibration
from spanloom.tagging.decoder import Decoder, Head, legal_chain
from spanloom.tagging.features import Featurizer
from spanloom.tagging.folder import ModelFiles
from spanloom.tagging.scorers import OnnxScorer
from spanloom.tagging.stream import tag_stream
from spanloom.text.doc import Doc
from spanloom.text.folding import Folding
from spanloom.text.tagset import TagSet
from spanloom.text.windows import Windowing

HISTORY = "history.jsonl"


class Tagger:
    """Get one from `spanloom.train` or `spanloom.load`. Any number of threads may share it."""

    def __init__(self, model: ModelFiles, threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise SpanloomError(f"threads must be at least 1, not {threads}.")
        self._model = model
        self._decoder = _assemble(model)
        self._threads = threads or min(_usable_cores(), 8)  # past that, threads only wait for the GIL

    def __repr__(self) -> str:
        return f"<Tagger for {', '.join(self.labels)}>"

    def __reduce__(self) -> tuple[type["Tagger"], tuple[ModelFiles, int]]:
        """Lets `multiprocessing` hand a tagger to its workers. To store one, use `save`."""
        return Tagger, (self._model, self._threads)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted({label for head in self._decoder.heads for label in head.tagset.labels}))

    @property
    def manifest(self) -> Mapping[str, Any]:
        """The model's manifest: its settings, its dev scores and a profile of its training data."""
        return self._model.manifest

    @property
    def history(self) -> list[dict[str, Any]]:
        """The losses and dev scores of each epoch of training."""
        return [json.loads(line) for line in self._model.files.get(HISTORY, b"").splitlines()]

    def tag(self, text: str | Doc, *, min_score: float = 0.0, given_words: bool = False) -> Doc:
        """The text with the spans found in it, leaving out any less probable than `min_score`."""
        if not isinstance(text, str | Doc):
            raise TypeError(f"tag takes one string or Doc, not {quote(text)}. For several, use tag_many.")
        (doc,) = self.tag_many([text], min_score=min_score, given_words=given_words)
        return doc

    def tag_many(
        self, texts: Iterable[str | Doc], *, min_score: float = 0.0, given_words: bool = False
    ) -> Iterator[Doc]:
        """Tag lazily and in order. A `Doc` has its spans replaced and keeps its `meta`.

        With `given_words` each of a `Doc`'s `words` is one span, and the model chooses only its label.
        """
        if isinstance(texts, str | bytes | Doc):
            raise TypeError("tag_many takes several texts, such as a list. For one, use tag.")
        if not 0 <= min_score <= 1:
            raise SpanloomError(f"the minimum score is a probability from 0 to 1, not {min_score}.")
        return tag_stream(self._decoder, texts, self._threads, min_score, given_words)

    def save(self, path: PathLike) -> None:
        self._model.write(path)


def load(path: PathLike, threads: int | None = None) -> Tagger:
    """Open a model folder. `threads` is how many cores one call may use: by default all, up to 8."""
    model = ModelFiles.read(path)
    try:
        return Tagger(model, threads)
    except SpanloomError:
        raise
    except (LookupError, TypeError, ValueError, SafetensorError) as error:
        raise SpanloomError(f"{path} is damaged: its manifest does not fit its files ({error!r}).") from error


def _assemble(model: ModelFiles) -> Decoder:
    manifest = model.manifest
    (scorer,) = manifest["scorers"]
    weights = model.arrays(scorer["weights"])
    heads = []
    for head in manifest["heads"]:
        tagset = TagSet(tuple(head["labels"]), head["scheme"])
        chain = legal_chain(tagset, *(weights[head["chain"][part]] for part in ("moves", "start", "end")))
        heads.append(Head(tagset, chain, Calibration(**head["calibration"])))
    return Decoder(
        manifest["units"],
        Windowing(**manifest["windows"]),
        Featurizer(Folding(**manifest["folding"]), model.arrays(scorer["vocabularies"])),
        OnnxScorer(model.files[scorer["graph"]], {name: weights[name] for name in scorer["initializers"]}),
        heads,
    )


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
