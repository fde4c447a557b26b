"""The three questions about a judge, and the use that their answers allow."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from eqbench.agreement import Verdict
from eqbench.agreement.order import OrderVerdict
from eqbench.agreement.outliers import Outlier, outliers
from eqbench.agreement.worth import Worth
from eqbench.reports.analysis.data import DimensionData, JudgeScores
from eqbench.reports.analysis.verdicts import JudgeVerdict, verdict_on
from eqbench.reports.leaderboard.order import UNORDERED, Order, OrderChecker
from eqbench.reports.leaderboard.scores import RankingData
from eqbench.reports.results import Result

Use = Literal["scores", "ranking", "none"]


class DecidingRater(Result):
    """`verdict` is the one without this rater. Where that leaves too little data, it is without their leniency."""

    rater: str
    leniency: float | None
    verdict: Verdict
    is_left_out: bool


class JudgeAnswers(JudgeVerdict):
    """`use` is what the `verdict` and the `order` allow together, and `caveat` a few words that qualify it."""

    order: Order
    worth: Worth
    hangs_on: list[DecidingRater]
    use: Use
    caveat: str | None


@dataclass(frozen=True, eq=False)
class Examiner:
    """Answers the questions against one group of people. Without `ranking`, the dimension has no order."""

    data: DimensionData
    ranking: RankingData | None

    def answers(self, judge: JudgeScores, *names: str) -> JudgeAnswers:
        """`names` are the judge's own, or those of the panel's members."""
        comparison, get_worth = self.data.compare_with_worth(judge)
        verdict, order = verdict_on(self.data, judge, comparison), self._order(*names)
        if verdict.verdict == Verdict.TOO_LITTLE_DATA:
            worth, hangs_on = Worth(None, None, "there is too little data for a verdict"), []
        else:
            worth, hangs_on = get_worth(), self._deciding_raters(judge, verdict.verdict)
        use, caveat = _use_of(verdict.verdict, order, self._follows_single_ratings(judge))
        return JudgeAnswers(**vars(verdict), order=order, worth=worth, hangs_on=hangs_on, use=use, caveat=caveat)

    def _follows_single_ratings(self, judge: JudgeScores) -> bool | None:
        if not self.data.has_single_ratings or np.isnan(judge.scores[self.data.people.item]).all():
            return None
        correlation, floor = self.data.prediction(judge).correlation, self.data.analysis.thresholds.floor
        if correlation.value is None or correlation.surely_under(floor):
            return False
        return correlation.surely_over(floor) or None

    @cached_property
    def _checker(self) -> OrderChecker | None:
        return OrderChecker(self.ranking) if self.ranking else None

    def _order(self, *names: str) -> Order:
        return self._checker.order_of(*names) if self._checker else UNORDERED

    @cached_property
    def _without_outliers(self) -> list[tuple[Outlier, DimensionData, bool]]:
        data, cases = self.data, []
        for outlier in outliers(data.people):
            others = data.with_people(np.arange(len(data.dataset.raters)) != outlier.rater)
            if others.people.paired.n_items >= data.analysis.thresholds.min_items:
                cases.append((outlier, others, True))
            elif outlier.leniency is not None and not data.dataset.unit.is_comparison:
                answers = data.human_answers
                levelled = answers.value - outlier.leniency * (answers.rater == outlier.rater)
                cases.append((outlier, replace(data, human_answers=replace(answers, value=levelled)), False))
        return cases

    def _deciding_raters(self, judge: JudgeScores, verdict: Verdict) -> list[DecidingRater]:
        return [
            DecidingRater(self.data.name_of(outlier.rater), outlier.leniency, other, is_left_out)
            for outlier, others, is_left_out in self._without_outliers
            if (other := verdict_on(others, judge).verdict) not in (verdict, Verdict.TOO_LITTLE_DATA)
        ]


def _use_of(verdict: Verdict, order: Order, follows: bool | None) -> tuple[Use, str | None]:
    """Where each item has one rating, `follows` says whether the judge correlates with it, if that is clear."""
    is_contradicted = order.verdict == OrderVerdict.CONTRADICTED
    if verdict == Verdict.VALIDATED:
        some = "but it misorders some models" if order.misordered else None
        return "scores", "but not to rank models" if is_contradicted else some
    if order.verdict == OrderVerdict.HOLDS:
        return "ranking", None
    if order.verdict == OrderVerdict.MOSTLY_HOLDS:
        return "ranking", "roughly"
    if is_contradicted:
        return "none", "it misranks the models"
    if verdict == Verdict.RANKS_ONLY or follows:
        return "ranking", "conversations; it is not shown to rank models"
    return "none", None if verdict == Verdict.NOT_VALID or follows is False else "for now"
