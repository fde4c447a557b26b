"""The parts of a result that both the plots and the LaTeX tables show."""

from collections.abc import Iterator

from eqbench.reports.analysis.dimension import DimensionResult
from eqbench.reports.analysis.people import PeopleAgreement
from eqbench.reports.analysis.report import Report
from eqbench.reports.formats.overview import overall_orders
from eqbench.reports.formats.wording import judges_of
from eqbench.reports.leaderboard.columns import Columns, columns_of, rankings_of
from eqbench.reports.leaderboard.order import Order
from eqbench.reports.leaderboard.rankings import Ranking
from eqbench.reports.leaderboard.result import Leaderboard
from eqbench.reports.paper.report_tables import is_simulated
from eqbench.words import listed


def marks_of(*results: Report | Leaderboard) -> str:
    """Returns what must be said wherever one of their figures shows."""
    return worded_marks(
        simulated=any(is_simulated(each) if isinstance(each, Report) else each.simulated for each in results),
        provisional=any(each.provisional for each in results),
        out_of_date=any(each.out_of_date for each in results),
    )


def worded_marks(*, simulated: bool, provisional: bool, out_of_date: bool = False) -> str:
    return " ".join(["Simulated data."] * simulated + ["Provisional."] * provisional + ["Out of date."] * out_of_date)


def heading_of(dimension: DimensionResult) -> str:
    return dimension.label + (f", against {dimension.reference}" if dimension.reference else "")


def groups_in(report: Report) -> Iterator[tuple[str, DimensionResult, str, PeopleAgreement]]:
    """Yields each rated dimension's label, and its figures for each group. A lone group has no name."""
    labels = [dimension.label for dimension in report.dimensions.values()]
    for key, dimension in report.dimensions.items():
        label = f"{dimension.label} ({key})" if labels.count(dimension.label) > 1 else dimension.label
        groups = {name: group.humans for name, group in dimension.groups.items()} or {"": dimension.humans}
        yield from ((label, dimension, name, people) for name, people in groups.items() if people.scores)


def checked_orders(report: Report) -> Iterator[tuple[str, list[tuple[str, Order]]]]:
    """Yields the judges' orders, overall and on each dimension, where any could be checked."""
    by_dimension = (
        (dimension.label, [(name, judge.order) for name, judge in judges_of(report, dimension)])
        for dimension in report.rated_dimensions
    )
    for label, orders in [("Overall", overall_orders(report)), *by_dimension]:
        if any(order.models for _, order in orders):
            yield label, orders


def main_columns(leaderboard: Leaderboard) -> list[tuple[Ranking, Columns]]:
    """Picks one table for each ranking. It is the panel's if there is one, so no judge is chosen for its result."""
    main = []
    for ranking in rankings_of(leaderboard) if len(leaderboard.models) > 1 else ():
        if tables := [columns for columns in columns_of(leaderboard, ranking) if columns.rated]:
            main.append((ranking, tables[-1] if ranking.panel else max(tables, key=_models_ranked)))
    return main


def _models_ranked(columns: Columns) -> int:
    return sum(bool(score.rank) for score in columns.scores.get("judge", {}).values())


def about_scores(ranking: Ranking, columns: Columns) -> str:
    """Says in a caption whose scores these are."""
    people = f"people (the group {ranking.reference})" if ranking.reference else "people"
    judge = "the panel of judges" if columns.judge == "the panel" else columns.judge
    sources = {"judge": f"by {judge} alone", "people": f"by {people} alone", "corrected": "corrected (PPI++)"}
    shown = listed(text for kind, text in sources.items() if kind in columns.rated)
    return f"The models' scores ({ranking.label}), {shown}." + " Lower is better." * columns.lowest_first
