"""Both languages in one page: phrases as markup, and the script that switches between them."""

import json
import re
from pathlib import Path

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup, escape

from spanloom.language import catalogue, in_language
from spanloom.views.phrases import printable

_SWITCH = Path(__file__).with_name("templates") / "language.js"
_SAID = re.compile(r'\bsay\(\s*("(?:[^"\\]|\\.)*")')


def element(text: str, tag: str = "span", **attributes: object) -> Markup:
    """An element that holds the text, and its Chinese if it is a phrase. A false attribute is left out."""
    given = "".join(f' {name}="{escape(value)}"' for name, value in attributes.items() if value is not False)
    return Markup(f"<{tag}{given}{translation(text)}>{escape(printable(text))}</{tag}>")


def attribute(text: str, name: str) -> Markup:
    """A title, label, placeholder or aria-label, with its Chinese if it is a phrase."""
    return Markup(f'{name}="{escape(printable(text))}"{translation(text, f"data-zh-{name}")}')


def translation(text: str, name: str = "data-zh") -> str:
    chinese = in_language(text, "zh")
    return f' {name}="{escape(printable(chinese))}"' if chinese != text else ""


def said_in(source: str) -> list[str]:
    """The phrases that a script or a template passes to `say`."""
    return [json.loads(key) for key in _SAID.findall(source)]


def language_script(*scripts: str) -> Markup:
    """The switch, with the translations that these scripts need. It must run before them."""
    keys = {key for script in scripts for key in said_in(script)}
    chinese = {key: value for key, value in catalogue().items() if key in keys}
    data = htmlsafe_json_dumps(chinese, ensure_ascii=False)
    return Markup(f"const CHINESE = {data};\n{_SWITCH.read_text('utf-8')}")
