"""Rendering self-contained HTML pages. Each feature keeps its own template beside its code."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup

from spanloom.files import PathLike
from spanloom.formats.reading import STANDARD_STREAM
from spanloom.formats.writing import Writing
from spanloom.language import Phrase, counted, joined, say
from spanloom.rules.values.fields import described
from spanloom.text.doc import Doc
from spanloom.version import __version__
from spanloom.views import phrases
from spanloom.views.passages import passages
from spanloom.views.switch import attribute, element, language_script

# Past these a browser takes too long to open the page.
MAX_RECORDS, MAX_CHARACTERS, MAX_SPANS = 20_000, 2_000_000, 150_000


@dataclass
class PageBudget:
    """How much of a page's limits has been used."""

    records: int = 0
    characters: int = 0
    spans: int = 0

    def take(self, *views: Doc) -> bool:
        """Make room for one record, if the page has enough left."""
        characters = self.characters + sum(len(doc.text) for doc in views)
        spans = self.spans + sum(len(doc.spans) for doc in views)
        if self.records >= MAX_RECORDS or characters > MAX_CHARACTERS or spans > MAX_SPANS:
            return False
        self.records, self.characters, self.spans = self.records + 1, characters, spans
        return True


def page_output(path: PathLike) -> Writing:
    return Writing(None if str(path) == STANDARD_STREAM else Path(path), "html")


def render(template: Path, writing: Writing, labels: Iterable[str], **values: object) -> None:
    """Write a page. `labels` are all those that it shows, and each gets a colour."""
    with writing.open() as file:
        file.writelines(load_template(template, labels).generate(values))


def load_template(path: Path, labels: Iterable[str] = ()) -> Template:
    """A feature's own template. It can extend and import the shared ones in `templates/`."""
    loader = FileSystemLoader([path.parent, Path(__file__).with_name("templates")])
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": phrases.percent,
        "thousands": "{:,}".format,
        "counted": counted,
        "element": element,
        "attribute": attribute,
        "value": described,
        "floored": lambda score: f"{round(1000 * score, 6) // 1 / 1000:.3f}",  # 0.7996 is under 0.8
        "score_name": lambda doc: "probability" if doc.calibrated else "uncalibrated score",
        "keys": lambda spans: {span.key for span in spans},
    }
    environment.globals |= {
        "passages": passages,
        "place": phrases.place,
        "say": say,
        "joined": joined,
        "language_script": lambda names: language_script(
            *(loader.get_source(environment, name)[0] for name in names)
        ),
        "version": __version__,
        # Styles and scripts know a label only by its number, so its name is never more than text.
        "numbers": {label: number for number, label in enumerate(sorted(set(labels)))},
    }
    return environment.get_template(path.name)


def _printable(value: object) -> object:
    if isinstance(value, Phrase):
        return element(value)
    return phrases.printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
