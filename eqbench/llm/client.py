"""One call to a model. The key is read here, and taken out of whatever comes back."""

import json
import os
from dataclasses import replace
from typing import Any

import openai

from eqbench.errors import Refusal
from eqbench.llm import responses
from eqbench.llm.exchange import Answer, Failure, Prompt, cleaned
from eqbench.llm.model import USUAL_KEY_VARIABLE, Model

# A shorter one is a stand-in such as "ollama", and masking it would damage replies.
_SHORTEST_SECRET = 8
_CONNECT_SECONDS = 10


class Client:
    def __init__(self, model: Model) -> None:
        self._model, self._key = model, os.environ.get(model.api_key_env, "").strip()
        if not self._key and model.api_key_env != USUAL_KEY_VARIABLE:
            raise Refusal(f"{model.name}: {model.api_key_env} is not set in the process that makes the calls.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise Refusal(f"{model.name}: {model.api_key_env} holds a character that no key has.")
        self._openai = openai.OpenAI(
            base_url=model.base_url,
            api_key=self._key or "none",
            max_retries=0,
            timeout=openai.Timeout(model.timeout, connect=min(model.timeout, _CONNECT_SECONDS)),
        )
        # Loaded on first use, which several threads at once would each pay for.
        self._create = self._openai.chat.completions.with_raw_response.create

    def close(self) -> None:
        self._openai.close()

    def ask(self, prompt: Prompt) -> Answer:
        """Never raises for what the server does. It may be called from several threads."""
        answer = self._exchange(prompt)
        return replace(answer, text=self._safe(answer.text), raw=self._safe(answer.raw), cause=self._safe(answer.cause))

    def _exchange(self, prompt: Prompt) -> Answer:
        model = self._model
        if model.context_tokens and prompt.tokens + model.max_tokens > model.context_tokens:
            cause = (
                f"The prompt (about {prompt.tokens:,} tokens) and max_tokens ({model.max_tokens:,}) do not fit in "
                f"context_tokens ({model.context_tokens:,}), so it was not sent."
            )
            return Answer(failure=Failure.TOO_LONG, cause=cause)
        try:
            response = self._create(**self._fields(prompt), extra_body=model.extra_body).http_response
        except openai.APIStatusError as error:
            response = error.response
        except openai.APITimeoutError:
            return Answer(failure=Failure.UNAVAILABLE, cause=f"No answer within the timeout of {model.timeout:g} s.")
        except openai.APIConnectionError as error:
            return Answer(failure=Failure.UNAVAILABLE, cause=f"Cannot reach {model.base_url}: {error.__cause__}.")
        # Masked first, or shortening a message could leave half of the key.
        return responses.understand(model, prompt, response.status_code, response.headers, self._safe(response.text))

    def _fields(self, prompt: Prompt) -> dict[str, Any]:
        model = self._model
        fields: dict[str, Any] = {
            "model": model.model,
            "messages": prompt.messages,
            model.token_field: model.max_tokens,
        }
        if model.temperature is not None:
            fields["temperature"] = model.temperature
        if prompt.schema and model.schema_mode == "json_schema":
            schema = {"name": "reply", "strict": True, "schema": prompt.schema}
            fields["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif prompt.schema and model.schema_mode == "json_object":
            fields["response_format"] = {"type": "json_object"}
        return fields

    def _safe(self, text: str) -> str:
        if len(self._key) >= _SHORTEST_SECRET:
            for spelling in (self._key, json.dumps(self._key)[1:-1].replace("/", r"\/")):
                text = text.replace(spelling, "[key hidden]")
        return cleaned(text)
