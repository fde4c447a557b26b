"""Every verdict in a report, kept together so that they can be corrected for their number."""

import numpy as np

from eqbench.agreement import Comparison, Decision, Thresholds, Verdict, decide
from eqbench.agreement.resampling import MIN_SCENARIOS
from eqbench.reports.analysis.data import Judge, Report, View, figures_of

_CLAIMS = (Verdict.VALIDATED, Verdict.RANKS_ONLY, Verdict.NOT_VALID)


class Verdicts:
    def __init__(self, thresholds: Thresholds, provisional: bool) -> None:
        self._thresholds, self._provisional = thresholds, provisional
        self._drawn: list[tuple[Report, Comparison]] = []

    def draw(self, view: View, judge: Judge) -> Report:
        """The caller adds to the result in place, because `correct_for_their_number` writes to it later."""
        rated, scored = view.people.counts > 0, ~np.isnan(judge.scores)
        answered = np.bincount(judge.answers.item[~judge.answers.failed], minlength=len(rated)) > 0
        failed = np.bincount(judge.answers.item[judge.answers.failed], minlength=len(rated)) > 0
        lost, given = (
            int((rated & failed & ~answered & ~scored).sum()),
            int((rated & (failed | answered | scored)).sum()),
        )
        comparison = view.compare(judge)
        decision = decide(comparison, self._thresholds, failure_rate=lost / given if given else 0)
        least = min(MIN_SCENARIOS, self._thresholds.min_items)
        if view.dataset.has_turns and comparison.clusters < least and decision.verdict != Verdict.TOO_LITTLE_DATA:
            why = f"A verdict on turns needs {least} {view.dataset.clusters[1]}, and has {comparison.clusters}"
            decision = Decision(Verdict.TOO_LITTLE_DATA, f"{why}; get more of them rated.")
        entry = {
            "verdict": decision.verdict.value,
            "explanation": decision.explanation,
            "provisional": self._provisional,
            "holds_when_corrected": None,
            "more_items": decision.more_items,
            **figures_of(comparison),
            "items": comparison.items,
            "failed_items": lost,
            "unscored_items": int((rated & ~scored).sum()),
            "resampled": view.dataset.resampled(comparison.resampled),
            "clusters": comparison.clusters,
        }
        if decision.verdict != Verdict.TOO_LITTLE_DATA:
            self._drawn.append((entry, comparison))
        return entry

    def correct_for_their_number(self) -> Report:
        claims = [(entry, comparison) for entry, comparison in self._drawn if entry["verdict"] in _CLAIMS]
        for entry, comparison in claims:
            corrected = decide(comparison, self._thresholds, family=len(self._drawn))
            entry["holds_when_corrected"] = corrected.verdict.value == entry["verdict"]
        holding = sum(entry["holds_when_corrected"] for entry, _ in claims)
        return {"drawn": len(self._drawn), "decisive": len(claims), "hold_when_corrected": holding}
