"""Where the language model is. The key, and all of the URL that may hold one, is kept out of messages."""

import os
import re
from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from spanloom.errors import SpanloomError

KEY_VARIABLE = "SPANLOOM_LLM_API_KEY"
_LONG = 12  # characters, from which a part of the path may be a key


@dataclass(frozen=True)
class Address:
    origin: str  # the scheme, host and port, which alone are ever shown
    paths: tuple[str, ...] = field(repr=False)  # where chat completions may be, the likeliest first
    query: dict[str, str] = field(repr=False)
    authorization: str | None = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)

    @classmethod
    def of(cls, url: str) -> "Address":
        """The URL may end before /v1, with it, or with /chat/completions."""
        try:
            parts = urlsplit(url.strip())
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
            (parts.hostname or "").encode("idna")
        except ValueError:
            valid = False
        if not valid or "@" in parts.path + parts.fragment or not re.fullmatch(r"\S+", url.strip()):
            raise SpanloomError(
                f"--llm takes a URL such as http://localhost:8080/v1. Put any key in {KEY_VARIABLE}."
            )
        key = os.environ.get(KEY_VARIABLE, "").strip().removeprefix("Bearer ")
        if not (key.isascii() and key.isprintable()):
            raise SpanloomError(f"{KEY_VARIABLE} holds a character that no key has. Copy the key again.")
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        basic = b64encode(f"{user}:{password}".encode()).decode() if user or password else ""
        if key and basic:
            raise SpanloomError(f"both --llm and {KEY_VARIABLE} hold a key. Keep one.")

        base = parts.path.rstrip("/").removesuffix("/chat/completions")
        if base != parts.path.rstrip("/") or base.endswith("/v1"):
            bases = [base]
        else:
            bases = [base, f"{base}/v1"] if base else ["/v1", ""]
        query = dict(parse_qsl(parts.query, keep_blank_values=True))
        segments = [unquote(segment) for segment in base.split("/") if len(segment) >= _LONG]
        secrets = {key, user, password, basic, *query.values(), *segments} - {""}
        secrets |= {quote(secret, safe="") for secret in secrets}
        return cls(
            f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}",
            tuple(f"{each}/chat/completions" for each in bases),
            query,
            f"Bearer {key}" if key else f"Basic {basic}" if basic else None,
            tuple(sorted(secrets, key=len, reverse=True)),
        )

    def redacted(self, text: str, sent: str | None = None) -> str:
        """The text without the secrets. In a reply to `sent`, short ones and its own words are no echo."""
        for secret in self.secrets:
            if sent is None or (len(secret) > 5 and secret not in sent):
                text = text.replace(secret, "***")
        return text
