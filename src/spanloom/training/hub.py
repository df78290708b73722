"""Opening models in the Hugging Face format. Only safetensors are read, and no model's code is run."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from spanloom.errors import SpanloomError, require_extra, some

ARCHITECTURES = ("bert", "roberta", "distilbert", "albert", "mobilebert", "electra")
_FILES = ["config.json", "model*.safetensors*", "*token*.json", "vocab.*", "merges.txt", "*piece*.model"]


def require_transformers() -> None:
    require_extra("bert", "a pretrained encoder", "transformers")


def find(name: str) -> Path:
    """The folder of this name, or the hub's model, which is downloaded once."""
    require_transformers()
    if (path := Path(name).expanduser()).exists():
        if not (path / "config.json").is_file():
            raise SpanloomError(
                f"{name} has no config.json, so it is not in the Hugging Face format. "
                "To go on from a spanloom model, use --init."
            )
        return path
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name, re.ASCII) or path.parent.is_dir():
        raise SpanloomError(
            f"there is no folder {name}. A model on the hub is named with its owner, "
            "as in google-bert/bert-base-chinese."
        )
    from huggingface_hub import errors, snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=_FILES, ignore_patterns=["*/*"]))
    except (OSError, errors.HfHubHTTPError, errors.HFValidationError) as error:
        raise SpanloomError(
            f"cannot get {name} from the Hugging Face hub: {_first_line(error)} "
            "Check the name and the network, or give a folder that holds the model."
        ) from None


def open_model(name: str, kind: str = "AutoModel") -> tuple[Any, Any, list[str]]:
    """The model as this class of transformers, its tokenizer, and the weights of its head that it lacks."""
    folder = find(name)
    if not any(folder.glob("model*.safetensors")):
        raise SpanloomError(
            f"{name} has no model.safetensors, and pickled weights are never opened. If you trust it, "
            "load it with transformers, call save_pretrained on it and its tokenizer, and give that folder."
        )
    import torch
    import transformers
    from safetensors import SafetensorError

    try:
        with quietly():
            config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
            if config.model_type not in ARCHITECTURES:
                raise ValueError(f"its type is {config.model_type}, not one of {', '.join(ARCHITECTURES)}.")
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            model, report = getattr(transformers, kind).from_pretrained(
                folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True
            )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise SpanloomError(f"cannot open {name}: {_first_line(error)}") from None
    missing = sorted(key for key in report["missing_keys"] if "pooler" not in key)
    own = "" if model.base_model is model else f"{model.base_model_prefix}."
    if lacking := [key for key in missing if key.startswith(own)]:
        raise SpanloomError(f"{name} lacks some of its encoder's weights: {some(lacking, 3)}. Copy it again.")
    if not len(tokenizer.all_special_ids) < len(tokenizer) <= config.vocab_size:
        raise SpanloomError(
            f"{name} has a tokenizer of {len(tokenizer):,} entries for an encoder of {config.vocab_size:,}. "
            "Put the encoder's own tokenizer.json or vocab.txt beside it."
        )
    return model, tokenizer, missing


@contextmanager
def quietly() -> Iterator[None]:
    """Without the library's bars, and its reports of heads that go unused."""
    from transformers.utils import logging as library

    logging: Any = library
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200]
