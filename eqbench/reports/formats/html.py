"""The report as HTML: a part of the study's page, or one file that needs nothing else."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from django import template
from django.utils.safestring import SafeString, mark_safe

from eqbench.paths import TEMPLATES
from eqbench.reports.analysis.dimension import DimensionResult
from eqbench.reports.analysis.disagreements import Disagreement
from eqbench.reports.analysis.report import Report
from eqbench.reports.formats import accuracy, charts, judge_tables, overview, people_tables, prose
from eqbench.reports.formats.charts import Context
from eqbench.reports.formats.methods import methods
from eqbench.reports.formats.table import Block, Heading, Row, Table, table
from eqbench.reports.formats.wording import GLOSSARY, VERDICTS, judge_label, marked
from eqbench.studies.transcripts import markup

_PACKAGE = Path(__file__).parents[2]
_STYLES = ("static/eqbench/base.css", "static/eqbench/conversation.css", "reports/static/reports/report.css")


@cache
def _engine() -> template.Engine:
    # Its own, because `audit` has no Django project.
    return template.Engine(dirs=[str(TEMPLATES)])


def render_template(name: str, context: Context) -> SafeString:
    return _engine().get_template(name).render(template.Context(context, use_l10n=False))


def as_html(report: Report) -> str:
    return standalone(f"{'Accuracy' if report.accuracy else 'Validity'} report: {report.study}", as_fragment(report))


def standalone(title: str, body: SafeString) -> str:
    styles = mark_safe("\n".join((_PACKAGE / path).read_text(encoding="utf-8") for path in _STYLES))
    return render_template("reports/standalone.html", {"title": title, "styles": styles, "body": body})


def blocks_as_fragment(blocks: Iterable[Block]) -> SafeString:
    """Renders a card for each heading. Sentences before the first are notices, and the page has its own title."""
    notices: list[Block] = []
    cards: list[tuple[str, list[Context]]] = []
    for block in blocks:
        if isinstance(block, Heading):
            cards += [] if block.is_title else [(block.text, [])]
        elif cards:
            cards[-1][1].append({"table" if isinstance(block, Table) else "text": block})
        else:
            notices.append(block)
    return render_template("reports/blocks.html", {"notices": notices, "cards": cards})


def as_fragment(report: Report) -> SafeString:
    if report.accuracy:
        return blocks_as_fragment(accuracy.document(report, report.accuracy))
    grid = overview.grid(report)
    shown = {cell.verdict for row in grid.rows for cell in row}
    context: Context = {
        "size": prose.size(report),
        "headline": prose.headline(report),
        "notices": list(prose.notices(report)),
        "grid": grid,
        "grid_rows": [list(zip(grid.columns, row, strict=True)) for row in grid.rows],
        "legend": [(name, words) for name, words in VERDICTS.items() if name in shown],
        "warnings": list(prose.warnings(report)),
        "forest": charts.forest(report),
        "floor": report.settings.floor,
        "dimensions": [_dimension(report, dimension) for dimension in report.dimensions.values()],
        "across": list(overview.across_dimensions(report)),
        "methods": methods(report),
        "glossary": list(GLOSSARY.items()),
    }
    return render_template("reports/report.html", context)


def _dimension(report: Report, dimension: DimensionResult) -> Context:
    parts = {
        "More on the people": list(people_tables.details(dimension)),
        "More on the judges": list(judge_tables.details(report, dimension)),
        "Confusion matrices": list(judge_tables.confusions(report, dimension)),
        "Where it breaks": list(judge_tables.where_it_breaks(report, dimension)),
    }
    return {
        "label": dimension.label,
        "question": dimension.question,
        "is_rated": dimension.humans.scores > 0,
        "verdicts": judge_tables.verdicts(report, dimension) if dimension.judges else None,
        "explanations": judge_tables.explanations(report, dimension),
        "tables": [
            *judge_tables.against_the_mean(report, dimension),
            people_tables.alphas(dimension),
            *people_tables.on_tags(dimension),
        ],
        "histograms": charts.histograms(report, dimension),
        "calibrations": charts.calibrations(report, dimension),
        "parts": [(title, tables) for title, tables in parts.items() if tables],
        "cases": _cases(report, dimension),
    }


def _cases(report: Report, dimension: DimensionResult) -> list[Context]:
    rows_by_item: dict[str, list[Disagreement]] = {}
    for row in dimension.disagreements:
        rows_by_item.setdefault(row.item, []).append(row)
    return [_case(report, key, rows) for key, rows in rows_by_item.items()]


def _case(report: Report, key: str, rows: list[Disagreement]) -> Context:
    case, text, scores = report.items[key], judge_tables.score_text, list[Row]()
    keys = [name for name in report.dimensions if any(name in rating.scores for rating in case.ratings)]
    for rating in case.ratings:
        reading = f", repeat {rating.repeat}" * bool(rating.repeat) + ", B first" * rating.sides_swapped
        given = (text(rating.scores.get(name, "")) for name in keys)
        scores.append([marked(rating.rater, rating.simulated) + reading, rating.kind, *given])
    judged = ", ".join(f"{judge_label(report, row.judge)} {text(row.judge_score)}" for row in rows)
    facts = {"model": case.model, "model B": case.model_b, "scenario": case.scenario}
    sides, labels = filter(None, (case.messages, case.messages_b)), (report.dimensions[name].label for name in keys)
    return {
        "key": marked(key, case.simulated),
        "summary": f"people {text(rows[0].people)}; {judged}",
        "facts": [(name, value) for name, value in facts.items() if value],
        "sides": [[(message["role"], markup.render(message["content"])) for message in side] for side in sides],
        "scores": table(f"Every score on {key}", ["Rater", "Kind", *labels], scores),
        "comments": list(case.comments.items()),
    }
