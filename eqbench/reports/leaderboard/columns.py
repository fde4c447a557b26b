"""The leaderboard's scores, arranged for its tables."""

import math
from typing import NamedTuple

from eqbench.agreement import Figure
from eqbench.reports.formats.table import Cell
from eqbench.reports.formats.wording import distinct
from eqbench.reports.leaderboard.rankings import (
    CarryOver,
    JudgeRanking,
    ModelScore,
    ModelScores,
    Ranking,
    RankingComparison,
)
from eqbench.reports.leaderboard.result import Leaderboard

KINDS = {"judge": "The judge alone", "people": "People alone", "corrected": "Corrected"}


class Columns(NamedTuple):
    """One table has people's scores and, if there is a judge, its scores alone and as corrected."""

    judge: str
    scores: dict[str, ModelScores]
    comparison: RankingComparison | None = None
    # The labels of the dimensions that the new models' corrected figures lack, where the others' have them.
    left_out: tuple[str, ...] = ()
    lowest_first: bool = False

    @property
    def carry_over(self) -> CarryOver | None:
        return self.comparison.carry_over if self.comparison else None

    @property
    def models(self) -> list[str]:
        columns = list(reversed(self.scores.values()))

        def place(score: ModelScore) -> float:
            if not (score.rank and score.value is not None):
                return math.inf
            if self.left_out:
                # The figures do not compare, so a new model comes before the one whose rank it would take.
                return score.rank - bool(score.basis) / 2
            return round(score.value if self.lowest_first else -score.value, 9)

        return sorted(self.scores["people"], key=lambda model: [place(column[model]) for column in columns])

    @property
    def rated(self) -> dict[str, ModelScores]:
        """Leaves out the columns that have no figure at all."""
        columns = self.scores.items()
        return {kind: column for kind, column in columns if any(score.value is not None for score in column.values())}


def columns_of(leaderboard: Leaderboard, ranking: Ranking) -> list[Columns]:
    lowest_first = ranking.direction == "higher_is_worse"

    def columns(name: str, judge: JudgeRanking) -> Columns:
        scores = {"judge": judge.judge, "people": ranking.humans, "corrected": judge.corrected}
        labels = (leaderboard.dimensions[key].label for key in ranking.left_out_by(judge))
        return Columns(name, scores, judge.comparison, tuple(labels), lowest_first)

    tables = [columns(distinct(name, "judge"), ranking.by_judge(name)) for name in ranking.judges]
    if ranking.panel:
        tables.append(columns("the panel", ranking.panel))
    is_rated = any(score.items for score in ranking.humans.values())
    return tables or [Columns("", {"people": ranking.humans}, lowest_first=lowest_first)] * is_rated


def rankings_of(leaderboard: Leaderboard) -> list[Ranking]:
    """Puts the overall ranking first, unless it only repeats the one dimension."""
    overall, dimensions = leaderboard.overall, list(leaderboard.dimensions.values())
    if overall and (len(dimensions) > 1 or overall.judges.keys() != dimensions[0].judges.keys()):
        return [overall, *dimensions]
    return dimensions


def score_cell(leaderboard: Leaderboard, figure: Figure) -> Cell:
    if figure.value is None:
        return Cell("none")
    spec = "z.0f" if leaderboard.unit == "elo" else "z.2f"
    bounds = "" if figure.low is None else f"[{figure.low:{spec}}, {figure.high:{spec}}]"
    if isinstance(figure, ModelScore) and figure.partial:
        bounds = f"{bounds} partial, not ranked".strip()
    elif isinstance(figure, ModelScore) and figure.rank and not figure.best_rank:
        bounds = f"about rank {figure.rank}"
    elif isinstance(figure, ModelScore) and figure.rank:
        best, worst = figure.best_rank, figure.worst_rank
        bounds = f"{bounds} rank {best if best == worst else f'{best}–{worst}'}".strip()
    return Cell(f"{figure.value:{spec}}", bounds)
