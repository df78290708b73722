"""Domain-adaptive pretraining: continuing an encoder's masked-language training on the user's text."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from spanloom.errors import SpanloomError, check_known, count, warn
from spanloom.files import PathLike, replacing_folder
from spanloom.formats.inputs import Data, docs_of
from spanloom.guard import command
from spanloom.loading.resolver import as_tagger
from spanloom.model.config import NO_ENCODER, SMALL_ENCODER, Config
from spanloom.model.folder import check_place
from spanloom.networks.backbones.base import Backbone
from spanloom.networks.backbones.registry import is_small
from spanloom.tagging.passages import Passage
from spanloom.tagging.tagger import Tagger
from spanloom.text.characters import is_spaced
from spanloom.text.doc import Doc, Word
from spanloom.text.units import cut_units
from spanloom.text.windows import Windowing
from spanloom.training.data.corpus import fingerprint, words_fingerprint
from spanloom.training.data.examples import ExampleBuilder, Examples
from spanloom.training.neural.checkpoint import Checkpoint
from spanloom.training.neural.hardware import Hardware
from spanloom.training.neural.loop import fit
from spanloom.training.options import TrainingOptions
from spanloom.training.progress import Progress, is_main_process
from spanloom.training.settings import (
    load_config,
    thread_count,
    with_backbone_defaults,
    with_encoder,
)
from spanloom.training.transfer.masked_characters import DEFAULTS, MaskedCharacters
from spanloom.training.transfer.masked_lm import WORD_STARTS, MaskedLanguageModel, masked_lm_task
from spanloom.training.transfer.masked_tokens import MaskedTokens

RECORD = "pretraining.json"
MIN_CHARACTERS = 1000
HELD_OUT_SHARE, MOST_HELD_OUT = 0.05, 50_000  # in characters
SETTINGS = (
    *("encoder", "encoder_learning_rate", "layer_decay", "frozen_layers", "precision", "window", "optimizer"),
    *("schedule", "warmup", "weight_decay", "clip", "batch_size", "max_batch_size", "accumulation"),
    *("epochs", "patience", "checkpoint_steps"),
)


@dataclass(frozen=True)
class Pretraining:
    """What `pretrain` returns. A loss is the mean over the masked positions of the held-out text."""

    path: Path
    characters: int  # that it was trained on
    loss_before: float
    loss_after: float


@command()
def pretrain(
    data: Data,
    output: PathLike,
    encoder: PathLike | None = None,
    *,
    whole_words: bool = False,
    segmenter: PathLike | Tagger | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    resume: bool = False,
    device: str = "cpu",
    threads: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    **options: Any,
) -> Pretraining:
    """Adapt a pretrained encoder to raw text, for `train(..., encoder=output)` to start from.

    Args:
        data: Files or `Doc`s. Labels are ignored.
        output: The folder to write. A transformer is written in the Hugging Face format.
        encoder: "small", a folder, or a name on the hub. By default it is BERT-base for the text's language.
        whole_words: Mask a word's tokens together. Chinese then needs given words or a `segmenter`.
        segmenter: A model that cuts text into words. It implies `whole_words`.
        settings: Settings of the encoder and the optimiser, such as `{"epochs": 3}`.
        seed, resume, device, threads, progress: As for `train`.
        **options: How to read the files, as for `read`.

    Example:
        result = spanloom.pretrain("raw.txt", "adapted", "small")
        tagger = spanloom.train(docs, preset="small-crf", encoder=result.path)
    """
    open_model, config = _model_and_config(with_encoder(settings, encoder))
    _check_destination(Path(output), config.encoder)
    run = TrainingOptions(seed, output, resume, device, threads, progress)

    docs = _distinct_texts(data, options)
    hardware, spaced = Hardware.of(device, thread_count(config, run)), is_spaced(doc.text for doc in docs)
    docs = _with_words(docs, segmenter) if segmenter or (whole_words and not spaced) else docs
    whole_words = whole_words or bool(segmenter)
    run.warn_if_no_checkpoint()

    with hardware.activated():
        hardware.seed(seed, 0)
        model = open_model(config, spaced)
        train, held_out = _split_windows(docs, model.builder.windowing, seed)
        examples, dev_examples = (_examples(part, model.builder, whole_words) for part in (train, held_out))
        task = masked_lm_task(config, model, examples, dev_examples, hardware)
        model.prepare(task, hardware, seed)
        loss_before = task.evaluate(model.network.eval())["dev_loss"]
        identity = _identity(docs, model.backbone, seed, whole_words) | config.identity()
        checkpoint = Checkpoint(Path(f"{Path(output).resolve()}.checkpoint"), identity)
        history = fit(task, model.network, hardware, run, checkpoint)

    loss_after = min(line["dev_loss"] for line in history)
    if loss_after >= loss_before:
        warn("the held-out loss did not fall, so this encoder is no better. Give more text.")
    if is_main_process():
        _save(model, output, {"loss_before": loss_before, "history": history})
        checkpoint.path.unlink(missing_ok=True)
    return Pretraining(Path(output), sum(len(doc.text) for doc in train), loss_before, loss_after)


def _model_and_config(
    settings: Mapping[str, Any],
) -> tuple[Callable[[Config, bool], MaskedLanguageModel[Any]], Config]:
    """The kind of model that the encoder needs, and the settings with its defaults."""
    check_known("setting of pretrain", settings, SETTINGS)
    config = load_config("bert", settings)
    if is_small(config.encoder):
        return MaskedCharacters, with_backbone_defaults(load_config("bert", {**DEFAULTS, **settings}))
    return MaskedTokens, with_backbone_defaults(config)


def _save(model: MaskedLanguageModel[Any], output: PathLike, figures: Mapping[str, Any]) -> None:
    with replacing_folder(output) as draft:
        model.save(draft)
        files = sorted([RECORD, *(path.name for path in draft.iterdir())])
        record = {"from": model.name, "files": files, **figures}
        (draft / RECORD).write_text(json.dumps(record, indent=1) + "\n", "ascii")


def _identity(docs: Sequence[Doc], backbone: Backbone, seed: int, whole_words: bool) -> dict[str, Any]:
    """What must be unchanged, besides the settings, for a run to be resumed."""
    return {
        "text data": fingerprint(docs),
        "word boundaries in the data": words_fingerprint(docs) if whole_words else None,
        "encoder's data": backbone.fingerprint,
        "seed": seed,
        "choice of whole words": whole_words,
    }


def _check_destination(folder: Path, encoder: str) -> None:
    """Only an earlier result of `pretrain` may be replaced, and only if no file has been added to it."""
    check_place(folder)
    if str(folder).lower() in (NO_ENCODER, SMALL_ENCODER, "auto"):
        raise SpanloomError(f"--encoder would not take {folder} for a folder's name. Choose another -o.")
    if folder.resolve() == Path(encoder).expanduser().resolve():
        raise SpanloomError(f"writing {folder} would overwrite the encoder itself. Choose another -o.")
    written = json.loads((folder / RECORD).read_bytes())["files"] if (folder / RECORD).is_file() else ()
    if folder.exists() and (
        not folder.is_dir() or any(path.name not in written for path in folder.iterdir())
    ):
        raise SpanloomError(f"{folder} holds files that pretrain did not write. Choose another name.")


def _distinct_texts(data: Data, options: Mapping[str, Any]) -> list[Doc]:
    docs = {doc.text: Doc(doc.text, words=doc.words) for doc in docs_of(data, options) if doc.text.strip()}
    if (characters := sum(map(len, docs))) < MIN_CHARACTERS:
        raise SpanloomError(
            f"the text has {count(characters, 'character')} once repeats are left out. Give at least "
            f"{MIN_CHARACTERS:,}; a gain takes hundreds of thousands."
        )
    return list(docs.values())


def _with_words(docs: list[Doc], segmenter: PathLike | Tagger | None) -> list[Doc]:
    if segmenter:
        segmented = as_tagger(segmenter).tag_many(docs)
        return [Doc(doc.text, words=[Word(span.start, span.end) for span in doc.spans]) for doc in segmented]
    if not any(word.end - word.start > 1 for doc in docs for word in doc.words):
        raise SpanloomError(
            "--whole-words needs to know the words of text without spaces. Give --segmenter, or text that "
            "is cut into words (--from words)."
        )
    return docs


def _split_windows(docs: Sequence[Doc], windowing: Windowing, seed: int) -> tuple[list[Doc], list[Doc]]:
    """Make a record of each window, and split them into training and held-out records."""
    rows = []
    for doc in docs:
        for window in windowing(doc.text):
            text, start, words, *_ = Passage.of(doc.text, window, doc.words)
            words = [Word(max(word.start - start, 0), min(word.end - start, len(text))) for word in words]
            rows.append(Doc(text, words=words))
    rows = [rows[index] for index in np.random.default_rng(seed).permutation(len(rows))]
    sizes = np.cumsum([len(row.text) for row in rows])
    held = int(np.searchsorted(sizes, min(HELD_OUT_SHARE * sizes[-1], MOST_HELD_OUT))) + 1
    return rows[held:], rows[:held]


def _examples(rows: Sequence[Doc], builder: ExampleBuilder, whole_words: bool) -> Examples:
    if not len(examples := builder(rows)):
        raise SpanloomError("too little of the text is visible to train on some and hold out the rest.")
    if not whole_words:
        return examples
    units = cut_units([row.text for row in rows], builder.featurizer.units)
    words = [(number, word.start, word.end) for number, row in enumerate(rows) for word in row.words]
    word_starts = np.ones(len(units.first), np.int32)
    for first, stop in zip(*units.touched(np.array(words, np.int64).reshape(-1, 3)), strict=True):
        word_starts[first + 1 : stop] = 0
    return replace(examples, ids={**examples.ids, WORD_STARTS: word_starts})
