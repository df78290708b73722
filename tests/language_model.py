"""A stand-in for a language model: a server on loopback that speaks the OpenAI chat protocol."""

import json
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict[str, str]  # by lower-case name
    body: dict

    @property
    def text(self) -> str:
        return self.body["messages"][-1]["content"]


@dataclass(frozen=True)
class Response:
    body: object
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class StandIn:
    answer: Callable[[Request], Response | str]  # a string is the content of an ordinary reply
    url: str = ""  # without /v1
    requests: list[Request] = field(default_factory=list)


def listing(mentions: Iterable[tuple[str, str]]) -> str:
    """The content that lists these labels and texts."""
    entities = [{"label": label, "text": text} for label, text in mentions]
    return json.dumps({"entities": entities}, ensure_ascii=False)


def completion(content: str | None, finish_reason: str = "stop", refusal: str | None = None) -> Response:
    message = {"role": "assistant", "content": content, "refusal": refusal}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    return Response({"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}})


def error(status: int, message: str = "no", **headers: str) -> Response:
    """By default the client is asked to retry at once."""
    return Response({"error": {"message": message}}, status, headers or {"retry-after-ms": "1"})


@contextmanager
def serving(answer: Callable[[Request], Response | str]) -> Iterator[StandIn]:
    stand_in = StandIn(answer)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            if not (sent := self.rfile.read(int(self.headers["Content-Length"]))):
                return  # the client was stopped
            request = Request(
                self.path, {name.lower(): value for name, value in self.headers.items()}, json.loads(sent)
            )
            stand_in.requests.append(request)
            response = completion(given) if isinstance(given := stand_in.answer(request), str) else given
            data = json.dumps(response.body).encode()
            self.send_response(response.status)
            headers = {"Content-Type": "application/json", "Content-Length": str(len(data))}
            for name, value in (headers | response.headers).items():
                self.send_header(name, value)
            with suppress(ConnectionError):  # the client was stopped
                self.end_headers()
                self.wfile.write(data)

        def log_message(self, *_: object) -> None:
            """Keep quiet."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        stand_in.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield stand_in
        finally:
            server.shutdown()
