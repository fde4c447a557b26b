"""What every typed result shares. Its JSON and its schema both come from its fields, through Pydantic."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, Self, TypeVar, dataclass_transform

from pydantic import Field, GetCoreSchemaHandler, TypeAdapter
from pydantic_core import CoreSchema, core_schema

from eqbench.agreement import Figure

T = TypeVar("T")
# Built on first use, so that a command which prints no JSON does not wait for it.
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class AsFigure:
    """Annotates a figure that is written by its own `as_json`, and read back with whole numbers left whole."""

    def __get_pydantic_core_schema__(self, source: type[Figure], handler: GetCoreSchemaHandler) -> CoreSchema:
        # A copy under its own reference, because a plain Figure elsewhere is written with its degrees of freedom.
        plain: Any = handler.resolve_ref_schema(handler(source))
        written = [entry for entry in plain["schema"]["fields"] if entry["name"] != "freedom"]
        return core_schema.no_info_before_validator_function(
            lambda data: source(**data),
            core_schema.dataclass_schema(source, {**plain["schema"], "fields": written}, plain["fields"]),
            serialization=core_schema.plain_serializer_function_ser_schema(source.as_json),
            ref=f"{__name__}.{source.__name__}",
        )


JsonFigure = Annotated[Figure, AsFigure()]
# A field that has no key in the JSON while it is None.
Omitted = Annotated[T | None, Field(exclude_if=lambda value: value is None)]


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Result:
    """Makes each subclass a frozen dataclass. The JSON's keys follow its fields, those of its last base first."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)

    def to_dict(self) -> Any:
        return _adapter(type(self)).dump_python(self, by_alias=True, warnings="error")

    @classmethod
    def from_dict(cls, data: object) -> Self:
        result: Self = _adapter(cls).validate_python(data)
        return result


def figures_of(statistics: object) -> dict[str, Figure]:
    """Returns the figures among a dataclass's fields, by name."""
    return {name: value for name, value in vars(statistics).items() if isinstance(value, Figure)}
