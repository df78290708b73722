import os
import subprocess
import sys
from pathlib import Path

from spanloom import Doc, Span

ROOT = Path(__file__).parent.parent
FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1"

TEXT = "岑望舒在青崖镇"
WANT = [(0, 3, "PER", "岑望舒"), (4, 7, "LOC", "青崖镇")]


def doc(text, *spans, **fields):
    """A Doc from (start, end, label) or (start, end, label, text) tuples."""
    return Doc(text, [Span(*span) for span in spans], **fields)


def spans(doc):
    return [(span.start, span.end, span.label, span.text) for span in doc.spans]


def python(code, *arguments, env=None, **options):
    """Run code in a new process, and return what it printed."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | (env or {}), capture_output=True, cwd=ROOT, **options)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout.decode()


THREE = [
    doc(TEXT, *WANT),
    doc("闻澈加入澜序云图", (0, 2, "PER"), (4, 8, "ORG")),
    doc("青崖镇欢迎闻澈", (0, 3, "LOC"), (5, 7, "PER")),
]
SMALL = {"unit_width": 16, "bigram_width": 4, "shape_width": 4, "hidden_width": 16}
