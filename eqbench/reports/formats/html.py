"""The report as HTML: a part of the study's page, or one file that needs nothing else."""

from collections.abc import Callable, Iterable
from itertools import chain, islice
from pathlib import Path

from django.utils.html import format_html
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
# Conversations are shown while a file stays under this size, so that it can be mailed.
MOST_BYTES = 3_000_000
# For the styles, the headings and a page's buttons.
_BYTES_AROUND = 100_000
_BEHIND_ORDERS = "Conversations behind the misordered pairs"


def as_html(report: Report, ending: str = "") -> str:
    kind = "Accuracy" if report.accuracy else "Tuning" if tuning.is_on_tuning_items(report) else "Validity"
    body = as_fragment(report, room=MOST_BYTES - len(ending.encode()))
    return standalone(f"{kind} report: {report.study}", format_html("{}{}", body, ending))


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
    return joined(opening, details(report, room - len(opening.encode())))


def joined(opening: SafeString, rest: SafeString) -> SafeString:
    return format_html('<div class="report">{}{}</div>', opening, rest)


def details(report: Report, room: int = MOST_BYTES) -> SafeString:
    """Draws all that follows the first screen. Every figure is there, and as many conversations as fit beside them."""
    overall, verdicts, closing = overview.overall_orders(report), _verdicts(report), _closing(report)
    figures = {key: _figures(report, key) for key in report.dimensions}
    ranking = render_template("reports/parts.html", {"blocks": parts_of(orders(overall))}) if overall else ""
    room -= _BYTES_AROUND + sum(len(part.encode()) for part in (verdicts, ranking, *figures.values(), closing))
    lists = {key: _reading_lists(report, key) for key in report.dimensions}
    behind_overall = ReadingList(_BEHIND_ORDERS, cases.behind_orders(report, overall))
    drawn = iter(cases.drawn(report, [behind_overall, *chain.from_iterable(lists.values())], room))
    context: Context = {
        "verdicts": verdicts,
        "ranking": ranking,
        "behind_overall": next(drawn),
        "dimensions": [
            {
                "label": dimension.label,
                "agreement": dimension.humans.scores and overview.agreement_cell(report, dimension),
                "parts": [figures[key], *islice(drawn, len(lists[key]))],
            }
            for key, dimension in report.dimensions.items()
        ],
        "closing": closing,
    }
    return render_template("reports/report.html", context)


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


def _figures(report: Report, key: str) -> SafeString:
    dimension = report.dimensions[key]
    on_judges = [*judge_tables.answers(report, dimension), *judge_tables.calibrations(report, key)]
    parts = {
        "Against the other groups": parts_of(judge_tables.against_other_groups(report, dimension)),
        "More on the people": parts_of(people_tables.details(dimension)),
        "More on the judges": parts_of(judge_tables.details(report, dimension)),
        "Confusion matrices": parts_of(judge_tables.confusions(report, dimension)),
        "Where it breaks": parts_of(judge_tables.where_it_breaks(report, dimension)),
    }
    context: Context = {
        "question": dimension.question,
        "is_rated": dimension.humans.scores > 0,
        "main": parts_of([*on_judges, *people_tables.main_tables(dimension)]),
        "histograms": charts.histograms(report, dimension),
        "calibrations": charts.calibrations(report, dimension),
        "parts": [(title, blocks) for title, blocks in parts.items() if blocks],
    }
    return render_template("reports/dimension.html", context)


def _reading_lists(report: Report, key: str) -> list[ReadingList]:
    if not (dimension := report.dimensions[key]).humans.scores:
        return []
    by_judge = [(name, judge.order) for name, judge in judges_of(report, dimension)]
    return [
        ReadingList(_BEHIND_ORDERS, cases.behind_orders(report, by_judge)),
        ReadingList("Items that split people most", cases.splitting(report, key)),
        ReadingList("Items where judges and people differ most", cases.disagreements(report, dimension)),
    ]


def _closing(report: Report) -> SafeString:
    context = {"across": overview.across_dimensions(report), "methods": methods(report), "glossary": GLOSSARY.items()}
    return render_template("reports/closing.html", context)
