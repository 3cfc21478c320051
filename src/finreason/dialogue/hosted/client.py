"""One call to an endpoint. It returns a reply that is safely on disk, or it fails."""

import hashlib
from pathlib import Path
from typing import Any
from uuid import uuid4

import openai
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json

from finreason.dialogue.hosted.settings import Calls, Endpoint
from finreason.errors import InputError
from finreason.files import write_json

DETAIL_SHOWN = 300


class Completion(BaseModel):
    text: str
    tokens: int | None  # None where the server does not count them


class _Message(BaseModel):
    content: str


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    completion_tokens: int | None = None


class _Response(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class Client:
    def __init__(self, endpoint: Endpoint, calls: Calls, saved: Path) -> None:
        self._endpoint, self._saved, self._key = endpoint, saved, calls.api_key()
        self._openai = openai.OpenAI(
            base_url=endpoint.base_url,
            # Left unset, the client would send OPENAI_API_KEY and the account's ids to whatever server this is.
            api_key=self._key or "none",
            default_headers={"OpenAI-Organization": openai.omit, "OpenAI-Project": openai.omit},  # type: ignore[dict-item]
            max_retries=calls.retries,
            timeout=calls.timeout_seconds,
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )

    def complete(self, messages: list[Any]) -> Completion:
        file = self._saved / f"{hashlib.sha256(to_json([self._endpoint, messages])).hexdigest()}.json"
        if not file.exists():
            draft = self._saved / f"{uuid4()}.draft"
            write_json(draft, self._call(messages))
            draft.replace(file)
        return Completion.model_validate_json(file.read_bytes())

    def _call(self, messages: list[Any]) -> Completion:
        try:
            raw = self._openai.chat.completions.with_raw_response.create(
                model=self._endpoint.model, messages=messages, temperature=0, max_tokens=self._endpoint.max_tokens
            )
            response = _Response.model_validate_json(raw.http_response.content)
        except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
            # Such answers often quote a part of the key.
            raise self._failure(f"access was refused (HTTP {error.status_code}); check api_key_env") from None
        except openai.APIStatusError as error:
            raise self._failure(f"HTTP {error.status_code}: {error.body}") from None
        except openai.APIError as error:
            raise self._failure(error.message) from None
        except ValidationError:
            raise self._failure("the answer is not a chat completion with a text") from None
        text, finish = response.choices[0].message.content.strip(), response.choices[0].finish_reason
        if finish not in (None, "stop", "length"):
            raise self._failure(f"the reply was stopped ({finish})")
        if finish == "length" and not text:
            raise self._failure("max_tokens ran out before the reply began")
        return Completion(text=self._without_key(text), tokens=response.usage and response.usage.completion_tokens)

    def _failure(self, cause: str) -> InputError:
        return InputError(
            f"a call to {self._endpoint.model} at {self._endpoint.base_url} failed: "
            f"{self._without_key(cause)[:DETAIL_SHOWN]}\nThe replies so far are saved; run again to go on."
        )

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text
