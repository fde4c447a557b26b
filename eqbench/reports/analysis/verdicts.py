"""The verdict on a judge, and its correction for the number of verdicts in a report."""

from dataclasses import field, replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from eqbench.agreement import Comparison, Decision, Thresholds, Verdict, decide
from eqbench.agreement.resampling import MIN_SCENARIOS
from eqbench.reports.analysis.data import DimensionData, JudgeScores
from eqbench.reports.results import JsonFigure, Result, figures_of

_DECISIVE = (Verdict.VALIDATED, Verdict.RANKS_ONLY, Verdict.NOT_VALID)


class JudgeVerdict(Result):
    verdict: Verdict
    explanation: str
    provisional: bool
    holds_when_corrected: bool | None
    more_items: int | None
    human: JsonFigure
    agreement: JsonFigure
    gap: JsonFigure
    rescaled: JsonFigure
    rescaled_gap: JsonFigure
    within_model: JsonFigure
    against_mean: JsonFigure
    mean_reliability: JsonFigure
    bias: JsonFigure
    items: int
    failed_items: int
    unscored_items: int
    resampled: str
    clusters: int
    # The correction needs it, and can be made only once every verdict is known.
    comparison: Annotated[Comparison | None, Field(exclude=True)] = field(default=None, kw_only=True, compare=False)

    def corrected(self, thresholds: Thresholds, family: int) -> Self:
        if not self.comparison or self.verdict not in _DECISIVE:
            return self
        stricter = decide(self.comparison, thresholds, family=family)
        return replace(self, holds_when_corrected=stricter.verdict == self.verdict)


def verdicts_on(data: DimensionData) -> dict[str, JudgeVerdict]:
    keys = {name: data.key_with(judge) for name, judge in data.judges.items()}
    return data.dataset.parts.each(
        "plain verdict", keys, lambda names: [verdict_on(data, data.judges[name]) for name in names]
    )


def verdict_on(data: DimensionData, judge: JudgeScores, comparison: Comparison | None = None) -> JudgeVerdict:
    """Takes the judge's `comparison`, if the caller has it already."""
    rated, scored, answers = data.people.counts > 0, ~np.isnan(judge.scores), judge.answers
    answered = scored | (np.bincount(answers.item[~answers.failed], minlength=len(rated)) > 0)
    failed = np.bincount(answers.item[answers.failed], minlength=len(rated)) > 0
    lost, asked = int((rated & failed & ~answered).sum()), int((rated & (failed | answered)).sum())
    comparison, thresholds = comparison or data.compare(judge), data.analysis.thresholds
    decision = decide(comparison, thresholds, failure_rate=lost / max(1, asked))
    has_too_few = decision.verdict == Verdict.TOO_LITTLE_DATA and comparison.items < thresholds.min_items
    if has_too_few and (paired := data.people.paired.n_items) >= thresholds.min_items and not lost:
        why = f"A verdict needs {thresholds.min_items} items, and the judge has scored {comparison.items}"
        decision = replace(decision, explanation=f"{why} of the {paired:,} that two people rated; run it on the rest.")
    elif has_too_few and data.has_single_ratings:
        why = "Each item has one rating, so there is no bar of people's agreement to hold the judge to"
        decision = replace(decision, explanation=f"{why}; go by its correlation, its error and its order.")
    least = min(MIN_SCENARIOS, thresholds.min_items)
    if (
        data.dataset.unit.is_part_of_conversation
        and comparison.clusters < least
        and decision.verdict != Verdict.TOO_LITTLE_DATA
    ):
        why = f"A verdict on turns needs {least} {data.dataset.clusters[1]}, and has {comparison.clusters}"
        decision = Decision(Verdict.TOO_LITTLE_DATA, f"{why}; get more of them rated.")
    return JudgeVerdict(
        verdict=decision.verdict,
        explanation=decision.explanation,
        more_items=decision.more_items,
        provisional=data.provisional,
        holds_when_corrected=None,
        **figures_of(comparison),
        items=comparison.items,
        failed_items=lost,
        unscored_items=int((rated & ~scored).sum()),
        resampled=data.dataset.resampled(comparison.resampled),
        clusters=comparison.clusters,
        comparison=comparison,
    )
