"""The routes. Their docstrings appear in the OpenAPI document."""

import asyncio
import signal
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import date
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from spanloom.errors import SpanloomError, check_known
from spanloom.formats.json import native
from spanloom.rules.values.normalize import normalize
from spanloom.rules.values.reference import day_in
from spanloom.server import label_studio, schemas
from spanloom.server.bodies import BodyReader, openapi_body
from spanloom.server.middleware import DOCS_FILES, PUBLIC_PATHS, RequestMiddleware
from spanloom.server.responses import JsonResponse, record_chunks, results_chunks
from spanloom.server.schemas import ManyTexts, OneText, error_responses
from spanloom.server.service import Service
from spanloom.server.settings import Settings
from spanloom.tagging.results import predicted_doc
from spanloom.text.doc import Doc
from spanloom.version import __version__
from spanloom.views.pages import load_template

_PLAYGROUND = Path(__file__).parent / "templates" / "playground.html"
_LABEL_KEYS = "spans", "covers", "candidates"  # a record's own labels are not echoed


def make_app(service: Service) -> FastAPI:
    settings = service.settings
    app = FastAPIOffline(
        title="spanloom",
        version=__version__,
        default_response_class=JsonResponse,
        exception_handlers={HTTPException: _error_response},
        lifespan=lambda _: _lifespan(service),
        redoc_url=None,
        static_url=DOCS_FILES,
        swagger_ui_parameters={"validatorUrl": None},
    )
    bodies = BodyReader(settings.max_bytes)

    @app.post(
        "/v1/tag",
        response_model=schemas.Tagged | schemas.ManyTagged,
        responses=error_responses(400, 401, 404, 413, 422, 429),
        openapi_extra=openapi_body(schemas.TAG_REQUEST),
    )
    async def tag(request: Request) -> JsonResponse:
        """Find the entities in one `text`, or in many `texts`."""
        body = await bodies.read(request, partial(_parse_tag_request, settings.max_texts))
        model = service.model(body.model)
        given = [body.text] if isinstance(body, OneText) else body.texts
        texts = [each if isinstance(each, str) else each.text for each in given]
        min_score = settings.min_score if body.min_score is None else body.min_score
        encode = partial(_encode_results, body, min_score, _kinds(body, settings, model.tagger.labels))
        content = await service.respond(request, model, texts, encode)
        return JsonResponse(content, headers={"X-Model-Version": quote(model.version)})

    @app.get("/v1/models", responses=error_responses(401))
    async def models() -> list[schemas.Model]:
        """The first is the default. A version changes with the model's files, word lists and rules."""
        return [
            schemas.Model(
                name=m.name, version=m.version, labels=list(m.tagger.labels), min_score=settings.min_score
            )
            for m in service.registry.served.values()
        ]

    @app.post("/v1/reload", responses=error_responses(401, 409, 413))
    async def reload() -> list[schemas.Model]:
        """Read the models, word lists and rules again from where they were given."""
        if cause := await service.reload():
            raise HTTPException(409, f"the old models stay in service: {cause}")
        return await models()

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Whether the process answers."""
        return {"status": "UP"}

    @app.get("/ready", responses=error_responses(503))
    async def ready() -> dict[str, str]:
        """Whether it can take more small requests."""
        if any(batcher.full for batcher in service.batchers.values()):
            raise HTTPException(503, "a queue is full.", {"Retry-After": "1"})
        return {"status": "ready"}

    @app.get("/metrics", include_in_schema=False)
    async def metrics() -> Response:
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    page = load_template(_PLAYGROUND).render()

    @app.get("/", include_in_schema=False)
    async def home() -> HTMLResponse:
        return HTMLResponse(page)

    label_studio.add_routes(app, service, bodies)
    routes = {getattr(route, "path", "") for route in app.routes}
    app.add_middleware(RequestMiddleware, settings=settings, metrics=service.metrics, routes=routes)
    _complete_openapi(app.openapi(), needs_key=bool(settings.api_key))
    return app


def _complete_openapi(spec: dict[str, Any], needs_key: bool) -> None:
    """Add the schemas that `openapi_body` left in the routes, and the API key's field on the docs page."""
    if needs_key:
        spec["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in spec["paths"].items():
        for operation in operations.values():
            spec["components"]["schemas"] |= operation.pop("$defs", {})
            if needs_key and path not in PUBLIC_PATHS:
                operation["security"] = [{"key": []}]


@asynccontextmanager
async def _lifespan(service: Service) -> AsyncIterator[None]:
    """Reload on SIGHUP while the service runs, and stop its threads afterwards."""
    reloads: set[asyncio.Task[Any]] = set()  # the loop keeps only a weak reference to a task

    def reload() -> None:
        reloads.add(task := asyncio.create_task(service.reload()))
        task.add_done_callback(reloads.discard)

    with suppress(AttributeError, RuntimeError, ValueError):  # on Windows, or off the main thread
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, reload)
    yield
    service.close()


def _parse_tag_request(max_texts: int, value: Any) -> OneText | ManyTexts:
    """Count the texts first, so that too many are refused without the cost of validating them."""
    match value:
        case {"texts": list(texts)} if len(texts) > max_texts:
            raise HTTPException(413, f"{len(texts):,} texts are over the limit of {max_texts:,}. Send fewer.")
    return schemas.TAG_REQUEST.validate_python(value)


def _kinds(body: OneText | ManyTexts, settings: Settings, labels: Sequence[str]) -> Mapping[str, str]:
    try:
        check_known("label", body.normalize or (), labels)
    except SpanloomError as error:
        raise HTTPException(404, f"normalize: {error}") from None
    return settings.normalize if body.normalize is None else body.normalize


def _encode_results(
    body: OneText | ManyTexts, min_score: float, kinds: Mapping[str, str], tagged: Sequence[Doc]
) -> Iterator[bytes]:
    docs = (_above(min_score, doc) for doc in tagged)
    if isinstance(body, OneText):
        extras = [{} if body.id is None else {"id": body.id}]
    else:
        extras = list(map(_extra_keys, body.texts))
    if kinds:
        days = _references(body.reference, extras)
        docs = (next(normalize([doc], kinds, day)) for doc, day in zip(docs, days, strict=True))
    records = (extra | native.to_record(doc, body.offsets) for extra, doc in zip(extras, docs, strict=True))
    if isinstance(body, OneText):
        return record_chunks(next(records), "spans")
    return results_chunks(records, "spans")


def _references(reference: str | None, records: Sequence[Mapping[str, Any]]) -> Iterator[date | None]:
    """Unlike `with_references`, it gives no warning, which would put a user's values in the log."""
    if (day := day_in(reference)) or reference is None:
        return repeat(day, len(records))
    if records and not any(reference in record for record in records):
        raise SpanloomError("reference: it is neither a day, such as 2024-03-10, nor a key of the records.")
    return (day_in(record.get(reference)) for record in records)


def _extra_keys(given: str | schemas.Record) -> dict[str, Any]:
    extra = {} if isinstance(given, str) else given.model_extra or {}
    return {key: value for key, value in extra.items() if key not in _LABEL_KEYS}


def _above(min_score: float, doc: Doc) -> Doc:
    if not min_score:
        return doc
    return predicted_doc(doc.text, (span for span in doc.spans if (span.score or 0) >= min_score), doc)


async def _error_response(_: Request, error: HTTPException) -> JsonResponse:
    return JsonResponse({"detail": error.detail}, error.status_code, error.headers)
