"""The one place where settings get their values.

In order: the config's defaults, a preset, the user's settings, an initial model's shape or the default
preset, the backbone's defaults, and last whatever is worked out from the data.
"""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from spanloom.errors import SpanloomError, check_known, quote, some, unknown, warn
from spanloom.files import PathLike
from spanloom.formats.resources.taxonomy import read_taxonomy
from spanloom.formats.resources.toml_files import parse_toml
from spanloom.model.config import NO_ENCODER, SMALL_ENCODER, Config, require, validated
from spanloom.model.folder import ModelFiles, require_float
from spanloom.model.manifest import Manifest
from spanloom.networks.backbones.base import Backbone
from spanloom.networks.backbones.registry import backbone_type, is_small, stored_kind
from spanloom.tagging.tagger import usable_cores
from spanloom.text.characters import is_chinese
from spanloom.text.doc import Doc, is_matched, place
from spanloom.text.overlaps import Layout
from spanloom.text.taxonomy import Taxonomy
from spanloom.text.units import Indices, UnitKind
from spanloom.text.windows import LINE_BREAKS, Windowing
from spanloom.training.options import TrainingOptions
from spanloom.training.resources import Resources

PRESETS = Path(__file__).with_name("presets")

_WIDTHS = [name for name in Config.model_fields if name.endswith("_width")]
_SHAPE = {"units", "scheme", "spelling", "layers", "head", "residual", "encoder", "encoder_layers", *_WIDTHS}
# Setting one of these asks for bilstm-crf: for its BiLSTM, or for what is built from scratch around it.
_OF_BILSTM = {"layers", "hidden_width"}
_FROM_SCRATCH = {*_OF_BILSTM, "spelling", *_WIDTHS} - {"dictionary_width", "typer_width"}


def load_config(preset: PathLike | None, settings: Mapping[str, Any] | None = None) -> Config:
    """The defaults, overlaid with any preset (a name or a TOML file), overlaid with `settings`."""
    if preset is None:
        return validated(dict(settings or {}))
    path = Path(preset)
    if not _is_file(preset):
        presets = {path.stem: path for path in sorted(PRESETS.glob("*.toml"))}
        if str(preset).lower() not in presets:
            raise unknown("preset", str(preset), presets)
        path = presets[str(preset).lower()]
    try:
        values = parse_toml(path)
        validated(values)
    except ValueError as error:
        raise SpanloomError(f"{path}: {error}") from None
    return validated(values | dict(settings or {}))


def with_default_preset(
    config: Config, preset: PathLike | None, docs: Sequence[Doc], resources: Resources
) -> tuple[Config, str]:
    """The result of `load_config` with the default preset beneath it, and the preset's name for the manifest.

    The default lies beneath a preset file too, but not beneath a named preset or an initial model.
    """
    name = None if preset is None else Path(preset).stem
    if resources.base:
        return config, name or resources.base.manifest.training.get("preset") or "bilstm-crf"
    if (preset is None or _is_file(preset)) and _suits_small_crf(config, docs, resources):
        small = load_config("small-crf")
        unset = small.model_fields_set - config.model_fields_set
        return config.model_copy(update={key: getattr(small, key) for key in unset}), name or "small-crf"
    return config, name or "bilstm-crf"


def _suits_small_crf(config: Config, docs: Sequence[Doc], resources: Resources) -> bool:
    given = config.model_fields_set
    if "encoder" in given:
        return is_small(config.encoder) and given.isdisjoint(_OF_BILSTM)
    return (
        config.model == "network"
        and config.units != "words"
        and given.isdisjoint(_FROM_SCRATCH)
        and not (resources.vectors or resources.segmenter or resources.backbone)
        and is_chinese([doc.text for doc in docs])
    )


def _is_file(preset: PathLike) -> bool:
    return Path(preset).suffix.lower() == ".toml"


def with_encoder(settings: Mapping[str, Any] | None, encoder: PathLike | None) -> dict[str, Any]:
    """The settings, with the argument `encoder` added if it is given."""
    if encoder is not None and "encoder" in (settings or {}):
        raise SpanloomError("--encoder and the setting encoder both name the encoder. Leave out one.")
    if encoder == SMALL_ENCODER and Path(SMALL_ENCODER).is_dir():
        warn(f"{SMALL_ENCODER} is the bundled encoder. For the folder of that name, write ./{SMALL_ENCODER}.")
    return dict(settings or {}) | ({} if encoder is None else {"encoder": encoder})


def with_taxonomy(
    config: Config, settings: Mapping[str, Any] | None, taxonomy: PathLike | Taxonomy
) -> Config:
    if "groups" in (settings or {}):
        raise SpanloomError("--taxonomy and the setting groups both name the groups. Leave out one.")
    return config.model_copy(update={"groups": read_taxonomy(taxonomy)})


def with_teacher_units(config: Config, teacher: Manifest) -> Config:
    """A student that is cut from its teacher's backbone has to read the same units."""
    return config.model_copy(update={"units": teacher.units})


def with_teacher_scheme(config: Config, teacher: Layout) -> Config:
    """A student that learns from soft labels has to have its teacher's tags."""
    return config.model_copy(update={"scheme": teacher.scopes[0].scheme})


def with_shape_of(config: Config, base: ModelFiles) -> Config:
    """A warm start keeps the initial model's architecture. The other settings are the new run's."""
    base_config = {"encoder": NO_ENCODER, "residual": False} | base.manifest.config
    require_float(base, "--init")
    if base.manifest.mention_classifier:
        raise SpanloomError(
            "a two-stage model cannot be continued with --init. Train it again on all the data."
        )
    shape, kind = _SHAPE & base_config.keys(), stored_kind(base.manifest)
    for name in sorted(shape & config.model_fields_set):
        any_encoder = name == "encoder" and config.encoder == kind
        if getattr(config, name) != base_config[name] and not any_encoder:
            raise SpanloomError(
                f"the model given to --init has {name}={base_config[name]}, and cannot be continued with "
                f"{name}={getattr(config, name)}. Leave out that setting, or the preset that has it."
            )
    return config.model_copy(update={name: base_config[name] for name in shape} | {"encoder": kind})


def with_backbone_defaults(config: Config, backbone: Backbone | None = None) -> Config:
    """The config with the backbone's defaults for whatever the user and the preset left unset.

    `backbone` is a trained model's, in place of the one that the config names.
    """
    config.check_encoder_settings()
    defaults = (backbone or backbone_type(config.encoder)).defaults
    return config.model_copy(update={key: defaults[key] for key in defaults.keys() - config.model_fields_set})


def thread_count(config: Config, options: TrainingOptions) -> int:
    if options.device != "cpu":
        require(config.model, "device", "--device")
    processes = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    cores = max(usable_cores() // processes, 1) if backbone_type(config.encoder).uses_all_cores else 1
    return options.threads or cores


def unit_kind(config: Config, spaced: bool, segmented: bool = False) -> UnitKind:
    if segmented and config.units == "characters":
        raise SpanloomError("a segmenter makes word units. Leave out --segmenter, or units=characters.")
    if is_small(config.encoder):
        if segmented or config.units == "words":
            raise SpanloomError(
                "the small encoder reads characters, not words. "
                f"Leave out {'--segmenter' if segmented else 'units=words'}, or train bilstm-crf."
            )
        return "characters"
    return config.units or ("words" if spaced or segmented else "characters")


def usual_window(units: UnitKind, segmented: bool = False) -> int:
    return 1024 if units == "words" and not segmented else 256


def pretraining_window(config: Config, units: UnitKind, capacity: int) -> int:
    if (size := config.window or min(usual_window(units), capacity)) > capacity:
        raise SpanloomError(f"the encoder reads {capacity} positions at once. Set a smaller window.")
    return size


def windowing_for(
    config: Config, docs: Sequence[Doc], resources: Resources, units: UnitKind, capacity: int | None
) -> Windowing:
    """Windows whose margins hold the longest span. Text is cut at line breaks, unless a span crosses one.

    `capacity` is the most units that the backbone reads at once, if it has a limit.
    """
    if resources.soft_labels:
        return resources.soft_labels.windowing
    size, default = config.window, usual_window(units, bool(resources.segmenter))
    base_windows = resources.base.manifest.windows if resources.base else None
    mentions = [(span.text, place(doc, index)) for index, doc in enumerate(docs) for span in doc.spans]
    longest, where = max(mentions, key=lambda mention: len(mention[0]))
    if size is not None and capacity and size > capacity:
        raise SpanloomError(f"the encoder reads {capacity} positions at once. Set window to that or less.")
    if size is not None and size < 3 * len(longest) and not capacity:
        raise SpanloomError(
            f"a window of {size} is too small for the longest span, of {len(longest)} characters. "
            f"Set window to {3 * len(longest)} or more, or leave it unset."
        )
    if size is None and len(longest) > default and not capacity:
        warn(
            f"{where}: a span of {len(longest):,} characters makes every window longer. "
            "Check that it is meant."
        )
    size = size or max(base_windows.size if base_windows else default, 4 * len(longest))
    if capacity and (size := min(size, capacity)) < 3 * len(longest):
        warn(
            f"{where}: a span has {len(longest):,} characters, and the encoder's window {size}. "
            f"Spans of over {size // 3} may be missed where a longer line is cut into windows."
        )
    margin = min(max(len(longest) + 8, size // 8, base_windows.margin if base_windows else 0), size // 3)
    crossing = next((mention for mention in mentions if not set(LINE_BREAKS).isdisjoint(mention[0])), None)
    if crossing:
        warn(f"{crossing[1]}: {quote(crossing[0])} crosses a line break, so the model will read across them.")
    return Windowing(size, margin, cut_lines=not crossing and (not base_windows or base_windows.cut_lines))


def with_data_defaults(
    config: Config,
    docs: Sequence[Doc],
    resources: Resources,
    backbone: Backbone,
    units: UnitKind,
    window: int,
) -> Config:
    """The config with the defaults that depend on the records and on their units."""
    config, words = config.with_defaults(units=units, window=window), units == "words"
    if config.model != "network":
        return config.with_defaults(affix_length=3 if words else 0) if config.model == "crf" else config
    return config.with_defaults(
        bigram_width=0 if words else 24,
        spelling_width=64 if words else 0,
        letter_width=64 if resources.segmenter else 24,
        # On distantly labelled data, a network would otherwise only memorise the word list.
        mention_swap=0.7 if _mostly_matched(docs) else backbone.mention_swap,
        # A warm start gets a lower rate and no decay, so that the network keeps what it knows.
        learning_rate=0.003 if resources.base else 0.01,
        weight_decay=0.0 if resources.base else 0.03,
    )


def _mostly_matched(docs: Sequence[Doc]) -> bool:
    return 2 * sum(map(is_matched, docs)) > len(docs)


def with_unit_width(config: Config, width_of_vectors: int | None = None) -> Config:
    return config.with_defaults(unit_width=width_of_vectors or 64)


def with_schedule(
    config: Config, lengths: Indices, backbone: Backbone | None = None, docs: Sequence[Doc] = ()
) -> tuple[Config, int]:
    """The config with a batch size, epochs and patience to suit the examples, and the steps in an epoch."""
    kind = backbone or backbone_type(config.encoder)
    batch_size = config.batch_size or min(kind.batch_size(len(lengths)), config.max_batch_size)
    steps = math.ceil(len(lengths) / batch_size)
    epochs = config.epochs or kind.epochs(steps, int(lengths.sum()), _mostly_matched(docs))
    return config.with_defaults(batch_size=batch_size, epochs=epochs, patience=max(5, epochs // 2)), steps


def with_coverage(
    config: Config, layout: Layout, resources: Resources, estimate: Callable[[list[str]], dict[str, float]]
) -> Config:
    """The config with a coverage for each label but an initial model's, which that model fills in.

    `estimate` is called only if the user left some out.
    """
    old = resources.base_layout.labels if resources.base_layout else ()
    labels, setting = [label for label in layout.labels if label not in old], config.coverage or {}
    given = setting if isinstance(setting, dict) else dict.fromkeys(labels or old, setting)
    check_known("label in coverage", given, layout.labels)
    if ignored := [label for label in given if label in old]:
        warn(f"coverage has no effect on {some(ignored)}: the model given to --init finds the unlisted ones.")
    shares = given if given.keys() >= set(labels) else estimate(labels) | given
    return config.model_copy(update={"coverage": {label: shares[label] for label in labels} or None})
