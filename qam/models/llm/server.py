"""One request to an OpenAI-compatible server, and each way in which it can fail."""

import json
import logging
import os
import re
import threading
from collections.abc import Mapping
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from qam.errors import ModelUnavailable
from qam.models.llm.settings import ADDRESS_VARIABLE, KEY_VARIABLE, LanguageModel
from qam.network import is_loopback

if TYPE_CHECKING:
    import openai

log = logging.getLogger(__name__)

# The client waits between them, as long as the server asks or else twice as long each time.
_RETRIES = 5
_SECONDS_FOR_AN_ANSWER = 600
# Servers agree on no code for it.
_TOO_LONG = re.compile(r"context[ _](length|size|window)|too (long|large|many tokens)|max\w* .{0,30}length", re.I)
_REFUSED = re.compile(r"content[ _](filter|policy|management)", re.I)

Request = Mapping[str, Any]


class Failure(StrEnum):
    MALFORMED = "malformed"
    REFUSED = "refused"
    CUT_OFF = "cut off"
    TOO_LONG = "too long"
    # A time-out or a server's error, on every try.
    MISSING = "missing"


class Reply(NamedTuple):
    """`content` is the answer's text, unless there is a `failure`. `model` is what the server calls it."""

    content: str = ""
    failure: Failure | None = None
    model: str = ""
    tokens_in: int = 0
    tokens_out: int = 0


class Server:
    def __init__(self, model: LanguageModel) -> None:
        self._name, self.address = model.name, model.address
        # Some models take only their own. It is then None.
        self.temperature: float | None = 0
        self._lock = threading.Lock()
        self._client: openai.OpenAI | None = None

    def require_address(self) -> None:
        if not self.address:
            raise ModelUnavailable(
                f"llm:{self._name} needs a server, and qam sends no text to one that you did not name. Give its "
                f"address with --llm-url or {ADDRESS_VARIABLE}, such as http://localhost:8080/v1."
            )

    def _completions(self) -> Any:
        """One thread sets the client up, since it imports its parts late."""
        with self._lock:
            self._client = self._client or self._new_client()
            return self._client.chat.completions.with_raw_response

    def _new_client(self) -> "openai.OpenAI":
        import openai

        self.require_address()
        # No redirect takes a text elsewhere, and no proxy gets one that is meant for this machine.
        is_local = is_loopback(urlsplit(self.address).hostname or "")
        try:
            connections = openai.DefaultHttpxClient(follow_redirects=False, trust_env=not is_local)
        except (ValueError, OSError):  # The setting is not repeated: it may hold a password.
            raise self._unavailable("cannot be reached with the proxy or the certificates that are set") from None
        timeout = openai.Timeout(_SECONDS_FOR_AN_ANSWER, connect=10)
        options: dict[str, Any] = {"max_retries": _RETRIES, "timeout": timeout, "http_client": connections}
        return openai.OpenAI(base_url=self.address, api_key=_key() or "none", **options)

    def ask(self, request: Request) -> Reply:
        completions = self._completions()
        import openai

        sampling: dict[str, Any] = {} if self.temperature is None else {"temperature": self.temperature}
        headers = {} if _key() else {"Authorization": openai.Omit()}
        try:
            response = completions.create(model=self._name, extra_headers=headers, **request, **sampling)
        except openai.APITimeoutError:
            return Reply(failure=Failure.MISSING)
        except openai.APIConnectionError:
            raise self._unavailable("cannot be reached. Check the address, and that the server runs") from None
        except openai.APIStatusError as error:
            if sampling and error.status_code == 400 and "temperature" in error.message:
                self.temperature = None
                return self.ask(request)
            return Reply(failure=self._failure(error.status_code, error.message))
        return _reply(response.text)

    def _failure(self, status: int, message: str) -> Failure:
        if status in (401, 403):  # Such a message may quote a part of the key.
            raise self._unavailable(f"refuses {'the' if _key() else 'to answer without a'} key. Check {KEY_VARIABLE}")
        if status == 429:
            raise self._unavailable("takes no more requests for now (HTTP 429). Check your quota, or try later")
        if status == 413 or _TOO_LONG.search(message):
            return Failure.TOO_LONG
        if _REFUSED.search(message):
            return Failure.REFUSED
        if status == 408 or status >= 500:
            return Failure.MISSING
        said = " ".join((message.replace(_key(), "[key]") if _key() else message).split())[:300]
        raise self._unavailable(
            f"turns the request down ({said}). Check the name {self._name!r}, the address, which mostly ends in /v1, "
            "and that the server takes a JSON schema"
        )

    def _unavailable(self, what: str) -> ModelUnavailable:
        return ModelUnavailable(f"The server at {self.address} {what}. The answers so far are kept.")


def _key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise ModelUnavailable(f"{KEY_VARIABLE} holds a character that no key has. Set it anew.")
    return key


def _reply(body: str) -> Reply:
    try:
        completion = json.loads(body)
        choice, usage = completion["choices"][0], completion.get("usage") or {}
        message, reason = choice["message"], choice.get("finish_reason")
        tokens = (int(usage.get(f"{part}_tokens") or 0) for part in ("prompt", "completion"))
        reply = Reply(str(message.get("content") or ""), None, str(completion.get("model") or ""), *tokens)
    except (ValueError, LookupError, TypeError, AttributeError):
        return Reply(failure=Failure.MALFORMED)
    if message.get("refusal") or reason == "content_filter":
        return reply._replace(failure=Failure.REFUSED)
    return reply._replace(failure=Failure.CUT_OFF) if reason == "length" else reply
