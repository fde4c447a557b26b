"""The rater's interface in each of its languages, read from one file a language."""

from functools import cache

from eqbench.paths import FIXTURES
from eqbench.shapes import read_toml

FOLDER = FIXTURES / "phrases"
DEFAULT_LANGUAGE = "en"


@cache
def interface_languages() -> tuple[str, ...]:
    """Returns the code of each language that has a file, English first."""
    return (DEFAULT_LANGUAGE, *sorted({path.stem for path in FOLDER.glob("*.toml")} - {DEFAULT_LANGUAGE}))


@cache
def phrases(language: str, part: str = "page") -> dict[str, str]:
    """Returns one table of the language's file, or of the English file where the language has none."""
    code = language if language in interface_languages() else DEFAULT_LANGUAGE
    return dict(read_toml(FOLDER / f"{code}.toml")[part])
