"""The report as HTML: a part of the study's page, or one file that needs nothing else."""

import sys
from collections.abc import Callable, Iterable
from operator import itemgetter
from pathlib import Path

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from eqbench.reports.analysis.report import Report
from eqbench.reports.formats import (
    accuracy,
    cases,
    charts,
    judge_tables,
    overview,
    people_tables,
    prose,
    tuning,
)
from eqbench.reports.formats.cases import ReadingList
from eqbench.reports.formats.charts import Context
from eqbench.reports.formats.first_screen import Controls, FirstScreen
from eqbench.reports.formats.methods import methods
from eqbench.reports.formats.order_tables import orders
from eqbench.reports.formats.table import Block, Heading, Table
from eqbench.reports.formats.templates import render_template
from eqbench.reports.formats.wording import GLOSSARY, VERDICTS, judges_of

_PACKAGE = Path(__file__).parents[2]
_STYLES = ("static/eqbench/base.css", "static/eqbench/conversation.css", "reports/static/reports/report.css")
# A grid with more columns than this is drawn as a block for each dimension.
_MOST_COLUMNS = 6
# A file stays under this size, so that it can be mailed.
MOST_BYTES = 3_000_000
# For the markup around the parts.
_BYTES_AROUND, _BYTES_A_DIMENSION = 1000, 1300
_BEHIND_ORDERS = "Conversations behind the misordered pairs"


def as_html(report: Report, ending: str = "", *, full: bool = False) -> str:
    """The `full` file leaves nothing out, whatever its size."""
    kind = "Accuracy" if report.accuracy else "Tuning" if tuning.is_on_tuning_items(report) else "Validity"
    title = f"{kind} report: {report.study}"
    room = sys.maxsize if full else MOST_BYTES - _size(standalone(title, SafeString()), ending)
    body = as_fragment(report, room=room)
    return standalone(title, format_html("{}{}", body, ending))


def leaves_something_out(page: str) -> bool:
    return ' left-out">' in page


def standalone(title: str, body: SafeString) -> str:
    styles = mark_safe("\n".join((_PACKAGE / path).read_text(encoding="utf-8") for path in _STYLES))
    return render_template("reports/standalone.html", {"title": title, "styles": styles, "body": body})


def blocks_as_fragment(blocks: Iterable[Block]) -> SafeString:
    """Renders a card for each heading. Sentences before the first are notices, and the page has its own title."""
    notices, cards = _cards(blocks)
    return render_template("reports/blocks.html", {"notices": notices, "cards": cards})


def _cards(blocks: Iterable[Block]) -> tuple[list[Block], list[tuple[str, list[Context]]]]:
    notices: list[Block] = []
    cards: list[tuple[str, list[Context]]] = []
    for block in blocks:
        if isinstance(block, Heading):
            cards += [] if block.is_title else [(block.text, [])]
        elif cards:
            cards[-1][1].extend(parts_of([block]))
        else:
            notices.append(block)
    return notices, cards


def parts_of(blocks: Iterable[Block]) -> list[Context]:
    """Prepares tables and sentences for the template `parts.html`."""
    return [{"table" if isinstance(block, Table) else "text": block} for block in blocks]


def as_fragment(
    report: Report,
    controls: Controls | None = None,
    reword: Callable[[str], str] | None = None,
    room: int = MOST_BYTES,
) -> SafeString:
    """A page gives `reword` for the sentences that may name a command, and gets no command with a next step."""
    if report.accuracy:
        blocks = accuracy.document(report, report.accuracy)
        return blocks_as_fragment(reword(block) if reword and isinstance(block, str) else block for block in blocks)
    if tuning.is_on_tuning_items(report):
        context = {"notices": list(prose.notices(report)), "warnings": list(prose.warnings(report))}
        opening = render_template("reports/tuning.html", context | {"cards": _cards(tuning.blocks(report))[1]})
    else:
        opening = FirstScreen.of(report).as_html(controls or Controls(), shows_commands=not reword)
    return joined(opening, details(report, room - _size(opening)))


def joined(opening: SafeString, rest: SafeString) -> SafeString:
    return format_html('<div class="report">{}{}</div>', opening, rest)


def details(report: Report, room: int = MOST_BYTES) -> SafeString:
    """Draws all that follows the first screen in `room` bytes. Figures come first, and conversations get the rest."""
    overall, rated = (
        overview.overall_orders(report),
        [key for key, each in report.dimensions.items() if each.humans.scores],
    )
    fixed = {
        "verdicts": _verdicts(report),
        "ranking": _drawn(orders(overall) if overall else []),
        "closing": _closing(report),
    }
    main = {key: _main_figures(report, key) for key in rated}
    lists = {"": [ReadingList(_BEHIND_ORDERS, cases.behind_orders(report, overall))]}
    lists |= {key: _reading_lists(report, key) for key in rated}
    room -= _BYTES_AROUND + _BYTES_A_DIMENSION * len(report.dimensions) + _size(*fixed.values(), *main.values())
    room -= _size(*(escape(each.label + each.question) for each in report.dimensions.values()))
    further = {key: _further_figures(report, key) for key in rated}
    room = _shortened(further.values(), room - cases.least_size(lists.values()))
    to_read = cases.drawn(report, lists, room)
    dimensions = [
        {
            "label": dimension.label,
            "question": dimension.question,
            "agreement": overview.agreement_cell(report, dimension),
            "main": main.get(key),
            "further": further.get(key, {}).items(),
            "to_read": to_read.get(key),
        }
        for key, dimension in report.dimensions.items()
    ]
    return render_template("reports/report.html", {**fixed, "behind_overall": to_read[""], "dimensions": dimensions})


def _size(*parts: str) -> int:
    return sum(len(part.encode()) for part in parts)


def _shortened(dimensions: Iterable[dict[str, SafeString]], room: int) -> int:
    """Empties the largest of the dimensions' further parts until the rest fit, and returns the room that is left."""
    parts = [(_size(html), own, title) for own in dimensions for title, html in own.items()]
    room -= sum(size for size, _, _ in parts)
    for size, own, title in sorted(parts, key=itemgetter(0), reverse=True):
        if room < 0:
            own[title], room = SafeString(), room + size
    return room


def _drawn(blocks: Iterable[Block]) -> SafeString:
    return SafeString(render_template("reports/parts.html", {"blocks": parts_of(blocks)}).strip())


def _verdicts(report: Report) -> SafeString:
    grid = overview.grid(report)
    shown = {cell.verdict for row in grid.rows for cell in row}
    context: Context = {
        "size": prose.size(report),
        "grid": grid,
        "grid_is_wide": len(grid.columns) > _MOST_COLUMNS,
        "grid_rows": [list(zip(grid.columns, row, strict=True)) for row in grid.rows],
        "legend": [(name, words) for name, words in VERDICTS.items() if name in shown],
        "forest": charts.forest(report),
        "floor": report.settings.floor,
    }
    return render_template("reports/verdicts.html", context)


def _main_figures(report: Report, key: str) -> SafeString:
    dimension = report.dimensions[key]
    on_judges = [*judge_tables.answers(report, dimension), *judge_tables.calibrations(report, key)]
    plots = {"histograms": charts.histograms(report, dimension), "calibrations": charts.calibrations(report, dimension)}
    return _drawn([*on_judges, *people_tables.main_tables(dimension)]) + render_template("reports/charts.html", plots)


def _further_figures(report: Report, key: str) -> dict[str, SafeString]:
    dimension = report.dimensions[key]
    parts: dict[str, Iterable[Block]] = {
        "Against the other groups": judge_tables.against_other_groups(report, dimension),
        "More on the people": people_tables.details(dimension),
        "More on the judges": judge_tables.details(report, dimension),
        "Confusion matrices": judge_tables.confusions(report, dimension),
        "Where it breaks": judge_tables.where_it_breaks(report, dimension),
    }
    return {title: html for title, blocks in parts.items() if (html := _drawn(blocks))}


def _reading_lists(report: Report, key: str) -> list[ReadingList]:
    dimension = report.dimensions[key]
    by_judge = [(name, judge.order) for name, judge in judges_of(report, dimension)]
    return [
        ReadingList(_BEHIND_ORDERS, cases.behind_orders(report, by_judge)),
        ReadingList("Items that split people most", cases.splitting(report, key)),
        ReadingList("Items where judges and people differ most", cases.disagreements(report, dimension)),
    ]


def _closing(report: Report) -> SafeString:
    context = {"across": overview.across_dimensions(report), "methods": methods(report), "glossary": GLOSSARY.items()}
    return render_template("reports/closing.html", context)
