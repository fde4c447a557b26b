"""The rater's interface in each of its languages."""

from functools import cache

from django.http import HttpRequest
from django.utils.translation.trans_real import parse_accept_lang_header

from eqbench.paths import FIXTURES
from eqbench.shapes import read_toml
from eqbench.studies.text import language_code

LANGUAGES = ("en", "es")


@cache
def phrases(language: str, part: str = "page") -> dict[str, str]:
    return {key: texts[language] for key, texts in read_toml(FIXTURES / "phrases.toml")[part].items()}


def language_of(request: HttpRequest) -> str:
    """The one that the rater picked, or else their browser's."""
    accepted = (code for code, _ in parse_accept_lang_header(request.headers.get("Accept-Language", "")))
    wishes = map(language_code, [request.GET.get("lang", ""), *accepted])
    return next((code for code in wishes if code in LANGUAGES), LANGUAGES[0])
