"""The three columns of one dimension, and how they differ."""

from dataclasses import dataclass, replace

import numpy as np

from eqbench.agreement import Figure
from eqbench.agreement.arrays import Floats, Mask
from eqbench.agreement.bradley_terry import Matchups
from eqbench.agreement.standings import Evidence, Resamples, Standings, compare_rankings, elo_standings, mean_standings
from eqbench.reports.analysis import Report
from eqbench.reports.leaderboard.scores import Answers


@dataclass(frozen=True, eq=False)
class Board:
    answers: Answers
    resamples: Resamples
    lowest_first: bool = False

    def figures(self) -> Report:
        answers = self.answers
        people, votes = answers.means(answers.people)
        evidence = Evidence(people, votes, np.full(len(votes), np.nan), answers.sample.batch)
        humans = self._standings(evidence)
        judges = {
            name: self._with_judge(evidence, humans, answers.means(own)[0]) for name, own in answers.judges.items()
        }
        return {
            "humans": self._as_json(humans),
            **{part: {name: one[own] for name, one in judges.items()} for part, own in _PARTS.items()},
            "panel": None if answers.panel is None else self._with_judge(evidence, humans, answers.panel),
        }

    @property
    def _models(self) -> list[str]:
        return self.answers.dataset.labels["model"][1]

    def _standings(self, evidence: Evidence) -> Standings:
        dataset, size = self.answers.dataset, len(self._models)
        first, second = (dataset.labels[side][0] for side in ("model", "model_b"))
        if not dataset.is_on_pairs:
            return mean_standings(evidence, first, size, self.resamples)
        usable: Mask = (first >= 0) & (second >= 0) & (first != second)
        return elo_standings(
            evidence.where(usable), Matchups(first[usable], second[usable], size), self.resamples.where(usable)
        )

    def _with_judge(self, evidence: Evidence, humans: Standings, scores: Floats) -> Report:
        alone, corrected = self._standings(Evidence.single(scores)), self._standings(replace(evidence, judge=scores))
        kendall, reversals = compare_rankings(alone, humans, self.resamples, evidence.votes > 0)
        return {
            "judge": self._as_json(alone),
            "corrected": self._as_json(corrected, with_tuning=True),
            "comparison": {
                "kendall": kendall.as_json(),
                "ratings_saved": _ratings_saved(humans, corrected, evidence.votes.sum()).as_json(),
                "reversals": [
                    {
                        "higher_by_judge": self._models[one.ahead],
                        "higher_by_people": self._models[one.behind],
                        "judge": one.by_one.as_json(),
                        "people": one.by_other.as_json(),
                        "is_clear": one.by_one.surely_over(0) and one.by_other.surely_under(0),
                    }
                    for one in sorted(reversals, key=lambda one: one.by_other.high or 0)
                ],
            },
        }

    def _as_json(self, standings: Standings, *, with_tuning: bool = False) -> Report:
        ranks, entries = standings.ranks(self.resamples.confidence, lowest_first=self.lowest_first), {}
        for at, (model, figure, rank) in enumerate(zip(self._models, standings.figures, ranks, strict=True)):
            entries[model] = {**figure.as_json(), "items": int(standings.items[at])}
            if rank:
                entries[model] |= dict(zip(("rank", "best_rank", "worst_rank"), rank, strict=True))
                entries[model] |= {"judge_weight": float(standings.tuning[at])} if with_tuning else {}
        return entries


_PARTS = {"judges": "judge", "corrected": "corrected", "comparisons": "comparison"}


def _ratings_saved(humans: Standings, corrected: Standings, ratings: float) -> Figure:
    """How many more of them people alone would need for intervals as narrow."""
    both = ~np.isnan(humans.variances + corrected.variances)
    if not corrected.variances[both].sum():
        return Figure.undefined("there is no interval to narrow")
    return Figure(max(0, round(ratings * (humans.variances[both].sum() / corrected.variances[both].sum() - 1))))
