import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

import spanloom
from spanloom.cli import main
from tests.helpers import FORMAT_1

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def corpora():
    """The folder of real corpora, named by SPANLOOM_CORPORA. Tests that take it skip without it."""
    folder = os.environ.get("SPANLOOM_CORPORA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SPANLOOM_CORPORA does not name the folder of corpora")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def tiny():
    """The checked-in model, which knows 岑望舒 and 闻澈 (PER), 青崖镇 (LOC) and 澜序云图 (ORG)."""
    return spanloom.load(FORMAT_1)


@pytest.fixture
def file(tmp_path):
    """Write text exactly as given, or bytes, and return the path."""

    def write(content, name="data.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@dataclass
class Run:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Run(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """A tiny Chinese BERT."""
    from tests.encoders import make_encoder

    return make_encoder(tmp_path_factory.mktemp("encoders") / "tiny-bert")


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPANLOOM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)
