"""The leaderboard as tables and sentences, for the terminal, and with interval plots for a page."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from django.utils.safestring import SafeString

from eqbench.agreement import Figure
from eqbench.reports.formats.charts import Context, span
from eqbench.reports.formats.html import render_template, standalone
from eqbench.reports.formats.table import Block, Cell, Heading, Row, Table, table
from eqbench.reports.formats.wording import counted, distinct, in_full
from eqbench.reports.leaderboard.rankings import (
    JudgeRanking,
    ModelScore,
    ModelScores,
    OverallRanking,
    Ranking,
    RankingComparison,
)
from eqbench.reports.leaderboard.study import Leaderboard

MOST_REVERSALS = 10
_KINDS = {"judge": "The judge alone", "people": "People alone", "corrected": "Corrected"}
_DIRECTIONS = {
    "higher_is_worse": "More is worse here, so the lowest comes first.",
    "neither": "Neither end is better here.",
}


class _Columns(NamedTuple):
    """One table has people's scores and, if there is a judge, its scores alone and as corrected."""

    judge: str
    scores: dict[str, ModelScores]
    comparison: RankingComparison | None = None

    @property
    def models(self) -> list[str]:
        columns = list(reversed(self.scores.values()))
        return sorted(self.scores["people"], key=lambda model: [column[model].rank or math.inf for column in columns])

    @property
    def rated(self) -> dict[str, ModelScores]:
        """Leaves out the columns that have no figure at all."""
        return {kind: column for kind, column in self.scores.items() if any(score.rank for score in column.values())}


def _columns(ranking: Ranking) -> list[_Columns]:
    def columns(name: str, judge: JudgeRanking) -> _Columns:
        return _Columns(
            name, {"judge": judge.judge, "people": ranking.humans, "corrected": judge.corrected}, judge.comparison
        )

    tables = [
        columns(distinct(name, "judge"), JudgeRanking(scores, ranking.corrected[name], ranking.comparisons[name]))
        for name, scores in ranking.judges.items()
    ]
    if ranking.panel:
        tables.append(columns("the panel", ranking.panel))
    is_rated = any(score.items for score in ranking.humans.values())
    return tables or [_Columns("", {"people": ranking.humans})] * is_rated


def _rankings(leaderboard: Leaderboard) -> list[Ranking]:
    """Puts the overall ranking first, unless it only repeats the one dimension."""
    overall, dimensions = leaderboard.overall, list(leaderboard.dimensions.values())
    if overall and (len(dimensions) > 1 or overall.judges.keys() != dimensions[0].judges.keys()):
        return [overall, *dimensions]
    return dimensions


def _cell(leaderboard: Leaderboard, figure: Figure) -> Cell:
    if figure.value is None:
        return Cell("none")
    spec = "z.0f" if leaderboard.unit == "elo" else "z.2f"
    bounds = "" if figure.low is None else f"[{figure.low:{spec}}, {figure.high:{spec}}]"
    if isinstance(figure, ModelScore):
        best, worst = figure.best_rank, figure.worst_rank
        bounds = f"{bounds} rank {best if best == worst else f'{best}–{worst}'}".strip()
    return Cell(f"{figure.value:{spec}}", bounds)


def _blocks(leaderboard: Leaderboard, columns: _Columns) -> Iterator[Table | str]:
    shown, models = columns.rated or columns.scores, columns.models
    rows: list[Row] = [[model, *(_cell(leaderboard, column[model]) for column in shown.values())] for model in models]
    reasons: dict[tuple[str, str], list[str]] = {}
    for kind, column in columns.scores.items():
        for model in models if any(score.items for score in column.values()) else ():
            if reason := column[model].reason:
                reasons.setdefault((_KINDS[kind], reason), []).append(model)
    notes = [f"{kind}, {', '.join(names)}: {reason}." for (kind, reason), names in reasons.items()]
    title = f"With {columns.judge}" if columns.judge else "By people"
    yield table(title, ["Model", *(_KINDS[kind] for kind in shown)], rows, notes)
    if not (comparison := columns.comparison) or comparison.kendall.value is None:
        return
    saved, reversals = comparison.ratings_saved.value, comparison.reversals
    text = f"Kendall's tau between the judge's ranking and people's is {in_full(comparison.kendall)}. They order "
    differing = f"{counted(len(reversals), 'pair')} of models differently, {sum(pair.is_clear for pair in reversals)}"
    text += f"{differing} clearly." if reversals else "no two models differently."
    yield text if saved is None else f"{text} Human ratings that the judge saved: about {saved:,.0f}."
    if reversals:
        rows = []
        for pair in reversals[:MOST_REVERSALS]:
            gaps = _cell(leaderboard, pair.judge), _cell(leaderboard, pair.people)
            rows.append([pair.higher_by_judge, pair.higher_by_people, *gaps, "yes" if pair.is_clear else "no"])
        titles = ["Higher by the judge", "Higher by people", "The judge's gap", "People's gap", "Clear"]
        yield table("Ordered differently", titles, rows, ["The JSON has them all." * (len(reversals) > MOST_REVERSALS)])


def _about(ranking: Ranking) -> str:
    if ranking.reason:
        return f"There is no ranking: {ranking.reason}."
    if not _columns(ranking):
        return "Nobody has scored this."
    if isinstance(ranking, OverallRanking):
        scale = " It runs from {} to {}.".format(*ranking.range) if ranking.range else ""
        return f"The mean of each rating's dimensions, turned so that more is better.{scale}"
    return _DIRECTIONS.get(ranking.direction, "")


def _probe_row(label: str, *figures: Figure | None) -> Row:
    """Names the probe in each reason, since a table's notes name only the column."""
    why = f"for {label.lower()}, "
    return [label, *(replace(cell, reason=why + cell.reason) if cell and cell.reason else cell for cell in figures)]


def _probes(leaderboard: Leaderboard) -> Iterator[Table]:
    meaning = (
        "The share of wins that go to the side with the trait, a tie counting half; 0.50 is no lean."
        if leaderboard.unit == "elo"
        else "The overall score of items with the trait, minus that of the others."
    )
    meaning += " People may lean too, for good reason: the excess is the judge's figure minus theirs."
    for judge, probes in leaderboard.probes.items():
        by_label = {
            "The side shown first": probes.first_position,
            "The same winner in both orders": probes.same_winner,
            "Longer replies": probes.longer,
            "Its own family": probes.own_family,
        }
        rows = [
            _probe_row(label, probe.judge, probe.people, probe.excess) for label, probe in by_label.items() if probe
        ]
        family = f"Its family is taken to be {', '.join(models)}." if (models := probes.own_family.models) else ""
        yield table(f"What sways {judge}", ["Probe", "The judge", "People", "Excess"], rows, [meaning, family])


def _notices(leaderboard: Leaderboard) -> list[str]:
    return ["Simulated data. The figures describe the simulation."] * leaderboard.simulated + leaderboard.notes


def _method(leaderboard: Leaderboard) -> str:
    elo = "Ratings are soft Bradley-Terry strengths on the Elo scale, centred on 1200"
    return (
        f"{elo if leaderboard.unit == 'elo' else 'Scores are means'}. Intervals and ranges of rank are 95%, over whole "
        f"{leaderboard.resampled} ({leaderboard.resamples:,} resamples), with the raters taken as given. Corrected is "
        "PPI++: the judge's scores on everything, debiased by the human-rated sample."
    )


def document(leaderboard: Leaderboard) -> Iterator[Block]:
    yield Heading(f"Leaderboard: {leaderboard.study}", is_title=True)
    yield from _notices(leaderboard)
    for ranking in _rankings(leaderboard):
        yield Heading(ranking.label)
        yield from filter(None, [_about(ranking)])
        for columns in _columns(ranking):
            yield from _blocks(leaderboard, columns)
    if leaderboard.probes:
        yield Heading("Bias probes")
        yield from _probes(leaderboard)
    yield _method(leaderboard)


def _ticks(least: float, width: float) -> list[float]:
    """Picks at most five round values, at a step of 1, 2 or 5 times a power of ten."""
    power = 10 ** math.floor(math.log10(width / 4))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= width / 4)
    return [step * index for index in range(math.ceil(least / step), math.floor((least + width) / step) + 1)]


def _plot(columns: _Columns) -> Context | None:
    """Positions are percentages of the width."""
    rated = columns.rated
    scores = (score for column in rated.values() for score in column.values())
    ends = [end for score in scores for end in (score.value, score.low, score.high) if end is not None]
    if not ends or not (width := max(ends) - (least := min(ends))):
        return None

    def position(value: float) -> float:
        return float(round(5 + 90 * (value - least) / width, 2))

    def marks(model: str) -> Iterator[Context]:
        for index, (kind, column) in enumerate(rated.items(), 1):
            if mark := span(column[model], position):
                yield mark | {"kind": kind, "y": round(100 * index / (len(rated) + 1))}

    return {
        "ticks": [{"x": position(tick), "label": f"{tick:zg}"} for tick in _ticks(least, width)],
        "kinds": [(kind, _KINDS[kind]) for kind in rated],
        "rows": [(model, list(marks(model))) for model in columns.models],
    }


def as_fragment(leaderboard: Leaderboard) -> SafeString:
    def part(columns: _Columns) -> Context:
        scores, *rest = _blocks(leaderboard, columns)
        blocks = [{"table" if isinstance(block, Table) else "text": block} for block in rest]
        return {"scores": scores, "plot": _plot(columns), "blocks": blocks}

    rankings = [
        {"label": ranking.label, "about": _about(ranking), "parts": list(map(part, _columns(ranking)))}
        for ranking in _rankings(leaderboard)
    ]
    context: Context = {"notices": _notices(leaderboard), "rankings": rankings, "probes": list(_probes(leaderboard))}
    return render_template("reports/leaderboard.html", context | {"method": _method(leaderboard)})


def as_html(leaderboard: Leaderboard) -> str:
    return standalone(f"Leaderboard: {leaderboard.study}", as_fragment(leaderboard))
