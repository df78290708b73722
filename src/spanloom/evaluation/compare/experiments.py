"""The presets of a comparison, each with those of the user's settings and files that it can use."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from spanloom.errors import SpanloomError, check_known
from spanloom.files import PathLike
from spanloom.formats.resources.rules_file import read_rules
from spanloom.formats.resources.vectors import read_vectors
from spanloom.formats.resources.word_lists import WordLists, read_word_lists
from spanloom.language import say
from spanloom.model.config import NO_ENCODER, Config, takes
from spanloom.networks.backbones.registry import is_small
from spanloom.text.doc import Doc
from spanloom.training.resources import Resources
from spanloom.training.settings import load_config, with_default_preset

BASELINES = ("hmm", "crf", "bilstm-crf")


@dataclass(frozen=True)
class Resource:
    """A word list, rules file or vectors file that the user gave."""

    arguments: Mapping[str, Any]  # for `train`, as JSON
    digest: str  # of its content, not its path


@dataclass(frozen=True)
class Experiment:
    """A preset, with the settings and resources that apply to it. It is trained once for each seed."""

    name: str
    preset: str
    config: Config
    settings: Mapping[str, Any]
    resources: Mapping[str, Resource]

    @property
    def depends_on_seed(self) -> bool:
        """With a fixed dev set, only a network's training is random."""
        return self.config.model == "network"

    @property
    def given(self) -> list[str]:
        settings = (f"{name}={value}" for name, value in self.settings.items())
        return [*settings, *(say(f"the {name}") for name in self.resources)]


def read_resources(
    dictionary: WordLists | None, rules: PathLike | None, vectors: PathLike | None, encoding: str | None
) -> dict[str, Resource]:
    """Each is read here, so that a fault in one stops the comparison before it starts."""
    resources = {}
    if dictionary:
        words = read_word_lists(dictionary, encoding)
        resources["dictionary"] = Resource({"dictionary": words}, digest(words))
    if rules is not None:
        resources["rules"] = Resource(
            {"rules": str(rules), "encoding": encoding}, digest(read_rules(rules, encoding=encoding))
        )
    if vectors is not None:
        next(read_vectors(vectors))
        resources["vectors"] = Resource({"vectors": str(vectors)}, file_digest(Path(vectors)))
    return resources


def make_experiments(
    presets: PathLike | Sequence[PathLike] | None,
    settings: Mapping[str, Any],
    resources: Mapping[str, Resource],
    docs: Sequence[Doc],
) -> list[Experiment]:
    check_known("setting", settings, Config.model_fields)
    if "dev_share" in settings:
        raise SpanloomError("every preset gets the same dev set, so dev_share does not apply. Use --dev.")
    if "model" in settings:
        raise SpanloomError("the kind of model is each preset's own. Name another with --preset.")
    chosen = _default_presets(settings, resources, docs) if presets is None else presets
    experiments: dict[str, Experiment] = {}
    for preset in [chosen] if isinstance(chosen, str) or not isinstance(chosen, Sequence) else chosen:
        experiment = _experiment(str(preset), settings, resources, docs)
        # Names become folders, and some file systems ignore case.
        if experiments.setdefault(experiment.name.lower(), experiment).config != experiment.config:
            raise SpanloomError(
                f"two different presets are named {experiment.name}. Rename the file {preset}."
            )
    if not experiments:
        raise SpanloomError("there is no preset to compare. Name one, or leave presets out for the default.")
    used = {
        name for experiment in experiments.values() for name in (*experiment.settings, *experiment.resources)
    }
    for name in *settings, *resources:
        if name not in used:
            raise SpanloomError(
                f"{'setting ' if name in settings else '--'}{name} is of no use to {', '.join(experiments)}. "
                "Leave it out, or add a preset that takes it."
            )
    return list(experiments.values())


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=_plain).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _default_presets(
    settings: Mapping[str, Any], resources: Mapping[str, Resource], docs: Sequence[Doc]
) -> list[str]:
    """The baselines, and whatever `train` would choose."""
    own = {name: value for name, value in settings.items() if takes("network", name)}
    _, default = with_default_preset(load_config(None, own), None, docs, _vectors(resources))
    return list(dict.fromkeys([*BASELINES, default]))


def _experiment(
    preset: str, settings: Mapping[str, Any], resources: Mapping[str, Resource], docs: Sequence[Doc]
) -> Experiment:
    config = load_config(preset)
    own = {name: value for name, value in settings.items() if _applies(config, name)}
    if is_small(config.encoder) and not is_small(load_config(preset, own).encoder):
        del own["encoder"]  # it is meant for the bert presets
    name = Path(preset).stem if Path(preset).suffix else preset.lower()
    usable = {name: resource for name, resource in resources.items() if _applies(config, name)}
    config, _ = with_default_preset(load_config(preset, own), preset, docs, _vectors(usable))
    return Experiment(name, preset, config, own, usable)


def _vectors(resources: Mapping[str, Resource]) -> Resources:
    """Of a comparison's resources, only vectors bear on the default preset."""
    vectors = resources.get("vectors")
    return Resources(vectors=Path(vectors.arguments["vectors"]) if vectors else None)


def _applies(config: Config, name: str) -> bool:
    """A preset with no encoder ignores `encoder`, and one with an encoder ignores `vectors`."""
    return config.takes(name) and name != ("encoder" if config.encoder == NO_ENCODER else "vectors")


def _plain(value: Any) -> object:
    return (
        sorted(value) if isinstance(value, frozenset) else [getattr(value, key.name) for key in fields(value)]
    )
