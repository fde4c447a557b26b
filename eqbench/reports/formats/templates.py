"""The engine for the results' templates. It is their own, because `audit` has no Django project."""

from collections.abc import Mapping
from functools import cache

from django import template
from django.utils.safestring import SafeString

from eqbench.paths import TEMPLATES


@cache
def _engine() -> template.Engine:
    return template.Engine(dirs=[str(TEMPLATES)])


def render_template(name: str, context: Mapping[str, object]) -> SafeString:
    return _engine().get_template(name).render(template.Context(dict(context), use_l10n=False))
