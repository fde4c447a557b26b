"""The first screen of the tuning report: the judges side by side, and each try's gain. Neither needs a verdict."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import fmean

from eqbench.agreement import Figure
from eqbench.reports.analysis.dimension import DimensionResult
from eqbench.reports.analysis.report import Report
from eqbench.reports.formats.summary import against_whom
from eqbench.reports.formats.table import Block, Cell, Heading, Row, Table, figure_cell, table
from eqbench.reports.formats.wording import judge_label, number
from eqbench.reports.results.study import TryResult, TuningSplit
from eqbench.words import counted, listed

_OUTCOMES = {
    "gain": "gains",
    "no_gain": "no clear gain",
    "worse": "worse",
    "too_many_failures": "failed too often",
    "unfinished": "unfinished",
    "skipped": "skipped",
}


def is_on_tuning_items(report: Report) -> bool:
    return bool(report.split and report.split.shown == "tuning")


def notices(split: TuningSplit) -> Iterator[str]:
    """Yields what the report on the other items says of tuning."""
    if split.tries:
        kept = f"kept {listed(split.variants)}" if split.variants else "kept none"
        yield f"Tuning tried {counted(split.tries, 'prompt')} on those items, and {kept}."
    if names := split.only_on_tuning:
        yield f"Tried on the tuning items alone, and so not in this report: {listed(names)}."


def blocks(report: Report) -> Iterator[Block]:
    yield Heading("The judges side by side")
    dimensions = [each for each in report.rated_dimensions if each.judges]
    yield from filter(None, [against_whom(report)])
    yield from _closest(report, dimensions)
    yield from (_side_by_side(report, dimension) for dimension in dimensions)
    if not dimensions:
        yield "No judge has scored an item that people rated here."
    elif any(len(each.judges) > 1 for each in dimensions):
        yield (
            "Agreement is corrected for chance: 1 is perfect, and a constant judge gets 0. The distance behind the "
            "best is a paired difference in agreement, and is clear only where its interval leaves out 0. The best of "
            "several looks better here than it will on new items."
        )
    for judge, results in by_judge(report.split.results or [] if report.split else []):
        yield Heading(f"Tries at the prompt of {judge}")
        yield conclusion(results)
        yield tries_table(results)
        drafts = {result.guidance: result.number for result in reversed(results) if result.guidance}
        yield from (f"The guidance of try {at}: {' '.join(text.split())}" for text, at in reversed(drafts.items()))


def _agreements(dimension: DimensionResult) -> dict[str, float]:
    figures = {name: judge.agreement.value for name, judge in dimension.judges.items()}
    return {name: value for name, value in figures.items() if value is not None}


def _closest(report: Report, dimensions: list[DimensionResult]) -> Iterator[str]:
    tables = list(filter(None, map(_agreements, dimensions)))
    means = {
        name: fmean(each[name] for each in tables)
        for name in report.judges
        if tables and all(name in each for each in tables)
    }
    if means:
        in_order = sorted(means, key=means.__getitem__, reverse=True)
        figures = (f"{judge_label(report, name)} {number(means[name])}" for name in in_order)
        mean = f", as a mean over {len(tables)} dimensions" if len(tables) > 1 else ""
        yield f"Agreement with people{mean}: {', '.join(figures)}."


def _behind(dimension: DimensionResult, name: str, best: str | None) -> Figure | str | None:
    for pair in dimension.among_judges.pairs if dimension.among_judges else ():
        if {*pair.judges} == {name, best}:
            lead = pair.lead.agreement
            if pair.judges[0] == best or lead.value is None:
                return lead
            low, high = (None if bound is None else -bound for bound in (lead.high, lead.low))
            return Figure(-lead.value, low, high, lead.reason)
    return "the best" if name == best else None


def _side_by_side(report: Report, dimension: DimensionResult) -> Table:
    agreements = _agreements(dimension)
    names = sorted(dimension.judges, key=lambda name: -agreements.get(name, -2))
    best, rows = names[0] if agreements else None, list[Row]()
    for name in names:
        judge = dimension.judges[name]
        of = f"of {judge.partial.of:,} items" if judge.partial else ""
        scored = f"partial: {judge.partial.items:,} {of}" if judge.partial else counted(judge.prediction.items, "item")
        figures = [judge.agreement, judge.prediction.correlation, judge.bias, judge.mae]
        behind = [_behind(dimension, name, best)] if len(names) > 1 else []
        rows.append([Cell(judge_label(report, name), scored), figures[0], *behind, *figures[1:]])
    columns = ["Judge", "Agreement", *["Behind the best"] * (len(names) > 1), "Correlation", "Bias", "Mean error"]
    alpha = f"People's own agreement is {figure_cell(dimension.alpha)}." if dimension.alpha.value is not None else ""
    return table(dimension.label, columns, rows, [alpha])


def by_judge(results: Sequence[TryResult]) -> list[tuple[str, list[TryResult]]]:
    return [(judge, list(own)) for judge, own in groupby(results, key=lambda result: result.judge)]


def conclusion(results: Sequence[TryResult]) -> str:
    """Says what came of one judge's tries."""
    judge, sentences = results[0].judge, list[str]()
    for kept in (result for result in results if result.variant):
        if kept.is_erased:
            sentences.append(f"{kept.variant} cannot be run again, because a rater whom it learned from has withdrawn.")
        elif kept.gain.surely_over(0):
            sentences.append(
                f"Try {kept.number} is kept as {kept.variant}. It agrees with people better than {judge} does, by "
                f"{figure_cell(kept.gain)}. The best of several tries tends to gain less on new items."
            )
        else:
            sentences.append(f"Try {kept.number} was kept as {kept.variant}, but its gain is no longer clear.")
    scored = [result for result in results if result.family and not result.is_erased]
    if unfinished := sum(result.outcome == "unfinished" and not result.is_erased for result in results):
        count = counted(unfinished, "try", "tries")
        sentences.append(f"Not scored in full yet: {count}. If the run has stopped, tuning again does what is missing.")
    if scored and not any(result.variant or result.outcome == "gain" for result in scored):
        sentences.insert(0, f"No try shows a gain, so {judge} stays as it is.")
        if most := max((each.gain.high for each in scored if each.gain.high and each.gain.high > 0), default=0):
            items = counted(max(result.items for result in scored), "item")
            sentences.insert(1, f"On {items}, a gain of up to {number(most)} could have been missed.")
    text = " ".join(sentences) or f"No try has a result that stands, so {judge} stays as it is."
    return "Simulated data. " * results[0].simulated + text


def tries_table(results: Sequence[TryResult]) -> Table:
    rows: list[Row] = []
    for result in results:
        outcome = f"kept as {result.variant}" if result.variant else _OUTCOMES[result.outcome]
        asides = ["erased"] * result.is_erased + [f"{result.unanswered:.0%} unanswered"] * (result.unanswered > 0)
        figures = [result.gain, result.before, result.after, f"{result.items:,}"] if result.family else [None] * 4
        rows.append([str(result.number), Cell(outcome, ", ".join(asides)), *figures, Cell("", result.tried)])
    groups = list(dict.fromkeys(result.group for result in results))
    notes = [f"Try {result.number}: {result.gain.reason}" for result in results if result.outcome == "skipped"]
    if len(groups) > 1:
        for group in groups:
            numbers = listed(str(result.number) for result in results if result.group == group)
            notes.append(f"Against {f'the group {group}' if group else 'the raters with no group'}: {numbers}.")
    if families := sorted({result.family for result in results} - {0}):
        who = f"the group {groups[0]}" if len(groups) == 1 and groups[0] else "people"
        notes.append(
            f"The gain is in agreement with {who}, as a mean over the dimensions, on items that no try learned from. "
            f"The 95% intervals are paired, and corrected for {' or '.join(map(str, families))} "
            f"{'try' if families == [1] else 'tries'}."
        )
    columns = ["Try", "Result", "Gain", "Judge's agreement", "Try's agreement", "Items", "What it adds"]
    return table("Tries", columns, rows, notes)
