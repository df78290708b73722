"""Starting the labelling page."""

import ipaddress
import socket
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from itertools import takewhile
from pathlib import Path
from time import monotonic

from spanloom.corpus.annotate.llm.labels import Labels, read_labels
from spanloom.errors import SpanloomError, count, require_extra, some, warn
from spanloom.files import PathLike
from spanloom.formats.inputs import as_docs
from spanloom.guard import command
from spanloom.labelling.pool import Pool
from spanloom.loading.resolver import as_tagger
from spanloom.review.select.select import EXCERPT, MAX_EXCERPT
from spanloom.server.run import listen, low_latency
from spanloom.server.settings import KEY_VARIABLE, Settings, api_key_from_environment
from spanloom.tagging.tagger import Tagger
from spanloom.text.doc import Doc

_READING_SECONDS = 2  # the rest of a large pool is read while the person labels


@command()
def label(
    pool: Iterable[str | Doc],
    output: PathLike,
    labels: Labels = (),
    *,
    model: PathLike | Tagger | None = None,
    preset: PathLike | None = None,
    excerpt: int = EXCERPT,
    seed: int = 0,
    host: str = "127.0.0.1",
    port: int = 8001,
) -> None:
    """Serve a page for labelling texts, until the process is told to stop. Needs the `serve` extra.

    A model learns from the answers as they come, suggests spans and orders the pool.

    Args:
        pool: Strings or `Doc`s. Any spans that they have are shown for review.
        output: A JSON Lines file for the accepted texts. If it exists, labelling goes on from it.
        labels: The labels to mark, as for `annotate`. Any descriptions start the page's boundary rules.
            By default those of the output, or else of the pool or the model.
        model: A model that suggests spans from the first text on.
        preset: What to train, as for `train`.
        excerpt: Longer texts with no spans are cut into pieces of up to this many characters.
        seed: For the random order, and for training.
        host: The address to listen on. Any but loopback needs the environment variable SPANLOOM_API_KEY.
        port: The port to listen on. 0 takes any that is free.

    Example:
        >>> spanloom.label(spanloom.stream("texts.txt"), "labelled.jsonl", ["PER", "LOC"])
    """
    require_extra("serve", "the labelling page", "starlette", "uvicorn", "filelock")
    import uvicorn

    from spanloom.labelling.app import make_app
    from spanloom.labelling.learner import learning_in_background
    from spanloom.labelling.project import NO_LABELS, Project
    from spanloom.labelling.workspace import check_answers_file, workspace_of

    key = Settings(api_key=api_key_from_environment()).api_key
    described = read_labels(labels) if labels else {}
    _check(preset, excerpt, seed)
    check_answers_file(output)
    with listen(host, port) as listener, ExitStack() as stack:
        address, port = listener.getsockname()[:2]
        url = _url(address, port, key)
        tagger = None if model is None else as_tagger(model)
        docs, texts = as_docs(pool), Pool(excerpt, seed)
        # Without --labels, the whole pool may be needed to know them.
        deadline = monotonic() + _READING_SECONDS if labels else float("inf")
        texts.read(_until(deadline, docs))
        if not texts:
            raise SpanloomError("the pool holds no text.")
        if not (labels or texts.labels or tagger or Path(output).exists()):
            raise SpanloomError(NO_LABELS)
        workspace = stack.enter_context(workspace_of(output))
        project = Project(texts, workspace, list(described), tagger, str(preset) if preset else None, seed)
        if not workspace.state.guidelines:
            rules = (f"{name}: {about}" for name, about in described.items() if about)
            workspace.update(guidelines="\n".join(rules))
        _warn_of_unused_labels(project.labels, texts, tagger)
        # No access log, as in the service.
        config = uvicorn.Config(make_app(project, key), log_level="warning", ws="none", lifespan="off")
        with low_latency(), _reading_the_rest(texts, docs), learning_in_background(project):
            print(f"Label at {url} and stop with Ctrl-C. Answers are saved in {output}.", file=sys.stderr)
            with suppress(KeyboardInterrupt):
                uvicorn.Server(config).run([listener])
        print(f"{output} has {count(len(project.answers.records), 'text')}.", file=sys.stderr)


def _check(preset: PathLike | None, excerpt: int, seed: int) -> None:
    if not 20 <= excerpt <= MAX_EXCERPT:
        raise SpanloomError(f"--excerpt must be from 20 to {MAX_EXCERPT:,} characters, not {excerpt:,}.")
    if seed < 0:
        raise SpanloomError(f"the seed must be 0 or more, not {seed}.")
    if preset is not None:
        from spanloom.training.settings import load_config

        load_config(preset)


def _url(address: str, port: int, key: str | None) -> str:
    if not key and not ipaddress.ip_address(address).is_loopback:
        raise SpanloomError(
            f"anyone who can reach {address} could read the texts and change the answers. "
            f"Set {KEY_VARIABLE}, or leave out --host."
        )
    name = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else address
    return f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"


def _until(deadline: float, docs: Iterator[Doc]) -> Iterator[Doc]:
    for doc in docs:
        yield doc
        if monotonic() > deadline:
            return


@contextmanager
def _reading_the_rest(pool: Pool, docs: Iterator[Doc]) -> Iterator[None]:
    stop = threading.Event()

    def read() -> None:
        try:
            pool.read(takewhile(lambda _: not stop.is_set(), docs))
        except (SpanloomError, OSError) as error:
            pool.error = str(error)
            warn(f"only {count(len(pool), 'text')} of the pool could be read: {error}")
        finally:
            pool.reading = False
        if pool.copies:
            warn(f"passed over {count(pool.copies, 'repeated text')} in the pool.")

    pool.reading = True
    threading.Thread(target=copy_context().run, args=[read], daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def _warn_of_unused_labels(labels: Sequence[str], pool: Pool, model: Tagger | None) -> None:
    if hidden := [label for label in pool.labels if label not in labels]:
        warn(f"the pool's spans of {some(hidden)} are not shown. To review them, add them to --labels.")
    if model and set(labels).isdisjoint(model.labels):
        warn(f"the model can suggest none of these labels. Its own are: {some(model.labels, 30)}.")
