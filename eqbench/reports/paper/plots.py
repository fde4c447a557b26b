"""What each plot of a report or a leaderboard shows. Only drawing one needs Matplotlib."""

from collections.abc import Iterator

from eqbench.agreement import Figure
from eqbench.agreement.order import HOLDS_FROM, MOSTLY_HOLDS_FROM
from eqbench.agreement.verdict import TENTATIVE_ALPHA
from eqbench.reports.analysis.report import Report
from eqbench.reports.formats.accuracy import SCORES, respondents
from eqbench.reports.formats.wording import RELIABLE_ALPHA, judges_of
from eqbench.reports.leaderboard.columns import KINDS, Columns, columns_of
from eqbench.reports.leaderboard.rankings import BASES, Ranking
from eqbench.reports.leaderboard.result import Leaderboard
from eqbench.reports.paper.layout import Panel, Plot, numbered
from eqbench.reports.paper.selection import about_scores, checked_orders, groups_in, heading_of, main_columns, marks_of


def plots_of(result: Report | Leaderboard) -> dict[str, Plot]:
    """Returns the plots that have something to show, by name. One that would not fit a page comes in parts."""
    plots = _of_a_report(result) if isinstance(result, Report) else _of_a_leaderboard(result)
    marks = marks_of(result)
    return {key: part for name, plot in plots for key, part in numbered(name, plot._replace(marks=marks)).items()}


def _of_a_report(report: Report) -> Iterator[tuple[str, Plot]]:
    bars = f"Bars are {report.settings.confidence:.0%} intervals."
    if (accuracy := report.accuracy) and accuracy.baseline:
        panel = Panel("", {name: {"": who.score} for name, who in respondents(accuracy)}, accuracy.baseline.score)
        caption = f"Scores against the known answers. {bars} The solid line, with its band, is the baseline."
        yield "accuracy", Plot(caption, SCORES[accuracy.kind], [panel], band="Baseline")
    yield "people", _people(report, bars)
    yield from _judges(report, bars)
    panels = [
        Panel(label, {name: {"": order.kept} for name, order in orders}) for label, orders in checked_orders(report)
    ]
    caption = (
        f"How much of people's ranking of the models each judge keeps: 1 is the same order, and 0 is chance. {bars} "
        f"The dotted lines are the lower bounds needed for an order to mostly hold ({MOSTLY_HOLDS_FROM:g}) and to hold "
        f"({HOLDS_FROM:g})."
    )
    yield "order", Plot(caption, "Ranking kept", panels, lines=(MOSTLY_HOLDS_FROM, HOLDS_FROM))


def _people(report: Report, bars: str) -> Plot:
    by_group: dict[str, dict[str, dict[str, Figure]]] = {}
    for label, dimension, group, people in groups_in(report):
        by_group.setdefault(group, {})[label] = {"": people.alpha[dimension.level]}
    caption = (
        f"Agreement among people on each dimension. {bars} The dotted lines are the customary bounds for tentative "
        f"({TENTATIVE_ALPHA:g}) and reliable ({RELIABLE_ALPHA:g}) agreement."
    )
    panels = [Panel(group, rows) for group, rows in by_group.items()]
    return Plot(caption, "Krippendorff's alpha", panels, lines=(TENTATIVE_ALPHA, RELIABLE_ALPHA))


def _judges(report: Report, bars: str) -> Iterator[tuple[str, Plot]]:
    agreement, correlation = [], []
    for dimension in report.rated_dimensions:
        judges = judges_of(report, dimension)
        title = heading_of(dimension)
        if dimension.single_ratings:
            correlation.append(Panel(title, {name: {"": judge.prediction.correlation} for name, judge in judges}))
        else:
            rows = {name: {"As scored": judge.agreement, "Rescaled": judge.rescaled} for name, judge in judges}
            agreement.append(Panel(title, rows, dimension.alpha))
    is_rescaled = any(row["Rescaled"].value is not None for panel in agreement for row in panel.rows.values())
    caption = (
        f"Each judge's chance-corrected agreement with one person. {bars} The solid line, with its band, is people's "
        "agreement with each other (Krippendorff's alpha)."
    ) + " Rescaled is the agreement once the judge's mean and spread are matched to people's." * is_rescaled
    yield "judges", Plot(caption, "Agreement", agreement, band="People's alpha")
    caption = f"Each judge's correlation with people, where an item has one rating. {bars}"
    yield "correlation", Plot(caption, "Correlation", correlation)


def _of_a_leaderboard(leaderboard: Leaderboard) -> Iterator[tuple[str, Plot]]:
    if not (main := main_columns(leaderboard)):
        return
    axis, (ranking, columns) = "Elo rating" if leaderboard.unit == "elo" else "Mean score", main[0]
    bars = "Bars are 95% intervals."
    yield "leaderboard", Plot(f"{about_scores(ranking, columns)} {bars}", axis, [_panel("", columns)])
    if len(judges := columns_of(leaderboard, ranking)) > 1:
        caption = f"The models' scores ({ranking.label}) with each judge. {bars}"
        yield "leaderboard_judges", Plot(caption, axis, [_panel(each.judge, each, columns) for each in judges])
    others = main[1:] if ranking is leaderboard.overall else main
    if len(others) > 1:
        names = {shown.judge for _, shown in others}
        panels = [_panel(_title(each, shown, len(names) > 1), shown, columns) for each, shown in others]
        judge = "the judge that is named" if len(names) > 1 else names.pop()
        caption = f"The models' scores on each dimension{f', with {judge}' * bool(judge)}. {bars}"
        yield "leaderboard_dimensions", Plot(caption, axis, panels, shares_axis=False)


def _title(ranking: Ranking, columns: Columns, names_judge: bool) -> str:
    remarks = [*["lower is better"] * columns.lowest_first, *[columns.judge or "no judge"] * names_judge]
    return f"{ranking.label} ({'; '.join(remarks)})" if remarks else ranking.label


def _panel(title: str, columns: Columns, ordered_by: Columns | None = None) -> Panel:
    rows = {}
    for model in (ordered_by or columns).models:
        scores = {
            kind: columns.rated[kind][model] for kind in ("people", "judge", "corrected") if kind in columns.rated
        }
        basis = next((score.basis for score in scores.values() if score.basis), None)
        failed = bool(columns.carry_over and not columns.carry_over.passed)
        # A partial figure, or one on fewer dimensions or from a failed check, does not belong beside the others.
        rows[f"{model} ({BASES[basis]})" if basis else model] = {
            KINDS[kind]: Figure(None) if score.partial or (score.basis and (columns.left_out or failed)) else score
            for kind, score in scores.items()
        }
    return Panel(title, rows)
