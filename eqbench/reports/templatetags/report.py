"""The report's wording, for templates."""

from django import template

from eqbench.reports import wording
from eqbench.reports.validity import Report

register = template.Library()

for function in (
    wording.point,
    wording.interval,
    wording.reasons,
    wording.judge_notes,
    wording.shared_notes,
    wording.shown_figures,
    wording.simulation_notice,
    wording.provisional_notice,
    wording.settings_notice,
):
    register.filter(function)


@register.filter
def pairs(mapping: Report) -> list[tuple[str, object]]:
    """In place of `.items`, which a template would take for the judge or dimension named "items"."""
    return list(mapping.items())


@register.filter
def at(mapping: Report, key: str) -> object:
    return mapping[key]


@register.filter
def spaced(name: str) -> str:
    return name.replace("_", " ")


@register.filter
def thousands(count: int) -> str:
    return f"{count:,}"


@register.simple_tag
def figure_meanings() -> dict[str, str]:
    return wording.FIGURE_MEANINGS


@register.simple_tag
def verdicts() -> dict[str, wording.VerdictWords]:
    return wording.VERDICTS


@register.inclusion_tag("reports/verdict.html")
def verdict(name: str) -> dict[str, object]:
    return {"name": name, "words": wording.VERDICTS[name]}
