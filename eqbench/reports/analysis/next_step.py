"""Chooses the one thing to do next about a judge, and about a dimension."""

import math
import shlex
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eqbench.agreement import Figure, Thresholds, Verdict
from eqbench.agreement.arrays import NO_VARIANCE, on_both
from eqbench.agreement.diagnosis import Cause
from eqbench.agreement.order import OrderVerdict
from eqbench.agreement.power import MOST_RATINGS, ratings_for_a_verdict
from eqbench.agreement.resampling import MIN_SCENARIOS
from eqbench.agreement.verdict import TENTATIVE_ALPHA, growth_to_clear, round_up
from eqbench.reports.analysis.data import DimensionData, JudgeScores
from eqbench.reports.analysis.diagnosis import Diagnosis
from eqbench.reports.analysis.judges import JudgeResult
from eqbench.reports.analysis.steps import NextStep, Steps, StudyState
from eqbench.words import counted, listed

# With more of the plan still to come than this, more ratings are no news.
_MUCH_OF_THE_PLAN = 0.1
# The factor by which a judge's error must exceed what a straight line would leave of it.
_WORTH_CALIBRATING = 1.15
# A judge that needs this many times the items sits so near a threshold that another is the better buy.
_MOST_GROWTH = 10
_PANEL = "the panel"
_VERDICTS = (Verdict.RANKS_ONLY, Verdict.INCONCLUSIVE, Verdict.HUMANS_DISAGREE, Verdict.NOT_VALID)
_ORDERS = (OrderVerdict.HOLDS, OrderVerdict.MOSTLY_HOLDS, OrderVerdict.INCONCLUSIVE)
_REWORDINGS = {
    Cause.PILE_UP: "Reword the question or its answers, so that the usual reply does not get the same one",
    Cause.CAMPS: "Reword the question, so that it has one reading",
    Cause.NOISE: "Reword the question, with an anchor for each answer that names something in the reply",
}


def promise_of(judge: JudgeResult, limits: Thresholds, *, is_panel: bool) -> tuple[float, ...]:
    """Orders judges by how near each is to being of use. One judge costs less than a panel that is as near."""
    gaps = (figure.value for figure in (judge.gap, judge.rescaled_gap) if figure.value is not None)
    may_pass = judge.verdict == Verdict.INCONCLUSIVE and max(gaps, default=-1) > -limits.margin
    return (
        (judge.verdict == Verdict.VALIDATED) * (1 + (not judge.hangs_on) + (not judge.caveat)),
        -(*_VERDICTS, judge.verdict).index(judge.verdict),
        -judge.more_items if may_pass and judge.more_items else -math.inf,
        -(*_ORDERS, judge.order.verdict).index(judge.order.verdict),
        judge.partial is None,
        not is_panel,
        judge.prediction.correlation.value or 0,
    )


@dataclass(frozen=True, eq=False)
class Adviser:
    """`data` has the ratings of the reference `group`, and `alpha` is theirs."""

    data: DimensionData
    group: str | None
    alpha: Figure
    diagnosis: Diagnosis
    study: StudyState | None

    @cached_property
    def _steps(self) -> Steps:
        return Steps(self.study, self.group, int((self.data.people.counts > 0).sum()), len(self.data.people.value))

    def step_for(self, name: str | None, judge: JudgeResult, scores: JudgeScores) -> NextStep:
        """`name` is None for the panel."""
        return self._unless_unfinished(self._for_a_judge(name or _PANEL, judge, scores))

    def step_to_run(self, name: str) -> NextStep:
        if name in self.data.dataset.calibrated_judges:
            return replace(self._steps.step("nothing", f"Nothing: {name} has no map on this dimension."), judge=name)
        return replace(self._change_judge(f"Have {name} score this dimension"), judge=name, label="Run it")

    def step_without_judges(self) -> NextStep:
        limits, can_be_judged = self.data.analysis.thresholds, not self.study or self.study.has_judges
        if self.data.people.paired.n_items < limits.min_items and not (can_be_judged and self.data.has_single_ratings):
            step = self._more_data() if can_be_judged else self._steps.step("nothing", "Nothing: no judge is checked.")
        elif self.diagnosis.cause and (self.alpha.value or 0) < limits.floor:
            step = self._for_the_people()
        elif can_be_judged:
            step = self._change_judge("Have a judge score the items that people rated")
        else:
            step = self._steps.step("nothing", "Nothing: people agree well enough.")
        return self._unless_unfinished(step)

    def _unless_unfinished(self, step: NextStep) -> NextStep:
        if not (self.study and (finish := self._steps.finish_the_plan())):
            return step
        is_much = finish.ratings >= min(step.ratings, _MUCH_OF_THE_PLAN * self.study.progress.ratings_wanted)
        wants_ratings = step.action in ("rate_more_items", "add_raters")
        return finish if step.action == "nothing" or (wants_ratings and is_much) else step

    def _for_a_judge(self, name: str, judge: JudgeResult, scores: JudgeScores) -> NextStep:
        steps, order, limits = self._steps, judge.order, self.data.analysis.thresholds
        called = listed(self.data.dataset.calibrated_judges.get(name, [name]))
        if judge.failed_items > limits.max_failure_rate * (steps.items - judge.unscored_items + judge.failed_items):
            advice = f"Find why {called} failed on {counted(judge.failed_items, 'item')}, and run it again"
            return replace(self._change_judge(advice, judge.failed_items, " --retry-failed"), label="Fix its failures")
        if judge.partial and judge.unscored_items:
            advice = (
                f"Let {called} finish: it has scored {judge.partial.items:,} of {counted(judge.partial.of, 'item')}"
            )
            return replace(
                self._change_judge(advice, judge.partial.of - judge.partial.items, ""), label="Finish its run"
            )
        if self.data.has_single_ratings:
            return self._on_single_ratings(name, judge, scores)
        if judge.verdict == Verdict.TOO_LITTLE_DATA:
            return self._more_data()
        if judge.hangs_on:
            rater = judge.hangs_on[0].rater
            return self._norm(
                f"Check the ratings of {rater}, on whom the verdict on {name} hangs. Then norm the raters"
            )
        if judge.verdict in (Verdict.VALIDATED, Verdict.HUMANS_DISAGREE) and (step := self._for_the_order(name, judge)):
            return step
        if judge.verdict == Verdict.HUMANS_DISAGREE:
            return self._for_the_people(
                name if order.verdict == OrderVerdict.HOLDS else "", has_a_use=judge.use != "none"
            )
        if judge.verdict == Verdict.VALIDATED:
            return self._for_a_validated_judge(name, judge)
        if judge.verdict == Verdict.RANKS_ONLY:
            return self._calibrate(name, scores)
        if judge.more_items and judge.more_items <= _MOST_GROWTH * judge.items:
            return self._to_decide(name, judge, judge.more_items)
        use = (
            "is good for ranking models only" if judge.use == "ranking" else "is not shown to reach a person's standard"
        )
        return self._change_judge(f"Try another judge or another prompt, as {name} {use}")

    def _for_a_validated_judge(self, name: str, judge: JudgeResult) -> NextStep:
        if judge.order.misordered or judge.order.verdict == OrderVerdict.CONTRADICTED:
            advice = f"Use the scores of {name}, but rank models by the leaderboard's corrected column."
            return self._steps.step("nothing", advice, command="leaderboard {}")
        return self._steps.step("nothing", f"Nothing: use {name} as you would one more of these raters.")

    def _for_the_order(self, name: str, judge: JudgeResult) -> NextStep | None:
        if judge.order.verdict == OrderVerdict.INCONCLUSIVE and judge.order.more_items:
            return self._steps.more_items(judge.order.more_items, f"to decide whether {name} can rank the models")
        return None

    def _on_single_ratings(self, name: str, judge: JudgeResult, scores: JudgeScores) -> NextStep:
        correlation, floor = judge.prediction.correlation, self.data.analysis.thresholds.floor
        if correlation.value is None or correlation.value < max(floor, NO_VARIANCE):
            return self._change_judge(f"Try another judge or another prompt, as {name} hardly follows people's scores")
        if not correlation.surely_over(0) and correlation.low is not None:
            more = round_up(self._steps.items * min(_MOST_GROWTH, growth_to_clear(correlation, 0) - 1))
            return self._steps.more_items(more, f"to show whether {name} follows their scores at all")
        if judge.order.verdict == OrderVerdict.CONTRADICTED:
            return self._change_judge(f"Try another judge or another prompt, as {name} misranks the models")
        if step := self._for_the_order(name, judge):
            return step
        on_a_line = (judge.prediction.constant_error.value or 0) * math.sqrt(1 - correlation.value**2)
        if self.data.dimension.scale and (judge.prediction.error.value or 0) > _WORTH_CALIBRATING * on_a_line:
            return self._calibrate(name, scores)
        if judge.order.verdict in (OrderVerdict.HOLDS, OrderVerdict.MOSTLY_HOLDS):
            return self._steps.step("nothing", f"Nothing: {name} follows people's scores, and can rank models.")
        opening = "If only a conversation's own user can rate it, nothing more is needed. Otherwise, have"
        return self._steps.more_raters(2, f"so that {name} has people's agreement to be measured by", opening=opening)

    def _more_data(self) -> NextStep:
        steps, people, needed = self._steps, self.data.people, self.data.analysis.thresholds.min_items
        if self.group and not steps.items:
            advice = f"Nobody in the reference group, {self.group}, has rated. Invite them, or choose another group."
            return steps.step("add_raters", advice, command="revise {} --reference automatic")
        if steps.items >= needed > people.paired.n_items or (steps.items and steps.ratings_per_item < 2):
            return steps.more_raters(2, "since a verdict needs to know how far they agree", items=needed)
        more, purpose = max(0, needed - people.paired.n_items), "which a verdict needs"
        # Enough items can still be too few conversations, where each has many turns.
        had = len(np.unique(people.paired.scenario)) if self.data.is_on_turns else 0
        if had and (lacking := min(MIN_SCENARIOS, needed) - had) > 0:
            more = max(more, math.ceil(lacking * people.paired.n_items / had))
            purpose = f"from {lacking} or more new {self.data.dataset.clusters[1]}, {purpose}"
        return steps.more_items(more or steps.items, purpose)

    def _to_decide(self, name: str, judge: JudgeResult, more_items: int) -> NextStep:
        """Takes more items or more ratings of each, whichever needs fewer ratings."""
        steps, purpose = self._steps, f"which would decide the verdict on {name} if its figures stay as they are"
        options = [steps.more_items(more_items, purpose)]
        now, limits = (
            len(self.data.people.paired.value) / self.data.people.paired.n_items,
            self.data.analysis.thresholds,
        )
        if judge.comparison and (each := ratings_for_a_verdict(judge.comparison, limits, now)):
            options.append(steps.more_raters(each, purpose))
        return min(options, key=lambda step: step.ratings)

    def _for_the_people(self, can_rank: str = "", *, has_a_use: bool = False) -> NextStep:
        """`can_rank` names a judge whose order holds."""
        steps, cause, pilot = self._steps, self.diagnosis.cause, self.data.analysis.thresholds.min_items
        alpha, now = self.alpha.value or 0, max(steps.ratings_per_item, steps.ratings / max(1, steps.items))
        each = math.ceil(TENTATIVE_ALPHA * (1 - alpha) / (alpha * (1 - TENTATIVE_ALPHA))) if alpha > 0 else math.inf
        if cause == Cause.LENIENCY:
            step = self._norm("Norm the raters")
        elif cause == Cause.ALIKE_ITEMS:
            step = steps.more_items(pilot, "so that there is something to agree on", kind=" that differ more on this")
        elif cause == Cause.NOISE and self.alpha.surely_over(0) and now < each <= MOST_RATINGS and not has_a_use:
            purpose = (
                "for reliable gold labels and a surer ranking. A verdict on single scores needs a clearer question"
            )
            step = steps.more_raters(int(each), purpose)
        else:
            advice = f"{_REWORDINGS[cause or Cause.NOISE]}. Start from the items that split people most, "
            advice += f"and try the new wording on {pilot} items."
            step = steps.step("reword", advice, pilot * max(2, steps.ratings_per_item), "revise {} --rubric NEW.toml")
            step = replace(step, to_read=self.diagnosis.splitting_items)
        if not can_rank:
            return step
        opening = f"To rank models, {can_rank} is enough. To score single conversations, {step.advice[0].lower()}"
        return replace(step, advice=opening + step.advice[1:], text=opening + step.text[1:])

    def _norm(self, opening: str) -> NextStep:
        """The gain shows in the next round, since taking the most disputed items out flatters this one's figures."""
        items, raters = self.diagnosis.splitting_items, len(np.unique(self.data.people.rater))
        advice = f"{opening}: agree on the right scores for the {counted(len(items), 'item')} that split them most. "
        pilot, each = self.data.analysis.thresholds.min_items, max(2, self._steps.ratings_per_item)
        advice += f"Give those as practice in the next round, and have {pilot} other items rated there."
        ratings = len(items) * min(raters, pilot) + pilot * each
        step = self._steps.step("norm_raters", advice, ratings, "revise {} --rubric SAME.toml --as NEXT")
        return replace(step, to_read=items)

    def _calibrate(self, name: str, scores: JudgeScores) -> NextStep:
        dataset, judges = self.data.dataset, self.data.panel_members if name == _PANEL else [name]
        for calibrated, sources in dataset.calibrated_judges.items():
            if name == calibrated or sorted(judges) == sorted(sources):
                advice = f"Nothing: {calibrated} is the best guess at people's mean, and its card can score new models."
                return self._steps.step("nothing", advice)
        judged, means = on_both(scores.scores, self.data.people.means)
        slope, intercept = np.polyfit(judged, means, 1)
        line = f"{slope:.2f} × its score {'−' if intercept < 0 else '+'} {abs(intercept):.2f}"
        advice = f"Calibrate {name}, which follows people but is not on their scale: their mean is about {line}."
        command = f"calibrate {{}} {shlex.join(f'--judge={judge}' for judge in judges)} -o card.json"
        return self._steps.step("calibrate", f"{advice} That needs no more ratings.", command=command)

    def _change_judge(self, advice: str, items: int | None = None, flags: str = " --only sample") -> NextStep:
        size = f"That takes a judge's calls on {counted(items or self._steps.items, 'item')}, and no more ratings."
        return self._steps.step("change_judge", f"{advice}. {size}", command=f"judge {{}} --model MODEL{flags}")
