"""The catalogue holds the phrases of the pages and sheets: all of them, and no others."""

import ast
import pickle
import re
from string import Formatter

import pytest

from spanloom.formats.sheets import reserved
from spanloom.language import catalogue, counted, in_language, listed, say
from spanloom.metrics.comparison import KINDS
from spanloom.review.audit import suspects
from spanloom.rules.values.fields import FIELDS
from spanloom.text.overlaps import POSITIONS
from spanloom.views.switch import said_in
from tests.helpers import ROOT

SOURCE = ROOT / "src" / "spanloom"
# For each module that works out the first argument of `say`, all that it can come to.
COMPUTED = {
    "language/__init__.py": [],  # the nouns of `counted`, which are found at its calls
    "formats/sheets/reserved.py": [reserved.normalized_heading(field) for field in FIELDS],
    "formats/sheets/added_columns.py": [
        *reserved.SPAN_COLUMNS,
        reserved.LOWEST,
        reserved.REVIEW,
        reserved.SOURCE,
    ],
    "formats/sheets/writer.py": reserved.META_COLUMNS,
    "evaluation/evaluate/phrases.py": [*(kind.replace("_", " ") for kind in KINDS), *POSITIONS],
    "evaluation/compare/experiments.py": ["the dictionary", "the rules", "the vectors"],
    "review/audit/suspects.py": [f"doubt|{kind}" for kind in suspects.KINDS],
    "review/drift/view.py": ["unknown units", "length", "unseen mentions", "confidence"],
}


def sources(*patterns):
    """Other than those beside a catalogue of their own, as the labelling page's are."""
    paths = (path for pattern in patterns for path in SOURCE.rglob(pattern))
    return [path for path in paths if not path.with_name("zh.toml").exists()]


def fields(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name}


def in_python(path):
    """Each phrase, and the names of the values that it is given, or None where that cannot be seen."""
    source = path.read_text("utf-8")
    if "from spanloom.language import" not in source and path.parent.name != "language":
        return
    for call in ast.walk(ast.parse(source)):
        name = getattr(call.func, "id", None) if isinstance(call, ast.Call) else None
        if name == "counted" and len(call.args) == 2:
            yield f"count|{call.args[1].value}", None
        elif name == "say" and isinstance(call.args[0], ast.Constant):
            names = {keyword.arg for keyword in call.keywords}
            yield call.args[0].value, None if None in names else names
        elif name == "say":
            yield from ((key, None) for key in COMPUTED[path.relative_to(SOURCE).as_posix()])


@pytest.fixture(scope="module")
def calls():
    found = [call for path in SOURCE.rglob("*.py") for call in in_python(path)]
    for path in sources("*.html", "*.js"):
        source = path.read_text("utf-8")
        nouns = [f"count|{noun}" for noun in re.findall(r'counted\("(.+?)"\)', source)]
        found += [(key, None) for key in (*said_in(source), *nouns)]
    return found


def test_every_phrase_has_a_translation(calls):
    assert {key for key, _ in calls} - catalogue().keys() == set()


def test_every_translation_is_used(calls):
    assert catalogue().keys() - {key for key, _ in calls} == set()


def test_a_phrase_its_translation_and_its_call_have_the_same_fields(calls):
    assert [key for key, chinese in catalogue().items() if fields(key) != fields(chinese)] == []
    assert [key for key, names in calls if names not in (None, fields(key))] == []


def test_no_template_has_words_outside_a_phrase():
    markup = r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", r"<(script|style|kbd)\b.*?</\1>", r"<.*?>|&\w+;"
    for path in sources("*.html"):
        text = re.sub(
            r"\{% block (policy|tally) %\}.*", "", path.read_text("utf-8").replace("{% endblock %}", "\n")
        )
        for pattern in markup:
            text = re.sub(pattern, " ", text, flags=re.DOTALL)
        assert set(re.findall("[A-Za-z]{2,}", text)) <= {"spanloom", "API"}, path.name


def test_a_value_is_translated_only_if_it_is_a_phrase():
    assert [say("no {label}", label=label).zh for label in ("text", say("text"), "{x}")] == [
        "缺少“text”",
        "缺少“文本”",
        "缺少“{x}”",
    ]
    assert (listed(["a", "b", "c"], 2), listed(["a", "b", "c"], 2).zh) == (
        "a, b and 1 more",
        "a、b，另有 1 项",
    )


def test_a_phrase_can_be_sent_to_another_process_or_made_plain():
    phrase = pickle.loads(pickle.dumps(counted(1200, "record")))
    plain = [in_language(phrase, language) for language in ("en", "zh")]
    assert (plain, set(map(type, plain))) == (["1,200 records", "1,200 条记录"], {str})
