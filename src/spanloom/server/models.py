"""The models that a service holds, and reloading them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from spanloom.errors import SpanloomError
from spanloom.files import PathLike
from spanloom.loading.resolver import as_tagger
from spanloom.tagging.tagger import Tagger
from spanloom.tagging.unknown import UnknownUnits

Models = PathLike | Tagger | Sequence[PathLike] | Mapping[str, PathLike | Tagger]


@dataclass(frozen=True, eq=False)
class ServedModel:
    name: str
    version: str
    tagger: Tagger
    unknown: UnknownUnits

    @classmethod
    def of(cls, name: str, tagger: Tagger) -> "ServedModel":
        decoder = tagger.decoder
        if decoder and decoder.featurizer.columns:
            raise SpanloomError(f"{name} needs words with their extra columns, which a request cannot give.")
        if not decoder and not tagger.pipeline.layers:
            raise SpanloomError(f"{name} is damaged: it has nothing to tag with.")
        unknown = UnknownUnits(decoder)
        for texts in ["岑望舒到了 Port Zelvin"], [""]:  # warm up: compile the kernels before any request
            list(tagger.tag_many(texts))
            unknown(texts)
        return cls(name, f"{name}-{tagger.fingerprint[:12]}", tagger, unknown)

    @property
    def slow(self) -> bool:
        decoder = self.tagger.decoder
        return bool(decoder and decoder.slow)


class ModelRegistry:
    """A request looks its model up in `served` once, so a reload does not affect requests in progress."""

    def __init__(self, models: Models, opener: Callable[[PathLike | Tagger], Tagger] = as_tagger) -> None:
        self._sources, self._opener = _by_name(models), opener
        self.served: Mapping[str, ServedModel] = {}
        self.reload()

    def reload(self) -> None:
        """If any model fails to load, all the old ones stay."""
        self.served = {
            name: ServedModel.of(name, self._opener(source)) for name, source in self._sources.items()
        }


def _by_name(models: Models) -> Mapping[str, PathLike | Tagger]:
    if isinstance(models, Tagger):
        return {"model": models}
    if isinstance(models, Mapping):
        named = dict(models)
    else:
        named = {}
        for path in models if isinstance(models, Sequence) and not isinstance(models, str) else [models]:
            if named.setdefault(name := Path(path).absolute().name, path) is not path:
                raise SpanloomError(f"two models are named {name}. Name each, as in NAME={path}.")
    if not named:
        raise SpanloomError("there is no model to serve.")
    return named
