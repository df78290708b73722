"""Named entity recognition and sequence labelling, Chinese first.

The names here are the public interface. Everything in the packages below is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from spanloom.api import convert, evaluate, score, tag, write
from spanloom.errors import SpanloomError, SpanloomWarning
from spanloom.formats.io import read, stream
from spanloom.metrics.analysis import Analysis
from spanloom.metrics.checks import Problem
from spanloom.metrics.scores import Evaluation
from spanloom.text.doc import Doc, Source, Span, Word
from spanloom.training.progress import Progress
from spanloom.version import __version__

__all__ = [
    "Analysis",
    "CheckReport",
    "DemoJob",
    "Doc",
    "Evaluation",
    "Problem",
    "Progress",
    "Source",
    "Span",
    "SpanloomError",
    "SpanloomWarning",
    "Tagger",
    "Word",
    "__version__",
    "check",
    "convert",
    "demo",
    "evaluate",
    "load",
    "normalize",
    "read",
    "score",
    "split",
    "stream",
    "tag",
    "train",
    "write",
]

# Imported on first use, so that reading never waits for numba, nor tagging for PyTorch.
_HEAVY = {
    "CheckReport": "curation.check",
    "check": "curation.check",
    "split": "curation.split",
    "normalize": "text.normalize",
    "DemoJob": "synthetic.demo",
    "demo": "synthetic.demo",
    "train": "training.run",
    "Tagger": "tagging.tagger",
    "load": "tagging.tagger",
}

if TYPE_CHECKING:
    from spanloom.curation.check import CheckReport, check
    from spanloom.curation.split import split
    from spanloom.synthetic.demo import DemoJob, demo
    from spanloom.tagging.tagger import Tagger, load
    from spanloom.text.normalize import normalize
    from spanloom.training.run import train
else:

    def __getattr__(name: str) -> object:
        if name not in _HEAVY:
            raise AttributeError(f"module 'spanloom' has no attribute {name!r}")
        return getattr(import_module(f"spanloom.{_HEAVY[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
