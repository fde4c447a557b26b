"""The tables that span all dimensions."""

from collections.abc import Iterator
from dataclasses import replace

from eqbench.reports.analysis.report import Exclusions, Report
from eqbench.reports.formats.prose import multiplicity
from eqbench.reports.formats.table import Cell, Row, Table, figure_cell, table, verdict_cell
from eqbench.reports.formats.wording import PANEL, judge_label, strength


def grid(report: Report) -> Table:
    has_panel, rows = any(dimension.panel for dimension in report.dimensions.values()), list[Row]()
    for dimension in report.dimensions.values():
        cell, word = figure_cell(dimension.alpha), strength(dimension.alpha, report.settings.floor)
        alpha = Cell(f"{cell.text} {word}".strip(), cell.aside, reason=cell.reason)
        panel = verdict_cell(dimension.panel) if dimension.panel else Cell("no panel")
        rows.append([dimension.label, alpha, *map(verdict_cell, dimension.judges.values()), *[panel] * has_panel])
    judges = [judge_label(report, name) for name in report.judges] + [PANEL] * has_panel
    return table("Verdicts", ["Dimension", "People's agreement (alpha)", *judges], rows, [multiplicity(report)])


def across_dimensions(report: Report) -> Iterator[Table]:
    if report.exclusions:
        yield _with_and_without(report, report.exclusions)
    if halo := report.halo:
        sides = [halo.people, *halo.judges.values()]
        rows: list[Row] = [["Mean size, ignoring sign", *(side.mean_size for side in sides)]]
        for index, pair in enumerate(halo.people.pairs):
            labels = " and ".join(report.dimensions[key].label for key in pair.dimensions)
            rows.append([labels, *(side.pairs[index].pearson for side in sides)])
        columns = ["Dimensions", "People", *(judge_label(report, name) for name in halo.judges)]
        yield table("Halo: correlations between dimensions", columns, rows, ["Pearson's r over single ratings."])
    yield _left_out(report)


def _with_and_without(report: Report, excluded: Exclusions) -> Table:
    rows: list[Row] = []
    for key, dimension in report.dimensions.items():
        label, everyone = dimension.label, excluded.with_them[key]
        rows.append([label, "People's alpha", dimension.alpha, everyone.alpha])
        for name, judge in dimension.judges.items():
            sides = (replace(judge, holds_when_corrected=None), everyone.judges[name])
            rows.append([label, f"{judge_label(report, name)}: agreement", *(side.agreement for side in sides)])
            rows.append([label, f"{judge_label(report, name)}: verdict", *map(verdict_cell, sides)])
    return table("With and without the excluded raters", ["Dimension", "Figure", "Without them", "With them"], rows)


def _left_out(report: Report) -> Table:
    humans = [dimension.humans for dimension in report.dimensions.values()]
    alone = sum(people.items_with_one_score for people in humans)
    not_applicable = sum(people.not_applicable.count for people in humans if people.not_applicable)
    rows: list[Row] = [*report.left_out.items(), ("People's scores with no second person's beside them", alone)]
    rows.append(["People's answers of not applicable", not_applicable])
    for name in report.judges:
        judges, label = [dimension.judges[name] for dimension in report.dimensions.values()], judge_label(report, name)
        rows.append([f"{label}: scores lost to failed calls", sum(judge.failed_calls for judge in judges)])
        rows.append([f"{label}: no score where people gave one", sum(judge.unscored_items for judge in judges)])
    note = "Scores and answers are counted once for each dimension."
    return table("What the figures leave out", ["Cause", "Count"], rows, [note])
