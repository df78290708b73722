"""The page's own files."""

import json
import tomllib
from pathlib import Path

from spanloom.views.switch import language_script

PAGE = Path(__file__).with_name("page")
# Named here, since Windows may have registered a script as plain text.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


def page_files() -> dict[str, str]:
    """The content of each, by name."""
    files = {path.name: path.read_text("utf-8") for path in PAGE.iterdir() if path.suffix in MEDIA_TYPES}
    chinese = json.dumps(tomllib.loads((PAGE / "zh.toml").read_text("utf-8")))
    return files | {"language.js": f"{language_script(*files.values())}\nObject.assign(CHINESE, {chinese});"}
