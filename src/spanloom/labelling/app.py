"""The page's files, and its API. Each call is a POST of JSON, and each reply also has the progress."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, InstanceOf, StrictInt
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from spanloom.errors import SpanloomError
from spanloom.labelling.access import API, MAX_BYTES, Access
from spanloom.labelling.files import MEDIA_TYPES, page_files
from spanloom.labelling.project import Among, Conflict, Project, Status
from spanloom.labelling.turns import HOLD_SECONDS
from spanloom.server.bodies import BodyReader
from spanloom.server.responses import JsonResponse

_RELOAD_SECONDS = 10  # a page that closes keeps its text this long, in case it is only reloading

Text = InstanceOf[str]  # `str` would refuse a lone surrogate


class Tab(BaseModel):
    tab: Annotated[str, Field(max_length=64)]


class Showing(Tab):
    text: Text = ""
    held_out: bool = False
    closing: bool = False


class Answer(Tab):
    text: Text
    revision: str
    status: Status
    spans: list[tuple[StrictInt, StrictInt, str]] = []
    labels: list[str] | None = None
    held_out: bool = False
    advance: bool = False  # whether to give the tab its next text, which saves a call


class Search(BaseModel):
    query: Annotated[str, Field(max_length=200)]
    among: Among = "all"


class Label(BaseModel):
    label: str
    remove: bool = False


class Guidelines(BaseModel):
    before: str
    after: Annotated[str, Field(max_length=20_000)]


Body = TypeVar("Body", bound=BaseModel)


def make_app(project: Project, key: str | None = None) -> ASGIApp:
    bodies = BodyReader(MAX_BYTES)

    def call(name: str, shape: type[Body], act: Callable[[Body], Any]) -> Route:
        def respond(body: Body) -> Response:
            try:
                return JsonResponse({"result": act(body), "progress": project.progress()})
            except Conflict as error:
                return JsonResponse({"conflict": str(error)}, 409)
            except SpanloomError as error:
                return JsonResponse({"detail": str(error)}, 422)
            except OSError as error:
                return JsonResponse({"detail": f"cannot write: {error}."}, 507)

        async def endpoint(request: Request) -> Response:
            return await run_in_threadpool(respond, await bodies.read(request, shape.model_validate))

        return Route(API + name, endpoint, methods=["POST"])

    def hold(body: Showing) -> bool:
        seconds = _RELOAD_SECONDS if body.closing else HOLD_SECONDS
        return not body.text or project.hold(body.tab, body.text, body.held_out, seconds)

    def answer(body: Answer) -> dict[str, Any]:
        stored = project.answer(body.text, body.revision, body.status, body.spans, body.labels, body.held_out)
        return {"revision": stored, "next": project.next(body.tab) if body.advance else None}

    routes = [
        call("next", Tab, lambda body: project.next(body.tab)),
        call("open", Showing, lambda body: project.open(body.tab, body.text, body.held_out)),
        call("hold", Showing, hold),
        call("answer", Answer, answer),
        call("search", Search, lambda body: project.search(body.query, body.among)),
        call("label", Label, lambda body: project.change_label(body.label.strip(), body.remove)),
        call("guidelines", Guidelines, lambda body: project.set_guidelines(body.before, body.after)),
        call("save", Tab, lambda _: str(project.save_model())),
        *(_file(name, content) for name, content in page_files().items()),
    ]
    return Access(Starlette(routes=routes, exception_handlers={HTTPException: _refusal}), key)


def _file(name: str, content: str) -> Route:
    async def endpoint(_: Request) -> Response:
        return Response(content, media_type=MEDIA_TYPES[Path(name).suffix])

    return Route("/" if name == "index.html" else f"/{name}", endpoint)


def _refusal(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return JsonResponse({"detail": error.detail}, error.status_code)
