"""The comparison of two rounds on one dimension."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eqbench.agreement import Figure, Resampling, Scores
from eqbench.agreement.alpha import usual_level
from eqbench.agreement.arrays import Mask
from eqbench.agreement.change import JUDGE_FIGURES, Change, alpha_change, direction, judge_change, shifted
from eqbench.agreement.scores import comparable
from eqbench.agreement.verdict import negated
from eqbench.reports.formats.wording import in_full, point
from eqbench.reports.rounds.results import DimensionChange, FigureChange, JudgeChange, Outcome, Overlap
from eqbench.reports.rounds.sides import Side
from eqbench.studies.rounds.differences import has_same_answers
from eqbench.studies.rubrics.dimension import Dimension
from eqbench.words import counted

# With fewer, the interval's coverage has not been measured.
FEWEST_ITEMS = 10
_KINDS = {"interval": "a scale", "nominal": "choices", "masi": "tags"}
_KEPT = "the ratings were kept"


def in_one_round(dimension: Dimension, outcome: Outcome, later_round: int) -> DimensionChange:
    """Describes a dimension that the later round added or removed."""
    nobody = Overlap(0, 0, 0)
    return DimensionChange(
        label=dimension.label,
        earlier_key=dimension.key if outcome == "removed" else None,
        reworded=False,
        outcome=outcome,
        answer=f"It is {'new in' if outcome == 'added' else 'not asked in'} round {later_round}, so there is nothing "
        "to compare.",
        alpha=FigureChange.undefined("only one of the rounds asks it"),
        reference=None,
        items=nobody,
        raters=nobody,
        with_discussed=None,
        notes=[],
        judges={},
        panel=None,
    )


@dataclass(frozen=True, eq=False)
class Pairing:
    """`has_kept_ratings` says that the later round has copies of some that the earlier one has."""

    before: Side
    after: Side
    reworded: bool
    has_kept_ratings: bool

    def result(self) -> DimensionChange:
        sides, (outcome, answer) = (self.before, self.after), self._answer()
        names = dict.fromkeys(name for side in sides[::-1] for name in side.everyone.active_judges)
        rated_before, rated_after = (side.data.people.paired.n_items for side in sides)
        members = self.after.everyone.panel_members
        return DimensionChange(
            label=self.after.dimension.label,
            earlier_key=self.before.dimension.key,
            reworded=self.reworded,
            outcome=outcome,
            answer=answer,
            alpha=self._alpha,
            reference=self.after.group_name if len({*self.before.round.groups, *self.after.round.groups}) > 1 else None,
            items=Overlap(rated_before, rated_after, int(self._items.sum())),
            raters=self._raters,
            with_discussed=self._with_discussed if self._shift else None,
            notes=list(self._notes()) if self._alpha.change.value is not None else [],
            judges={name: self._judge(name) for name in names},
            # With other members, it would be another judge.
            panel=self._judge(None) if members and members == self.before.everyone.panel_members else None,
        )

    @cached_property
    def _items(self) -> Mask:
        return self.before.rated_twice & self.after.rated_twice

    @cached_property
    def _people(self) -> tuple[Scores, Scores]:
        sides = self.before, self.after
        everybody = sorted({rater.name for side in sides for rater in side.round.dataset.raters})
        before, after = (side.people(everybody) for side in sides)
        # Both must be resampled by the same clusters. Those of turns are the coarser.
        clusters = before if before.is_clustered else after
        before, after = (
            replace(scores, scenario=clusters.scenario, is_clustered=clusters.is_clustered)
            for scores in (before, after)
        )
        return before, after

    @cached_property
    def _raters(self) -> Overlap:
        before, after = (set(scores.only(self._items).rater.tolist()) for scores in self._people)
        return Overlap(len(before), len(after), len(before & after))

    @property
    def _has_other_raters(self) -> bool:
        return self._raters.both < max(self._raters.before, self._raters.after)

    @cached_property
    def _resampling(self) -> Resampling:
        """Where the raters differ, who rated is a part of the change, as it is in a crowd."""
        is_a_crowd = self.before.data.resampling.crowd or self.after.data.resampling.crowd
        return Resampling(crowd=is_a_crowd or self._has_other_raters)

    @cached_property
    def _is_kept(self) -> bool:
        """The same file, loaded into both rounds, says no more than kept ratings do."""
        before, after = (scores.only(self._items) for scores in self._people)
        same = (np.array_equal(getattr(before, name), getattr(after, name)) for name in ("item", "rater", "value"))
        return self.has_kept_ratings or (bool(self._items.any()) and all(same))

    @property
    def _other_kind(self) -> str | None:
        before, after = (_KINDS[usual_level(scores)] for scores in self._people)
        return f"the answer went from {before} to {after}, which have different alphas" if before != after else None

    @cached_property
    def _alpha(self) -> FigureChange:
        return _typed(alpha_change(*self._people, self._resampling), _KEPT if self._is_kept else self._other_kind)

    @cached_property
    def _shift(self) -> float:
        return round(self.before.lift() - self.after.lift(), 12) if self._alpha.change.value is not None else 0.0

    @property
    def _with_discussed(self) -> Figure:
        return shifted(self._alpha.change, self._shift)

    def _answer(self) -> tuple[Outcome, str]:
        change, items, number_of = self._alpha.change, int(self._items.sum()), self.after.round.number
        if self.has_kept_ratings:
            return "kept", "Ratings kept, so no change to measure."
        if self._is_kept:
            return "kept", "Both rounds have the same ratings, so there is no change to measure."
        if not self.after.data.people.paired.n_items and self.after.round.report.provisional:
            return "not_comparable", f"Nothing to compare yet: no item has two people's scores in round {number_of}."
        if change.value is None:
            return "not_comparable", f"Agreement cannot be compared: {change.reason}."
        so_far = " so far" * (self.before.round.report.provisional or self.after.round.report.provisional)
        if change.low is None:
            return "unclear", f"No clear change{so_far}: {point(change)} ({change.reason})."
        if items < FEWEST_ITEMS:
            return "unclear", f"No clear change{so_far}: {in_full(change)}, from only {counted(items, 'item')}."
        way = direction(change, self._with_discussed)
        if way == "unclear":
            doubt = ", which leaving out the discussed items may explain" * (direction(change) != way)
            return way, f"No clear change{so_far}: {in_full(change)}{doubt}."
        return way, f"Agreement {way} by {in_full(change if way == 'rose' else negated(change))}{so_far}."

    def _notes(self) -> Iterator[str]:
        before, after, raters = self.before, self.after, self._raters
        first, second = (f"round {side.round.number}" for side in (before, after))
        if abs(self._shift) >= 0.005:
            whose, effect = (first, "understates") if self._shift > 0 else (second, "overstates")
            yield (
                f"Leaving out the discussed items favours {whose}, so this {effect} a gain. With them put back, the "
                f"change is {in_full(self._with_discussed)}."
            )
        if before.group != after.group:
            yield (
                f"No group rated in both rounds, so this compares the group {before.group_name} in {first} with "
                f"{after.group_name} in {second}. The change may come from the people as well as from the rubric."
            )
        elif self._has_other_raters:
            yield (
                f"The raters differ: {raters.before:,} in {first}, {raters.after:,} in {second} and {raters.both:,} "
                "in both. The interval allows for chance in who rated, but not for a different kind of rater."
            )
        for side in (before, after):
            if side.group != side.own_reference:
                own = side.round.groups.get(side.own_reference, side.round.analysis.reference)
                yield f"The report of round {side.round.number} leads with another group of raters, {own}."
        if not has_same_answers(before.dimension, after.dimension):
            yield "The possible answers changed. Alpha has no unit, but fewer points on a scale tend to lower it."

    def _judge(self, name: str | None) -> JudgeChange:
        """None is the panel."""
        sides = self.before, self.after
        before, after = (side.judge(name) for side in sides)
        if before is None or after is None:
            scored = self.after if before is None else self.before
            figures = dict.fromkeys(
                JUDGE_FIGURES, FigureChange.undefined(f"it scored in round {scored.round.number} only")
            )
            count, kept = 0, False
        else:
            items = comparable(self._people[0], before) & comparable(self._people[1], after)
            count, kept = int(items.sum()), self._is_kept and np.array_equal(before[items], after[items])
            rounds = (
                self.before.unordered(self._people[0], before, items),
                self.after.unordered(self._people[1], after, items),
            )
            changes, obstacle = judge_change(*rounds, self._resampling), _KEPT if kept else self._other_kind
            figures = {figure: _typed(change, obstacle) for figure, change in changes.items()}
            figures["bias"] = self._bias(figures["bias"])
        simulated = any(rater.simulated for side in sides for rater in side.round.dataset.raters if rater.name == name)
        return JudgeChange(simulated, self.before.verdicts(name), self.after.verdicts(name), count, kept, **figures)

    def _bias(self, bias: FigureChange) -> FigureChange:
        before, after = self.before.dimension, self.after.dimension
        if self.after.round.dataset.unit.is_comparison:
            return FigureChange.undefined("pairs are taken both ways round, which leaves no bias")
        if bias.change.value is not None and (before.scale, before.direction) != (after.scale, after.direction):
            return replace(bias, change=Figure.undefined("it is in points, and the scale or its direction changed"))
        return bias


def _typed(change: Change, obstacle: str | None) -> FigureChange:
    return FigureChange(change.before, change.after, Figure.undefined(obstacle) if obstacle else change.change)
