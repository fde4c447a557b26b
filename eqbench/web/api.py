"""What every API request is held to: its fields, its limits, and the bearer token that it brings."""

import time
from collections.abc import Mapping
from typing import IO, Any

from django.core.cache import cache
from django.utils.functional import lazy
from django.utils.translation import get_language
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from pydantic_core import to_json
from rest_framework import serializers
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, ParseError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import JSONParser
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle
from rest_framework.validators import ProhibitSurrogateCharactersValidator

from eqbench import limits
from eqbench.phrases import DEFAULT_LANGUAGE, PhrasedRefusal
from eqbench.web.language import say


class StrictSerializer(serializers.Serializer[Any]):
    def to_internal_value(self, data: Any) -> Any:
        """Refuses unknown fields, so that a misspelt one does not pass for one that is left out."""
        if isinstance(data, Mapping) and (unknown := [name for name in data if name not in self.fields]):
            known = ", ".join(self.fields) or say("no_fields")
            raise serializers.ValidationError({unknown[0]: say("no_such_field").format(known=known)})
        return super().to_internal_value(data)

    def validate_empty_values(self, data: Any) -> tuple[bool, Any]:
        """DRF has no translation for a body that is null."""
        if data is None and self.parent is None:
            raise serializers.ValidationError({"non_field_errors": [say("no_data")]})
        return super().validate_empty_values(data)


class TypedText(serializers.CharField):
    """What a rater types. DRF's translations lack one of its errors, and put another too formally."""

    default_error_messages = {"max_length": lazy(say, str)("too_long")}

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for validator in self.validators:
            if isinstance(validator, ProhibitSurrogateCharactersValidator):
                validator.message = lazy(say, str)("half_a_character")


class BoundedJSONParser(JSONParser):
    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        if parser_context and int(parser_context["request"].META.get("CONTENT_LENGTH") or 0) > limits.API_BODY_BYTES:
            raise PhrasedRefusal("body_too_large", limit=limits.API_BODY_BYTES)
        try:
            return super().parse(stream, media_type, parser_context)
        except RecursionError as error:
            raise PhrasedRefusal("json_too_deep") from error
        except ParseError as error:
            # Python says what is wrong with it, but only in English.
            if get_language() == DEFAULT_LANGUAGE:
                raise
            raise PhrasedRefusal("bad_json") from error


class QuickNegotiation(DefaultContentNegotiation):
    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        """Skips the parsing for a client that takes anything, as a rater's page does."""
        headers = request.META
        if headers.get("HTTP_ACCEPT", "*/*") == "*/*" and not headers.get("QUERY_STRING"):
            return renderers[0], renderers[0].media_type
        return super().select_renderer(request, renderers, format_suffix)


class QuickJSONRenderer(JSONRenderer):
    """Writes with Pydantic's encoder, which takes a fifth of the time on a conversation."""

    def render(
        self, data: Any, accepted_media_type: str | None = None, renderer_context: Mapping[str, Any] | None = None
    ) -> bytes:
        return b"" if data is None else to_json(data, fallback=self.encoder_class().default)


class TokenThrottle(BaseThrottle):
    """Counts a token's requests in each minute. DRF's own throttles copy a list of times on every request."""

    def allow_request(self, request: Request, view: Any) -> bool:
        key = f"requests/{type(request.auth).__name__}/{getattr(request.auth, 'pk', '')}/{time.time() // 60}"
        try:
            return bool(cache.incr(key) <= view.requests_a_minute)
        except ValueError:
            return cache.add(key, 1, timeout=120) or self.allow_request(request, view)

    def wait(self) -> float:
        return 60 - time.time() % 60


class BearerToken(BaseAuthentication):
    """Authenticates by the Authorization header. `scheme` is its name in the schema."""

    scheme: str

    def holder(self, token: str) -> tuple[Any, Any] | None:
        """Returns the request's `user` and `auth`, or None for an unknown token."""
        raise NotImplementedError

    def authenticate(self, request: Request) -> tuple[Any, Any] | None:
        scheme, _, token = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        if holder := self.holder(token.strip()):
            return holder
        raise AuthenticationFailed(say("bad_token"))

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class _BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class, match_subclasses = BearerToken, True

    def __init__(self, target: BearerToken) -> None:
        self.target, self.name = target, target.scheme

    def get_security_definition(self, auto_schema: object) -> dict[str, Any]:
        return {"type": "http", "scheme": "bearer", "description": self.target.__doc__}
