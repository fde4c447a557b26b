"""The few tables that a paper prints. Each one's title is its caption."""

from collections.abc import Iterator
from dataclasses import replace

from eqbench.reports.analysis.report import Report
from eqbench.reports.formats import accuracy
from eqbench.reports.formats.table import Row, Table, alpha_cell, table, verdict_cell
from eqbench.reports.formats.wording import HOLDS, ORDERS, VERDICTS, VerdictWords, judges_of
from eqbench.reports.leaderboard.formats import scores_table
from eqbench.reports.leaderboard.result import Leaderboard
from eqbench.reports.paper.selection import about_scores, checked_orders, groups_in, heading_of, main_columns
from eqbench.words import counted

# A table whose first column has this title gets its values as subheadings.
GROUPED_BY = "On"


def printed_tables(result: Report | Leaderboard) -> dict[str, Table]:
    """Returns the tables that have rows, by name."""
    tables = _of_a_report(result) if isinstance(result, Report) else _of_a_leaderboard(result)
    return {name: each for name, each in tables if each.rows}


def _of_a_report(report: Report) -> Iterator[tuple[str, Table]]:
    brackets = f"Brackets give {report.settings.confidence:.0%} intervals."
    if (known := report.accuracy) and known.baseline:
        scores = accuracy.scores_table(known, known.baseline)
        caption = f"Scores against the known answers, {scores.title.lower()}. {brackets}"
        yield "accuracy", replace(scores, title=caption, notes=scores.notes if known.models else [])
    yield "people", _people(report, brackets)
    yield "verdicts", _verdicts(report, brackets)
    yield "correlation", _correlation(report, brackets)
    yield "order", _order(report, brackets)


def _people(report: Report, brackets: str) -> Table:
    groups = [entry for entry in groups_in(report) if entry[-1].items]
    is_grouped = any(group for _, _, group, _ in groups)
    rows: list[Row] = []
    for label, dimension, group, people in groups:
        alpha = alpha_cell(people.alpha[dimension.level], report.settings.floor)
        rows.append([*[group or "Everyone"] * is_grouped, label, len(people.raters), people.items, alpha, people.raw])
    rows.sort(key=lambda row: str(row[0]) * is_grouped)
    caption = (
        "Agreement among people, on the items with at least two ratings. Alpha is Krippendorff's: 0 is chance and 1 is "
        f"perfect. Identical is the share of pairs of ratings that are the same. {brackets}"
    )
    return table(caption, [*[GROUPED_BY] * is_grouped, "Dimension", "Raters", "Items", "Alpha", "Identical"], rows)


def _meanings(words: dict[str, VerdictWords], shown: set[str]) -> str:
    return " ".join(f"{each.label.capitalize()}: {each.meaning}." for name, each in words.items() if name in shown)


def _verdicts(report: Report, brackets: str) -> Table:
    judges = [
        (dimension, name, judge)
        for dimension in report.rated_dimensions
        for name, judge in judges_of(report, dimension)
        if not dimension.single_ratings
    ]
    rows: list[Row] = [
        [heading_of(dimension), name, judge.items, judge.agreement, judge.gap, judge.bias, verdict_cell(judge)]
        for dimension, name, judge in judges
    ]
    caption = (
        "Can a judge's score replace a person's? Agreement is with one person, beyond chance. The gap is that minus "
        f"people's alpha, and bias is the judge's score minus people's mean. {brackets}"
    )
    notes = [_meanings(VERDICTS, {judge.verdict for _, _, judge in judges})]
    if any(judge.holds_when_corrected is not None for _, _, judge in judges):
        notes.append(
            f"{HOLDS} marks a pass or failure that also holds under Bonferroni's correction, for "
            f"{counted(report.verdicts.drawn, 'verdict')} in all."
        )
    return table(caption, [GROUPED_BY, "Judge", "Items", "Agreement", "Gap", "Bias", "Verdict"], rows, notes)


def _correlation(report: Report, brackets: str) -> Table:
    rows: list[Row] = [
        [heading_of(dimension), name, figures.items, figures.correlation, figures.error, figures.constant_error]
        for dimension in report.rated_dimensions
        for name, judge in judges_of(report, dimension)
        for figures in [judge.prediction] * dimension.single_ratings
    ]
    caption = (
        "Each judge against people, where an item has one rating. It is not known how well another person would do, "
        f"so there is no verdict. A constant is a judge that always gives the same score. {brackets}"
    )
    return table(caption, [GROUPED_BY, "Judge", "Items", "Correlation", "Error", "A constant's error"], rows)


def _order(report: Report, brackets: str) -> Table:
    orders = [(label, name, order) for label, judges in checked_orders(report) for name, order in judges]
    rows: list[Row] = [
        [label, name, order.kept, len(order.misordered) if order.models else None, ORDERS[order.verdict].label]
        for label, name, order in orders
    ]
    caption = (
        "Can a judge's ranking of the models stand? Kept is how much of people's ranking it keeps: 1 is the same order "
        "and 0 is chance. Misordered counts the pairs of models that people tell apart and the judge reverses. "
        f"{brackets}"
    )
    notes = [_meanings(ORDERS, {order.verdict for _, _, order in orders})]
    return table(caption, [GROUPED_BY, "Judge", "Kept", "Misordered", "Order"], rows, notes)


def _of_a_leaderboard(leaderboard: Leaderboard) -> Iterator[tuple[str, Table]]:
    for ranking, columns in main_columns(leaderboard)[:1]:
        unit = "Elo ratings" if leaderboard.unit == "elo" else "means"
        caption = f"{about_scores(ranking, columns)} They are {unit}, with 95% intervals and ranges of rank."
        yield "leaderboard", replace(scores_table(leaderboard, columns), title=caption)
