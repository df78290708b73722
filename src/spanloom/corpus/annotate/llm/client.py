"""Asking one server, through the official client, with nothing taken from the environment but our key."""

import json
import logging
import re
import ssl
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import openai

from spanloom.corpus.annotate.llm.address import KEY_VARIABLE, Address
from spanloom.corpus.annotate.llm.prompt import Prompt, encodable
from spanloom.errors import SpanloomError

RETRIES = 4  # by the client, which backs off, and obeys a Retry-After of up to two minutes
FINISHED, REFUSED, CUT, REJECTED, FAILED = "finished", "refused", "cut short", "rejected", "failed"
# Each server has its own words for these.
_CUT = re.compile("(?i)length|max_tokens|abort|error|insufficient")
_REFUSED = re.compile("(?i)filter|sensitive|safety|refusal|recitation")
_ABOUT_FORMAT = re.compile("schema|response_format|grammar")  # some servers reject these with a 500
_LOGGERS = ("httpx", "httpx2")  # which log whole URLs
_RESUME = "The replies so far are cached, so the same command resumes."


@dataclass(frozen=True)
class Reply:
    content: str  # for a request that was rejected or failed, the cause
    ending: str
    prompt_tokens: int = 0
    reply_tokens: int = 0
    cached: bool = False

    @property
    def is_error(self) -> bool:
        return self.ending in (REJECTED, FAILED)


class _OpenAI(openai.OpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """The inherited ones draw on OPENAI_ORG_ID, OPENAI_PROJECT_ID and OPENAI_CUSTOM_HEADERS."""
        return {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": self.user_agent,
        }


class Client:
    """The first reply settles which path the server has, and which kind of JSON it can be held to."""

    def __init__(self, address: Address, model: str, prompt: Prompt, options: Mapping[str, Any]) -> None:
        self.address, self.model, self.prompt, self.options = address, model, prompt, options
        schema = {"name": "entities", "strict": True, "schema": prompt.schema()}
        self._formats = [{"type": "json_schema", "json_schema": schema}, {"type": "json_object"}, None]
        self._paths = address.paths
        self._settled, self._settling = False, threading.Lock()
        self._fatal: str | None = None
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if address.origin.startswith("https"):
            tls.load_default_certs()  # the system's or SSL_CERT_FILE's, which may have a company's own
        http = openai.DefaultHttpxClient(trust_env=False, follow_redirects=False, verify=tls)  # so no proxy
        # Given a key and a URL, the client looks for neither. Each request overrides this key.
        self._openai = _OpenAI(
            api_key="unused", base_url=address.origin, max_retries=RETRIES, http_client=http
        )
        for name in _LOGGERS:
            logging.getLogger(name).addFilter(self._is_loggable)

    def close(self) -> None:
        self._fatal = "stopped."
        self._openai.close()
        for name in _LOGGERS:
            logging.getLogger(name).removeFilter(self._is_loggable)

    def body(self, text: str) -> dict[str, Any]:
        return {"temperature": 0, **self.options, "model": self.model, "messages": self.prompt.messages(text)}

    def ask(self, text: str) -> Reply:
        """What spoils one text is a `Reply`. What would spoil all of them is raised."""
        with self._settling:
            if not self._settled:
                return self._settle(text)
        return self._send(text, self._formats[0])

    def _settle(self, text: str) -> Reply:
        for format in self._formats:
            if not (reply := self._send(text, format)).is_error:
                self._formats, self._settled = [format], True
            if reply.ending != REJECTED:
                break
        return reply

    def _send(self, text: str, format: object) -> Reply:
        body = {"response_format": format} | self.body(text)
        while not self._fatal:
            try:
                return self._reply(self._post({k: v for k, v in body.items() if v is not None}), body)
            except openai.APIStatusError as error:
                if error.status_code in (404, 405) and self._paths[1:] and not self._settled:
                    self._paths = self._paths[1:]
                elif reply := self._after_status(error):
                    return reply
            except openai.APIConnectionError as error:
                cause = self._brief(str(error.__cause__ or error))
                if not type(error.__cause__).__name__.startswith("Connect"):  # the server was there
                    return Reply(cause, FAILED)
                self._fatal = f"cannot be reached: {cause}. Check --llm, and that the server is running."
        # Raised out here, so that no traceback has the client's error, which holds the request.
        raise SpanloomError(f"{self.address.origin} {self._fatal}" + f" {_RESUME}" * self._settled)

    def _post(self, body: Mapping[str, object]) -> str:
        headers: dict[str, str | openai.Omit] = {"Authorization": self.address.authorization or openai.Omit()}
        return self._openai.post(
            self._paths[0], cast_to=str, body=body, options={"headers": headers, "params": self.address.query}
        )

    def _after_status(self, error: openai.APIStatusError) -> Reply | None:
        status, said = error.status_code, self._brief(error.response.text)
        if status < 400:
            self._fatal = "redirects elsewhere, and text goes only where you say. Give --llm the final URL."
        elif status in (401, 403):  # its words are left out, since they may quote part of the key
            given = "refuses the key" if self.address.authorization or self.address.query else "wants a key"
            self._fatal = f"{given} (HTTP {status}). Set {KEY_VARIABLE} to a valid one."
        elif status in (404, 405):
            self._fatal = f"has no such path or model (HTTP {status}: {said}). Check --llm and --llm-model."
        elif status in (402, 429):
            self._fatal = f"is over its limit (HTTP {status}: {said}). Wait, or lower --llm-concurrency."
        else:
            rejected = status < 500 or (not self._settled and _ABOUT_FORMAT.search(said))
            return Reply(f"HTTP {status}: {said}", REJECTED if rejected else FAILED)
        return None

    def _reply(self, response: str, body: Mapping[str, object]) -> Reply:
        try:
            completion = json.loads(response)
            choice = completion["choices"][0]
            content, refusal = choice["message"].get("content") or "", choice["message"].get("refusal")
            if isinstance(content, list):
                content = "".join(part.get("text") or "" for part in content)
            reason = str(choice.get("finish_reason"))
            ending = (
                REFUSED if refusal or _REFUSED.search(reason) else CUT if _CUT.search(reason) else FINISHED
            )
            content = self.address.redacted(encodable(content), sent=str(body))
        except (ValueError, LookupError, TypeError, AttributeError):
            return Reply(f"this is not a chat completion: {self._brief(response)}", FAILED)
        match completion.get("usage"):
            case {"prompt_tokens": int(prompt_tokens), "completion_tokens": int(reply_tokens)}:
                return Reply(content, ending, prompt_tokens, reply_tokens)
        return Reply(content, ending)

    def _brief(self, said: str) -> str:
        """A server's words, fit for a message."""
        with suppress(ValueError, LookupError, TypeError):
            said = str(json.loads(said)["error"]["message"])
        words = " ".join(self.address.redacted(said).split())
        return "".join(filter(str.isprintable, words[:300])).rstrip(".")

    def _is_loggable(self, record: logging.LogRecord) -> bool:
        return not any(secret in record.getMessage() for secret in self.address.secrets)
