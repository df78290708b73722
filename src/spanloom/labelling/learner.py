"""Learning in the background. It has a process of its own, so that the page never waits for the GIL.

That process runs this module. It takes jobs and gives results as lines of JSON, and ends the moment that
its input closes, as it does when the parent is killed.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from queue import SimpleQueue
from typing import IO

import msgspec

from spanloom.errors import SpanloomError, warn
from spanloom.labelling.learning import Job, Learned, learn
from spanloom.labelling.project import Project

_POLL_SECONDS = 0.2


class _Process:
    """Started when it is first needed, and again if it has died."""

    def __init__(self, log: IO[bytes]) -> None:
        self._log, self._lock, self._closed = log, threading.Lock(), False
        self._process: subprocess.Popen[bytes] | None = None

    def learn(self, job: Job) -> Learned:
        with self._lock:
            if self._closed:
                raise SpanloomError("the page is closing.")
            if not self._process or self._process.poll() is not None:
                self._process = self._start()
            process = self._process
        assert process.stdin
        assert process.stdout
        with suppress(OSError):
            process.stdin.write(json.dumps(vars(job)).encode() + b"\n")
            process.stdin.flush()
        if not (line := process.stdout.readline()).endswith(b"\n"):
            raise SpanloomError(f"its process ended with status {process.wait()}. See {self._log.name}.")
        if isinstance(reply := json.loads(line), str):
            raise SpanloomError(reply)
        return msgspec.convert(reply, Learned)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._process:
                self._process.kill()
                self._process.wait()

    def _start(self) -> subprocess.Popen[bytes]:
        paths = os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path)
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | {"PYTHONPATH": paths},
        )


@contextmanager
def learning_in_background(project: Project) -> Iterator[None]:
    """Start a round whenever the answers have changed since the start of the last."""
    stop = threading.Event()

    def keep_learning(process: _Process) -> None:
        while not stop.is_set():
            if not (job := project.job()):
                stop.wait(_POLL_SECONDS)
                continue
            try:
                project.adopt(job.candidates, process.learn(job))
            except (SpanloomError, OSError) as error:
                if not stop.is_set() and project.training_error != str(error):
                    warn(f"training failed, and is tried again after the next answer: {error}")
                project.training, project.training_error = False, str(error)

    with (project.workspace.folder / "training.log").open("wb") as log:
        thread = threading.Thread(target=keep_learning, args=[process := _Process(log)], daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            process.close()
            thread.join()


def _serve_jobs() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    if sys.platform != "win32":
        os.nice(5)  # where cores are few, the page comes first
    # Libraries get other standard streams, so that nothing they print is taken for a result.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    jobs: SimpleQueue[bytes] = SimpleQueue()

    def read() -> None:
        for line in requests:
            jobs.put(line)
        os._exit(0)

    threading.Thread(target=read, daemon=True).start()
    warnings.simplefilter("ignore")  # of too few examples, which is no news
    while True:
        try:
            reply: object = asdict(learn(Job(**json.loads(jobs.get()))))
        except (SpanloomError, OSError) as error:
            reply = str(error)
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    _serve_jobs()
