"""One request to an OpenAI-compatible server. A fault of the server's is never taken for the model's answer."""

import functools
import ipaddress
import os
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from ..errors import SweepStopped
from .replies import Reply

KEY = "OPENAI_API_KEY"
REJECTIONS = (400, 413, 422)  # These statuses say that the request is at fault, and so the trial's settings.
ENDINGS = (None, "stop", "length", "content_filter", "tool_calls", "eos")  # Any other is the server's giving up.


class Rejected(Exception):
    """The server does not take a request with these settings. Only their trial fails."""


class Server:
    def __init__(self, url: str, retries: int, timeout: float) -> None:
        self.url, self._retries, self._timeout = url, retries, timeout

    @functools.cached_property
    def _client(self) -> Any:
        """Frames go to the spec's address alone: no redirect is followed, and this machine is reached by no proxy."""
        import openai

        http = openai.DefaultHttpxClient(follow_redirects=False, trust_env=not _is_this_machine(self.url))
        key = os.environ.get(KEY, "").strip() or "none"
        return openai.OpenAI(
            base_url=self.url, api_key=key, max_retries=self._retries, timeout=self._timeout, http_client=http
        )

    def ask(self, request: dict[str, Any]) -> Reply:
        """The client retries what may pass: a lost connection, a timeout, and the statuses 408, 409, 429 and 5xx."""
        import openai

        body = dict(request)
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=body.pop("model"), messages=body.pop("messages"), extra_body=body
            ).http_response
        except openai.APIStatusError as error:
            said = f"{self.url} answered with status {error.status_code}: {_message(error.body or error.message)}"
            raise (Rejected if error.status_code in REJECTIONS else SweepStopped)(said) from None
        except openai.APIError as error:
            raise SweepStopped(f"{self.url} did not answer: {_message(error.__cause__ or error)}") from None
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            completion = response.json()
            choice, usage = completion["choices"][0], completion.get("usage") or {}
            text, ending = choice["message"].get("content") or "", choice.get("finish_reason")
            if ending in ENDINGS and isinstance(text, str):
                tokens = (usage.get("prompt_tokens") or 0) + (usage.get("completion_tokens") or 0)
                return Reply(content=text, cut_off=ending == "length", tokens=tokens)
        raise SweepStopped(f"{self.url} gave no finished answer: {_message(response.text)}")


def _message(said: Any) -> str:
    """Return the server's own words, on one line and without the key, which some repeat."""
    text = str(said.get("message", said) if isinstance(said, dict) else said)
    key = os.environ.get(KEY, "").strip()
    return " ".join((text.replace(key, "…") if len(key) > 3 else text).split())[:400]


def _is_this_machine(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
