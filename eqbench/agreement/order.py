"""Decides whether a judge's ranking of models can stand, by how much of people's ranking it keeps."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

import numpy as np
from scipy import special

from eqbench.agreement.arrays import NO_VARIANCE, Floats, Ints, divide
from eqbench.agreement.bradley_terry import ELO_A_LOGIT
from eqbench.agreement.figure import Figure
from eqbench.agreement.order_statistics import below_and_above, gaps_between, percentile_figure
from eqbench.agreement.ranking import ModelEstimates
from eqbench.agreement.verdict import MAX_GROWTH, growth_to_clear, negated

MIN_MODELS = 3
MIN_ITEMS_A_MODEL = 10
HOLDS_FROM, MOSTLY_HOLDS_FROM = 0.8, 0.5
# Two scores are tied if they match to this many decimals. An Elo fit is no more exact.
_DECIMALS = 6


class OrderVerdict(StrEnum):
    TOO_LITTLE_DATA = "too_little_data"
    NO_ORDER = "no_order"
    HOLDS = "holds"
    MOSTLY_HOLDS = "mostly_holds"
    CONTRADICTED = "contradicted"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class OrderDecision:
    """Each `misordered` pair has the model with people's higher score first, and the widest gaps come first.

    `growth` is the factor by which the rated items must grow for a better or a final verdict, where that is in reach.
    """

    verdict: OrderVerdict
    kept: Figure
    misordered: list[tuple[int, int]] = field(default_factory=list)
    growth: float | None = None


@dataclass(frozen=True, eq=False)
class PeoplesOrder:
    """People's ranking of some `models`, which are numbers of its columns. A judge must share its resamples."""

    people: ModelEstimates
    models: Ints
    confidence: float

    def _table(self, estimates: ModelEstimates) -> Floats:
        return estimates.table[self.models].round(_DECIMALS)

    @cached_property
    def _scores(self) -> Floats:
        return self._table(self.people)

    @cached_property
    def _gaps(self) -> tuple[Ints, Ints, Floats, Floats]:
        """Returns each pair's higher and lower column, its gap, and the half-width of its simultaneous interval."""
        first, second = np.triu_indices(len(self.models), 1)
        is_ahead = self._scores[first, 0] >= self._scores[second, 0]
        higher, lower = np.where(is_ahead, first, second), np.where(is_ahead, second, first)
        observed, errors, largest_t = [], [], np.zeros(len(self.people.resampled))
        for block in gaps_between(self._scores, higher, lower):
            # As chances to win. A resample in which a model never wins would else hide even the clearest gap to it.
            gaps = special.expit(block / ELO_A_LOGIT) - 0.5 if self.people.is_elo else block
            observed.append(gaps[:, 0].copy())
            t = gaps[:, 1:] - gaps[:, :1]
            errors.append(error := t.std(axis=1))
            np.abs(t, out=t)
            t *= divide(np.ones(len(t)), error, error > NO_VARIANCE, otherwise=0)[:, None]
            largest_t = np.maximum(largest_t, t.max(axis=0))
        critical = float(np.quantile(largest_t, self.confidence))
        return higher, lower, np.concatenate(observed), critical * np.concatenate(errors)

    @cached_property
    def separated(self) -> tuple[Ints, Ints]:
        """Returns the higher and the lower column of each pair that people tell apart, the widest gap first."""
        higher, lower, gaps, half_widths = self._gaps
        widest_first = np.argsort(-gaps, kind="stable")
        chosen = widest_first[(gaps > half_widths + NO_VARIANCE)[widest_first]]
        return higher[chosen], lower[chosen]

    @cached_property
    def reliability(self) -> Figure:
        """Returns the share of the variance between the models' scores that is not sampling error."""
        centred = self._scores - self._scores.mean(axis=0)
        if (observed := float(centred[:, 0] @ centred[:, 0])) < NO_VARIANCE:
            return Figure.undefined("people give every model the same score")
        if (error := float(centred[:, 1:].var(axis=1).sum())) >= observed:
            return Figure.undefined("the models differ no more than chance would have it")
        return Figure(1 - error / observed)

    @cached_property
    def _total_gap(self) -> Floats:
        return _signed_gaps(self._scores, self._scores)

    def kept(self, judge: ModelEstimates) -> Figure:
        """Sums people's gaps between models, each signed by whether the judge agrees, over the sum of their sizes."""
        shares = divide(_signed_gaps(self._scores, self._table(judge)), self._total_gap, self._total_gap > NO_VARIANCE)
        if np.isnan(shares[0]):
            return Figure.undefined("people give every model the same score")
        shares = shares.round(12)
        return percentile_figure(float(shares[0]), shares[1:], self.confidence)

    def decide(self, judge: ModelEstimates) -> OrderDecision:
        kept, (higher, lower), scores = self.kept(judge), self.separated, judge.values[self.models].round(_DECIMALS)
        if not len(higher):
            _, _, gaps, half_widths = self._gaps
            return OrderDecision(
                OrderVerdict.NO_ORDER, kept, growth=_in_reach(divide(half_widths, gaps, gaps > 0, np.inf).min() ** 2)
            )
        is_reversed = scores[higher] < scores[lower]
        misordered = list(zip(*(self.models[side[is_reversed]].tolist() for side in (higher, lower)), strict=True))
        lowest = -math.inf if kept.low is None else kept.low
        if lowest >= HOLDS_FROM and not misordered:
            return OrderDecision(OrderVerdict.HOLDS, kept)
        if lowest >= MOSTLY_HOLDS_FROM:
            growth = None if misordered else _in_reach(growth_to_clear(kept, HOLDS_FROM))
            return OrderDecision(OrderVerdict.MOSTLY_HOLDS, kept, misordered, growth)
        if misordered or kept.surely_under(MOSTLY_HOLDS_FROM):
            return OrderDecision(OrderVerdict.CONTRADICTED, kept, misordered)
        growth = min(growth_to_clear(kept, MOSTLY_HOLDS_FROM), growth_to_clear(negated(kept), -MOSTLY_HOLDS_FROM))
        return OrderDecision(OrderVerdict.INCONCLUSIVE, kept, growth=_in_reach(growth))


def _signed_gaps(scores: Floats, order: Floats) -> Floats:
    """Sums each column's gaps in `scores` over all pairs, each with the sign of its gap in `order`."""
    # A score enters once for each model below it, and negated once for each model above.
    below, above = below_and_above(order)
    total: Floats = np.einsum("mr,mr->r", scores, np.subtract(below, above, dtype=np.float64))
    return total


def _in_reach(growth: float) -> float | None:
    return float(growth) if growth <= MAX_GROWTH else None
