"""Starting the service."""

import gc
import ipaddress
import socket
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from spanloom.errors import SpanloomError, require_extra, warn
from spanloom.files import PathLike
from spanloom.formats.resources.word_lists import WordLists
from spanloom.loading.resolver import load
from spanloom.rules.values.normalize import check_kinds
from spanloom.server.models import ModelRegistry, Models
from spanloom.server.settings import KEY_VARIABLE, MAX_BYTES, MAX_TEXTS, Settings, api_key_from_environment
from spanloom.tagging.tagger import Tagger

_IDLE_SECONDS = 75  # longer than a proxy's usual 60, so that it never reuses a connection that is closing
_SWITCH_SECONDS = 0.0002


def serve(
    models: Models,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    min_score: float = 0.0,
    normalize: Mapping[str, str] | None = None,
    dictionary: WordLists | None = None,
    rules: PathLike | None = None,
    block: WordLists | None = None,
    encoding: str | None = None,
    threads: int | None = None,
    device: str = "cpu",
    max_bytes: int = MAX_BYTES,
    max_texts: int = MAX_TEXTS,
    max_queue: int | None = None,
    sample: PathLike | None = None,
    sample_rate: float = 0.01,
    sample_mb: float = 100,
) -> None:
    """Serve models over HTTP until the process is told to stop. Needs the `serve` extra.

    If the environment variable SPANLOOM_API_KEY is set, requests must send that key.

    Args:
        models: A model folder or a `Tagger`, a list of folders, or a mapping from names to either.
            The first is the default.
        host: The address to listen on. "0.0.0.0" lets other machines connect.
        port: The port to listen on. 0 takes any that is free.
        min_score: Leave out spans with a lower probability, unless a request gives its own threshold.
        normalize: The kind of value to add for each label, unless a request gives its own.
        dictionary, rules, block, encoding: As for `Tagger.with_rules`. They apply to every model.
        threads, device: As for `load`.
        max_bytes: The largest request body.
        max_texts: The most texts in one request.
        max_queue: How many characters may wait for a model before requests get status 429.
            The default is 500,000, or 10,000 for a transformer.
        sample: A JSON Lines file that gets a random sample of the texts, for `drift` and `select`.
        sample_rate: The share of texts to sample.
        sample_mb: The most megabytes to keep. The oldest texts are dropped first.

    Example:
        >>> spanloom.serve({"claims": "models/claims"}, port=8080, min_score=0.5)
    """
    require_extra(
        "serve", "the service", "fastapi", "fastapi_offline", "uvicorn", "httptools", "prometheus_client"
    )
    import uvicorn

    from spanloom.server.app import make_app
    from spanloom.server.connections import Connection
    from spanloom.server.monitoring import Sampler, log
    from spanloom.server.service import Service

    def open_model(model: PathLike | Tagger) -> Tagger:
        tagger = model if isinstance(model, Tagger) else load(model, threads, device=device)
        return tagger.with_rules(rules, dictionary, block, encoding=encoding)

    settings = Settings(
        min_score, max_bytes, max_texts, max_queue, api_key_from_environment(), normalize or {}
    )
    sampler = None if sample is None else Sampler(sample, sample_rate, sample_mb)
    service = Service(ModelRegistry(models, open_model), settings, sampler)
    labels = sorted({label for model in service.registry.served.values() for label in model.tagger.labels})
    check_kinds(settings.normalize, labels)
    app = make_app(service)
    # No access log: a URL may hold a user's text.
    server = uvicorn.Server(
        uvicorn.Config(app, http=Connection, access_log=False, ws="none", timeout_keep_alive=_IDLE_SECONDS)
    )
    with listen(host, port) as listener, low_latency():
        address, port = listener.getsockname()[:2]
        if not settings.api_key and not ipaddress.ip_address(address).is_loopback:
            warn(f"anyone who can reach {address} may use the service. Set {KEY_VARIABLE}.")
        shown = f"[{address}]" if ":" in address else address
        log.info("serving %s at http://%s:%d", ", ".join(service.registry.served), shown, port)
        server.run([listener])


@contextmanager
def low_latency() -> Iterator[None]:
    """Tune the interpreter so that a busy thread does not delay small requests.

    A small request releases the GIL hundreds of times, and by default waits 5 ms each time to get it back.
    A full garbage collection stops every thread, so the libraries' and models' objects are left out of it.
    """
    interval = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
        sys.setswitchinterval(interval)


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise SpanloomError(
            f"cannot listen on {host}, port {port}: {error}. Choose another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
