from django.http import HttpRequest
from django.utils.translation.trans_real import parse_accept_lang_header

from eqbench.phrases import DEFAULT_LANGUAGE, interface_languages
from eqbench.studies.text import language_code


def language_of(request: HttpRequest) -> str:
    """Returns the language that the rater picked, or else their browser's."""
    accepted = (code for code, _ in parse_accept_lang_header(request.headers.get("Accept-Language", "")))
    preferred = map(language_code, [request.GET.get("lang", ""), *accepted])
    return next((code for code in preferred if code in interface_languages()), DEFAULT_LANGUAGE)
