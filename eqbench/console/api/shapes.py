"""Requests' and answers' shapes. A request's is mostly made from its page's form, so that the two cannot drift."""

from collections.abc import Mapping
from typing import Any

from django import forms
from rest_framework import serializers

from eqbench.web.api import Shape


class Done(Shape):
    detail = serializers.CharField(help_text="What was done, as the study's log has it.")


class Linked(Done):
    link = serializers.CharField(allow_null=True, help_text="It is given only now.")


def shape_of(name: str, fields: Mapping[str, forms.Field], *, partial: bool = False, **more: Any) -> type[Shape]:
    """It checks the types. The form checks the rest."""
    return type(name, (Shape,), {key: _field(one, partial) for key, one in fields.items()} | more)


def _field(field: forms.Field, partial: bool) -> "serializers.Field[Any, Any, Any, Any]":
    words = (f"{field.label}." if field.label else "", str(field.help_text))
    options: dict[str, Any] = {"help_text": " ".join(filter(None, words)) or None}
    if field.initial is not None and not partial:
        options["default"] = field.initial
    else:
        options["required"] = field.required and not partial
    if isinstance(field, forms.BooleanField):
        return serializers.BooleanField(**options)
    if isinstance(field, forms.FileField):
        return serializers.FileField(**options)
    if isinstance(field, forms.MultipleChoiceField):
        return serializers.ListField(child=serializers.CharField(), **options)
    if isinstance(field, forms.IntegerField):
        return _number(field, options | {"allow_null": not field.required})
    if choices := [value for value, _ in getattr(field, "choices", ()) if value]:
        return serializers.ChoiceField(choices, allow_blank=not field.required, **options)
    return serializers.CharField(allow_blank=not field.required, **options)


def _number(field: forms.IntegerField, options: dict[str, Any]) -> "serializers.Field[Any, Any, Any, Any]":
    if isinstance(field, forms.DecimalField):
        return serializers.DecimalField(field.max_digits, field.decimal_places, **options)
    if isinstance(field, forms.FloatField):
        return serializers.FloatField(**options)
    bounds: dict[str, Any] = {"min_value": field.min_value or 0, "max_value": field.max_value or 2**31 - 1}
    return serializers.IntegerField(**bounds, **options)
