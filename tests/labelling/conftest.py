import os
import subprocess
import sys
from contextlib import ExitStack
from itertools import count

import pytest

from spanloom.formats.inputs import as_docs
from spanloom.labelling.pool import Pool
from spanloom.labelling.project import Project
from spanloom.labelling.workspace import workspace_of
from tests.labelling.helpers import LABELS, TEXTS
from tests.serving import RunningService


@pytest.fixture
def output(tmp_path):
    return tmp_path / "labelled.jsonl"


@pytest.fixture
def start(output):
    """Open the project, as a run of the command does. Each call ends the run before."""
    with ExitStack() as run:

        def project(docs=TEXTS, labels=LABELS, **options):
            run.close()
            (pool := Pool()).read(as_docs(docs))
            return Project(pool, run.enter_context(workspace_of(output)), labels, **options)

        yield project


@pytest.fixture
def command(tmp_path, output):
    """Start `spanloom label` in a process of its own, on a free port of the loopback address."""
    numbers = count()
    with ExitStack() as processes:

        def run(*arguments, port=0, env=None):
            words = "label", "-o", output, "--port", port, *arguments
            with (log := tmp_path / f"log-{next(numbers)}").open("wb") as printed:
                process = subprocess.Popen(
                    [sys.executable, "-m", "spanloom", *map(str, words)],
                    stdout=printed,
                    stderr=printed,
                    env=os.environ | (env or {}),
                )
            processes.callback(process.wait)
            processes.callback(process.kill)
            running = RunningService(process, log, 0)
            running.port = int(running.wait_for(r"at http://127\.0\.0\.1:(\d+)")[1])
            return running

        yield run
