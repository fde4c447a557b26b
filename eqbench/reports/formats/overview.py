"""The tables that span all dimensions."""

from collections.abc import Iterator

from eqbench.reports.analysis import Report
from eqbench.reports.formats.prose import multiplicity
from eqbench.reports.formats.table import Cell, Entry, Table, figure_cell, table, verdict_cell
from eqbench.reports.formats.wording import PANEL, judge_label, strength


def grid(report: Report) -> Table:
    has_panel = any(dimension["panel"] for dimension in report["dimensions"].values())
    rows: list[list[Entry]] = []
    for dimension in report["dimensions"].values():
        alpha = dimension["humans"]["alpha"][dimension["level"]]
        cell = figure_cell(alpha)
        row: list[Entry] = [
            dimension["label"],
            Cell(f"{cell.text} {strength(alpha, report['settings']['floor'])}".strip(), cell.aside, reason=cell.reason),
        ]
        row += map(verdict_cell, dimension["judges"].values())
        rows.append(
            [*row, verdict_cell(dimension["panel"]) if dimension["panel"] else "no panel"] if has_panel else row
        )
    judges = [judge_label(report, name) for name in report["judges"]] + [PANEL] * has_panel
    return table("Verdicts", ["Dimension", "People's agreement (alpha)", *judges], rows, [multiplicity(report)])


def across_dimensions(report: Report) -> Iterator[Table]:
    if report["exclusions"]:
        yield _with_and_without_exclusions(report)
    if halo := report["halo"]:
        sides = {"People": halo["people"]} | {judge_label(report, name): one for name, one in halo["judges"].items()}
        label_of = {key: dimension["label"] for key, dimension in report["dimensions"].items()}
        rows: list[list[Entry]] = [["Mean size, ignoring sign", *(side["mean_size"] for side in sides.values())]]
        for at, pair in enumerate(halo["people"]["pairs"]):
            rows.append(
                [
                    " and ".join(map(label_of.__getitem__, pair["dimensions"])),
                    *(side["pairs"][at]["pearson"] for side in sides.values()),
                ]
            )
        yield table(
            "Halo: correlations between dimensions", ["Dimensions", *sides], rows, ["Pearson's r over single ratings."]
        )
    yield _left_out(report)


def _with_and_without_exclusions(report: Report) -> Table:
    rows: list[list[Entry]] = []
    for key, dimension in report["dimensions"].items():
        label, everyone = dimension["label"], report["exclusions"]["with_them"][key]
        rows.append([label, "People's alpha", dimension["humans"]["alpha"][dimension["level"]], everyone["alpha"]])
        for name, judge in dimension["judges"].items():
            sides = (judge, everyone["judges"][name])
            rows.append([label, f"{judge_label(report, name)}: agreement", *(side["agreement"] for side in sides)])
            verdicts = (verdict_cell(side | {"holds_when_corrected": None}) for side in sides)
            rows.append([label, f"{judge_label(report, name)}: verdict", *verdicts])
    return table("With and without the excluded raters", ["Dimension", "Figure", "Without them", "With them"], rows)


def _left_out(report: Report) -> Table:
    rows: list[list[Entry]] = [[cause, count] for cause, count in report["left_out"].items()]
    dimensions = report["dimensions"].values()
    humans = [dimension["humans"] for dimension in dimensions]
    rows.append(
        ["People's scores with no second person's beside them", sum(one["items_with_one_score"] for one in humans)]
    )
    rows.append(
        [
            "People's answers of not applicable",
            sum(one["not_applicable"]["count"] for one in humans if one["not_applicable"]),
        ]
    )
    for name in report["judges"]:
        judges, label = [dimension["judges"][name] for dimension in dimensions], judge_label(report, name)
        rows.append([f"{label}: scores lost to failed calls", sum(judge["failed_calls"] for judge in judges)])
        rows.append([f"{label}: no score where people gave one", sum(judge["unscored_items"] for judge in judges)])
    return table(
        "What the figures leave out",
        ["Cause", "Count"],
        rows,
        ["Scores and answers are counted once for each dimension."],
    )
