"""A judge card as a page, a file or text."""

from collections.abc import Iterator

from django.utils.safestring import SafeString

from eqbench.reports.calibration.card import Card
from eqbench.reports.calibration.card_sections import Finding, Part, Verbatim, notices, sections
from eqbench.reports.formats.html import standalone
from eqbench.reports.formats.table import Block, Heading, Table
from eqbench.reports.formats.templates import render_template


def as_html(card: Card) -> str:
    return standalone(f"Judge card: {card.name}", as_fragment(card))


def as_fragment(card: Card) -> SafeString:
    shown = [
        (each, _for_a_page(each.parts), [(title, _for_a_page(parts)) for title, parts in each.details.items()])
        for each in sections(card)
    ]
    return render_template("reports/card.html", {"notices": list(notices(card)), "sections": shown})


def _for_a_page(parts: list[Part]) -> list[dict[str, object]]:
    """Names each part by its type, and pairs a table's cells with their columns, which a phone shows beside them."""
    return [
        {"grid": part, "rows": [list(zip(part.columns, row, strict=True)) for row in part.rows]}
        if isinstance(part, Table)
        else {type(part).__name__.lower(): part}
        for part in parts
    ]


def document(card: Card, *, brief: bool = False) -> Iterator[Block]:
    yield Heading(f"Judge card: {card.name}", is_title=True)
    yield from notices(card)
    for section in sections(card):
        if not (brief and section.is_folded):
            yield Heading(section.title)
            yield from map(_as_text, [*section.parts, *(part for each in section.details.values() for part in each)])


def _as_text(part: Part) -> Block:
    if isinstance(part, Finding):
        return "  " + f"{part.lead.mark} {part.lead.text} · {part.text}".strip()
    if isinstance(part, Verbatim):
        return part.verbatim
    return part.text if isinstance(part, Heading) else part
