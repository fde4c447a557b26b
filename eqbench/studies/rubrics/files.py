"""Rubrics from TOML files, built in or the user's own."""

from pathlib import Path

from eqbench.paths import FIXTURES
from eqbench.shapes import checked, read_toml
from eqbench.studies.rubrics.rubric import Rubric


def built_in_rubrics() -> dict[str, Path]:
    return {path.stem: path for path in sorted((FIXTURES / "rubrics").glob("*.toml"))}


def read_rubric(name_or_path: str) -> Rubric:
    path = built_in_rubrics().get(name_or_path, Path(name_or_path))
    hint = f"Give a TOML file or a built-in rubric: {', '.join(built_in_rubrics())}."
    return checked(Rubric, read_toml(path, hint=hint), path)
