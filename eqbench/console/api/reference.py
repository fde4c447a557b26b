"""The OpenAPI schema, and a page that is drawn from it on the server, with no script."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator

from eqbench.studies.transcripts import markup

_TITLES = {
    "gold": "Gold labels",
    "team": "Team and settings",
    "rating": "A rater's own work",
    "chat": "A participant's chat",
}
_LONGEST_DEFAULT = 40


@cache
def _schema() -> dict[str, Any]:
    return dict(SchemaGenerator().get_schema(request=None, public=True))  # type: ignore[no-untyped-call]


@require_safe
def schema(request: HttpRequest) -> JsonResponse:
    return JsonResponse(_schema())


@require_safe
def docs(request: HttpRequest) -> HttpResponse:
    sections: dict[str, list[dict[str, Any]]] = {}
    for path, methods in _schema()["paths"].items():
        for method, one in methods.items():
            query = [each for each in one.get("parameters", []) if each["in"] == "query"]
            takes = [_row(each["name"], each["schema"] | each, each.get("required", False)) for each in query]
            shown = {
                "method": method.upper(),
                "path": path,
                "about": markup.render(one.get("description", "")),
                "takes": [*takes, *_rows(one.get("requestBody", {}))],
                "gives": list(_rows(one["responses"].get("200") or one["responses"]["201"])),
            }
            sections.setdefault(_TITLES.get(tag := one["tags"][0], tag.capitalize()), []).append(shown)
    return render(request, "console/api_docs.html", {"sections": sections.items()})


def _resolved(shape: dict[str, Any]) -> dict[str, Any]:
    return dict(_schema()["components"]["schemas"][shape["$ref"].rpartition("/")[2]]) if "$ref" in shape else shape


def _rows(body: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for content in list(body.get("content", {}).values())[:1]:
        yield from _fields(content["schema"])


def _fields(shape: dict[str, Any], prefix: str = "") -> Iterator[dict[str, Any]]:
    shape = _resolved(shape)
    for name, field in shape.get("properties", {}).items():
        yield _row(prefix + name, field, name in shape.get("required", ()))
        inner = next(iter(field.get("allOf") or field.get("oneOf") or []), field.get("items", field))
        yield from _fields(inner, f"{prefix}{name}.")


def _row(name: str, field: dict[str, Any], is_required: bool) -> dict[str, Any]:
    kinds = field.get("type", "object")
    kind = "file" if field.get("format") == "binary" else " or ".join([kinds] if isinstance(kinds, str) else kinds)
    default = str(field.get("default", ""))
    return {
        "name": name,
        "kind": ", ".join(str(one) for one in field.get("enum", ()) if one) or kind,
        "is_required": is_required,
        "default": default if len(default) <= _LONGEST_DEFAULT else "",
        "about": field.get("description", ""),
    }
