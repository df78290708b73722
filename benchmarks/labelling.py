"""The labelling page: its speed, its safety when killed, and the work that its model saves."""

import json
import random
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from shutil import which
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import psutil

import spanloom
from benchmarks.corpora import load
from benchmarks.runs import Figures, Folders, Row, cached_run, table
from spanloom import Doc
from spanloom.labelling.learning import learn
from spanloom.labelling.pool import Pool
from spanloom.labelling.project import Project
from spanloom.labelling.records import SpanKey, key_of
from spanloom.labelling.workspace import workspace_of

CORPORA = "cluener", "resume"
# The page trains again as soon as it can. The simulation does so only at these counts, which is harder.
ROUNDS = 25, 50, 100, 150, 200, 233, 266, 300
RANDOM_ROUNDS = 25, 100, 200, 300


@dataclass
class Page:
    process: subprocess.Popen
    client: httpx.Client

    def call(self, name: str, **body: object) -> dict:
        return self.client.post(f"/api/{name}", json={"tab": "benchmark", **body}).raise_for_status().json()

    def answer(self, gold: dict[str, Doc]) -> Doc:
        """Give the next text the corpus's own spans."""
        task = self.call("next")["result"]
        spans = [span.key for span in gold[task["text"]].spans]
        self.call("answer", **task | {"status": "accepted", "spans": spans})
        return gold[task["text"]]

    def wait_until(self, condition) -> dict:
        while not condition(progress := self.call("hold")["progress"]):
            assert not progress["training_error"], progress["training_error"]
            time.sleep(0.1)
        return progress

    def family(self) -> list[psutil.Process]:
        return [parent := psutil.Process(self.process.pid), *parent.children(recursive=True)]


@contextmanager
def page_of(pool: Path, labels: Sequence[str]) -> Iterator[Page]:
    output = pool.with_name("labelled.jsonl")
    command = "-m", "spanloom", "label", pool, "-o", output, "--labels", ",".join(labels), "--port", "0"
    with subprocess.Popen([sys.executable, *command], stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(found[0] for line in process.stderr if (found := re.search(r"http://\S+", line)))
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                yield Page(process, client)
        finally:
            process.kill()


@contextmanager
def cluener_pool(folders: Folders) -> Iterator[tuple[Path, dict[str, Doc], list[str]]]:
    gold = {doc.text: doc for doc in load(folders.corpora, "cluener")[0]}
    with TemporaryDirectory() as folder:
        spanloom.write([Doc(text, covers=()) for text in gold], pool := Path(folder, "pool.jsonl"))
        yield pool, gold, sorted({span.label for doc in gold.values() for span in doc.spans})


# From the key press to the frame that has the next text.
_TIMED_ACCEPT = """() => new Promise((resolve) => {
  const started = performance.now(), text = document.getElementById("text");
  const painted = () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - started)));
  new MutationObserver((_, observer) => (observer.disconnect(), painted())).observe(text, {childList: true});
  document.body.dispatchEvent(new KeyboardEvent("keydown", {code: "Enter", bubbles: true}));
})"""


def label_latency(folders: Folders, texts: int = 200, presses: int = 300) -> Iterator[str]:
    from playwright.sync_api import sync_playwright

    with cluener_pool(folders) as (pool, gold, labels), page_of(pool, labels) as page:
        for _ in range(texts):
            page.answer(gold)
        page.wait_until(lambda progress: progress["trained_on"])
        with sync_playwright() as driver:
            tab = driver.chromium.launch(executable_path=which("chromium")).new_page()
            tab.goto(str(page.client.base_url))
            tab.wait_for_selector("#accept:enabled")
            times, training = [], 0
            for _ in range(presses):
                times.append(tab.evaluate(_TIMED_ACCEPT))
                training += page.call("hold")["progress"]["training"]
                time.sleep(0.2)
    median, p95, most = np.percentile(times, [50, 95, 100])
    yield (
        f"from Enter to the next text in Chromium: median {median:.0f} ms, p95 {p95:.0f} ms, at most "
        f"{most:.0f} ms; training ran during {training} of {presses}"
    )


def label_million(folders: Folders, lines: int = 1_000_000) -> Iterator[str]:
    with cluener_pool(folders) as (pool, gold, labels):
        texts = list(gold)
        for suffix, line in (".txt", "{1}{0}\n"), (".jsonl", '{{"id": {0}, "text": {2}}}\n'):
            (large := pool.parent / suffix[1:] / f"pool{suffix}").parent.mkdir()
            with large.open("w", encoding="utf-8") as file:
                for n in range(lines):
                    text = texts[n % len(texts)]
                    file.write(line.format(n, text, json.dumps(f"{text}{n}", ensure_ascii=False)))
            started = time.perf_counter()
            with page_of(large, labels) as page:
                page.call("next")
                first = time.perf_counter() - started
                left = page.wait_until(lambda progress: not progress["reading"])["left"]
                read = time.perf_counter() - started
                for _ in range(12):
                    task = page.call("next")["result"]
                    spans = [span.key for span in gold[_original(task["text"], gold)].spans]
                    page.call("answer", **task | {"status": "accepted", "spans": spans})
                page.wait_until(lambda progress: progress["trained_on"])
                server, learner = (_peak_megabytes(process) for process in page.family()[:2])
            yield (
                f"{left:,} lines of {suffix}: the first text in {first:.1f} s, all read in {read:.1f} s; "
                f"peak memory {server:,} MB, and {learner:,} MB for training"
            )


def _original(numbered: str, gold: dict[str, Doc]) -> str:
    return next(numbered[:-digits] for digits in count(1) if numbered[:-digits] in gold)


def _peak_megabytes(process: psutil.Process) -> int:
    return int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) // 1000


def label_delay(folders: Folders, texts: int = 200, trials: int = 3) -> Iterator[str]:
    """The worst moment for an answer is just after a round has started, since it then waits for two."""
    with cluener_pool(folders) as (pool, gold, labels), page_of(pool, labels) as page:

        def teach() -> int:
            """Answer up to a text that is not held out, and return how many such texts there are."""
            while True:
                page.answer(gold)
                docs = [json.loads(line) for line in pool.with_name("labelled.jsonl").open(encoding="utf-8")]
                if "spanloom" not in docs[-1]:
                    return sum("spanloom" not in doc for doc in docs)

        def wait_for_model(size: int) -> None:
            page.wait_until(lambda progress: progress["trained_on"] == size and not progress["training"])

        for _ in range(texts):
            page.answer(gold)
        wait_for_model(teach())
        for moment in "with no round running", "just after a round has started":
            delays = []
            for _ in range(trials):
                if "started" in moment:
                    teach()
                    page.wait_until(lambda progress: progress["training"])
                size, started = teach(), time.perf_counter()
                wait_for_model(size)
                delays.append(f"{time.perf_counter() - started:.0f}")
            yield f"at {texts} texts, an answer {moment} reaches the suggestions in {', '.join(delays)} s"


def label_kills(folders: Folders, kills: int = 100) -> Iterator[str]:
    confirmed: dict[str, Doc] = {}
    lost, orphans, chance = set(), 0, random.Random(0)
    with cluener_pool(folders) as (pool, gold, labels):
        for _ in range(kills):
            with page_of(pool, labels) as page:
                page.call("hold")
                family: list[psutil.Process] = []

                def kill(page: Page = page, family: list[psutil.Process] = family) -> None:
                    family += page.family()
                    page.process.kill()

                threading.Timer(chance.uniform(0, 0.6), kill).start()
                with suppress(httpx.TransportError):
                    while True:
                        doc = page.answer(gold)
                        confirmed[doc.text] = doc
            orphans += sum(map(_is_running, psutil.wait_procs(family[1:], 10)[1]))
            output = pool.with_name("labelled.jsonl")
            stored = {doc.text: doc.spans for doc in spanloom.read(output)} if confirmed else {}
            lost |= {text for text, doc in confirmed.items() if stored.get(text) != doc.spans}
    yield f"{kills} kills: {len(lost)} of {len(confirmed):,} confirmed answers lost, {orphans} processes left"


def _is_running(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def edits(suggested: set[SpanKey], gold: set[SpanKey]) -> int:
    """Adding a span, removing one, changing a label and moving an edge each count as one."""
    wrong, total = sorted(suggested - gold), 0
    for missing in sorted(gold - suggested):
        near = (s for s in wrong if sum(a != b for a, b in zip(s, missing, strict=True)) == 1)
        if corrected := next(near, None):
            wrong.remove(corrected)
        total += 1
    return total + len(wrong)


def labeller(folders: Folders, corpus: str, seed: int, rounds: Sequence[int], active: bool) -> Figures:
    """The corpus's own labels stand for a person's. F1 is on its test set, which the page never sees."""
    docs, _, test = load(folders.corpora, corpus)
    gold = {doc.text: {span.key for span in doc.spans} for doc in docs}
    (pool := Pool(seed=seed)).read(Doc(text, covers=()) for text in gold)
    figures, needed, from_nothing = {}, [], []
    with TemporaryDirectory() as folder, workspace_of(Path(folder, "labelled.jsonl")) as workspace:
        project = Project(
            pool, workspace, sorted({key[2] for keys in gold.values() for key in keys}), seed=seed
        )
        for done in range(rounds[-1] + 1):
            if done in (0, *rounds):
                job = project.job()
                job.candidates[:] = job.candidates if active else []
                project.adopt(job.candidates, learn(job))
            if done in rounds:
                tagged = project.models.trained.tag_many(test)
                figures[f"F1 at {done}"] = 100 * spanloom.evaluate(test, tagged).f1
            if done < rounds[-1]:
                task = project.next("simulated")
                spans = gold[task["text"]]
                needed.append(edits(set(map(key_of, task["spans"])), spans))
                from_nothing.append(len(spans))
                project.answer(
                    task["text"], task["revision"], "accepted", list(spans), None, task["held_out"]
                )
    last = slice(-rounds[-1] // 3, None)
    shown = project.learned.curve[-1]
    return figures | {
        "F1 on the page": 100 * shown.f1,
        "its low": 100 * shown.low,
        "its high": 100 * shown.high,
        "spans": sum(from_nothing),
        "share of the edits in the last third": sum(needed[last]) / sum(from_nothing[last]),
    }


def label_simulated(folders: Folders, texts: int = 300) -> Iterator[str]:
    rows = [
        Row(corpus, name, partial(labeller, rounds=[n for n in rounds if n <= texts], active=active), seeds=1)
        for corpus in CORPORA
        for name, rounds, active in (
            ("the page's order", ROUNDS, True),
            ("random order", RANDOM_ROUNDS, False),
        )
    ]
    yield from table(folders, rows)
    yield f"the curves are in {plot(rows, folders)}"


def plot(rows: Sequence[Row], folders: Folders) -> Path:
    from matplotlib.figure import Figure

    figure = Figure((8, 3), layout="constrained")
    for corpus, axes in zip(CORPORA, figure.subplots(1, 2), strict=True):
        for row in (row for row in rows if row.corpus == corpus):
            figures = cached_run(folders, row, 0)
            curve = {int(name.split()[-1]): f1 for name, f1 in figures.items() if name.startswith("F1 at")}
            axes.plot(list(curve), list(curve.values()), "o-", label=row.name)
        axes.set(title=corpus, xlabel="texts labelled", ylabel="F1")
        axes.grid(alpha=0.3)
        axes.legend(frameon=False)
    figure.savefig(path := folders.work / "labelling-curves.png", dpi=110)
    return path
