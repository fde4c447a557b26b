"""Rubrics from TOML files, built in or the user's own."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from eqbench.errors import Refusal
from eqbench.paths import FIXTURES
from eqbench.studies.rubric import Rubric

_PLAINER = {
    "missing": "is missing",
    "extra_forbidden": "is not a known setting",
    "string_pattern_mismatch": "must start with a letter and hold only letters, digits, _ and -",
    "tuple_type": "must be a list",
    "model_type": "must be a table, such as { min = 1, max = 5 } for a scale",
}


def built_in_rubrics() -> dict[str, Path]:
    return {path.stem: path for path in sorted((FIXTURES / "rubrics").glob("*.toml"))}


def read_rubric(name_or_path: str) -> Rubric:
    path = built_in_rubrics().get(name_or_path, Path(name_or_path))
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Rubric.model_validate(data)
    except OSError as error:
        names = ", ".join(built_in_rubrics())
        raise Refusal(f"{path}: {error.strerror}. Give a TOML file or a built-in rubric: {names}.") from error
    except UnicodeDecodeError as error:
        raise Refusal(f"{path}: the text is not UTF-8. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise Refusal(f"{path}: not valid TOML: {error}.") from error
    except ValidationError as error:
        # A misspelt setting also makes a required one go missing, and is the better thing to name.
        first = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
        raise Refusal(f"{path}: {_describe(first, data)}.") from error


def _describe(error: ErrorDetails, data: dict[str, Any]) -> str:
    steps = list(error["loc"])
    place = []
    if len(steps) > 1 and steps[0] == "dimensions" and isinstance(index := steps[1], int):
        entry = data["dimensions"][index]
        key = f" ({entry['key']})" if isinstance(entry, dict) and "key" in entry else ""
        place, steps = [f"dimension {index + 1}{key}"], steps[2:]
    setting = ".".join(map(str, steps))
    if error["type"] in _PLAINER:
        return ": ".join([*place, f"{setting} {_PLAINER[error['type']]}".strip()])
    return ": ".join(filter(None, [*place, setting, error["msg"].removeprefix("Value error, ")]))
