"""The language of a response. Nothing here uses the database, so that the page for an outage can be in it too."""

from collections.abc import Iterable

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.translation import get_language, to_language
from django.utils.translation.trans_real import parse_accept_lang_header

from eqbench.phrases import DEFAULT_LANGUAGE, interface_languages, phrases

QUEUE_PATH = "/api/v1/assignments/"
COOKIE = "eqbench_language"
_YEAR_SECONDS = 365 * 24 * 3600


def _first_known(tags: Iterable[str]) -> str:
    codes = (to_language(tag.strip()).partition("-")[0] for tag in tags)
    return next((code for code in codes if code in interface_languages()), "")


def language_in_address(request: HttpRequest) -> str:
    """Returns the language that `lang=` asks for, or an empty text if there is no such language."""
    return _first_known(request.GET.getlist("lang")[::-1]) if request.META.get("QUERY_STRING") else ""


def _chosen_language(request: HttpRequest) -> str:
    return language_in_address(request) or _first_known([getattr(request, "raters_language", "")])


def language_of(request: HttpRequest) -> str:
    """Returns the language in the address, or else the rater's last choice, this browser's, or the one it prefers."""
    # A page names its own language in each call, which a choice in another tab must not override.
    cookie = "" if is_for_api(request) else request.COOKIES.get(COOKIE, "")
    accepted = parse_accept_lang_header(request.META.get("HTTP_ACCEPT_LANGUAGE", "").replace("_", "-"))
    preferred = (tag for tag, weight in accepted if weight)
    return _chosen_language(request) or _first_known([cookie, *preferred]) or DEFAULT_LANGUAGE


def keep_choice(request: HttpRequest, response: HttpResponse) -> None:
    """Keeps a rater's choice in the browser, for the pages on which nothing says who they are."""
    if is_raters_route(request) and (code := _chosen_language(request)):
        secure = settings.SESSION_COOKIE_SECURE
        response.set_cookie(COOKIE, code, _YEAR_SECONDS, secure=secure, httponly=True, samesite="Lax")


def is_for_api(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")


def is_raters_route(request: HttpRequest) -> bool:
    return bool(request.resolver_match and request.resolver_match.func.__module__.startswith("annotation."))


def say(phrase: str) -> str:
    """Returns a phrase in the active language, which is English except in a view of the rater's API."""
    return phrases(get_language())[phrase]
