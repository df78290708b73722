"""Opening a model. Only a hub's model or a GPU needs the training libraries, which are imported then."""

import hashlib
from pathlib import Path

from safetensors import SafetensorError

from spanloom.errors import SpanloomError
from spanloom.files import PathLike, cache_folder
from spanloom.loading.ready import names_ready_tagger, ready_model
from spanloom.model.folder import MANIFEST, ModelFiles, require_float
from spanloom.model.manifest import FORMAT
from spanloom.tagging.scorers.protocols import Scorers
from spanloom.tagging.tagger import Tagger

HUB = "hf:"
_CONVERSION = 2  # part of the cache's key: raise it whenever a conversion would give other spans


def load(path: PathLike, threads: int | None = None, *, device: str = "cpu") -> Tagger:
    """Open a model for tagging.

    Args:
        path: A model's folder, "zh" for the ready-made Chinese tagger, or `hf:owner/name` for a
            token-classification model on the Hugging Face hub.
        threads: The cores that one call may use. The default is all of them, up to 8.
        device: "cpu", or "cuda" or "cuda:N", which need PyTorch.

    Example:
        tagger = spanloom.load("zh")
        print(tagger.tag("闻澈在青崖镇工作").spans)
    """
    name = Path(path).as_posix()
    if names_ready_tagger(path):
        model = ready_model()
    else:
        model = ModelFiles.read(_converted(name.removeprefix(HUB)) if name.startswith(HUB) else path)
    try:
        tagger = Tagger(
            model, threads, None if device.lower() == "cpu" else _on_device(model, device.lower())
        )
    except SpanloomError:
        raise
    except (LookupError, TypeError, ValueError, SafetensorError) as error:
        raise SpanloomError(f"{path} is damaged: its manifest does not fit its files ({error!r}).") from error
    tagger.name = name
    return tagger


def as_tagger(model: PathLike | Tagger) -> Tagger:
    """Load a model unless it is loaded already. The running command then cannot overwrite its folder."""
    tagger = model if isinstance(model, Tagger) else load(model)
    tagger.model.mark_as_input()
    return tagger


def _on_device(model: ModelFiles, name: str) -> Scorers:
    from spanloom.model.config import require
    from spanloom.networks.building import load_network
    from spanloom.networks.devices import usable_device

    require(model.manifest.kind, "device", "--device")
    require_float(model, "--device")
    device = usable_device(name)
    return load_network(model).to(device).scorers()


def _converted(name: str) -> Path:
    """The cached conversion of a hub model, made if need be. A local one is redone when its files change."""
    source = Path(name).expanduser()
    files = [(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in sorted(source.resolve().glob("*"))]
    key = hashlib.sha256(repr((FORMAT, _CONVERSION, files or name)).encode()).hexdigest()[:12]
    folder = cache_folder() / f"{source.name}-{key}"
    if not (folder / MANIFEST).exists():
        from spanloom.networks.backbones.transformer.hub import require_transformers

        require_transformers()
        from spanloom.loading.conversion import convert_hub_model

        convert_hub_model(name).write(folder)
    return folder
