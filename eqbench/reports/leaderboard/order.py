"""The verdict on a judge's ranking of the models. The report and the leaderboard both take it from here."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from eqbench.agreement import Figure
from eqbench.agreement.arrays import Floats, Mask
from eqbench.agreement.order import MIN_ITEMS_A_MODEL, MIN_MODELS, OrderDecision, OrderVerdict, PeoplesOrder
from eqbench.agreement.ranking import Evidence, ModelEstimates
from eqbench.agreement.verdict import round_up
from eqbench.reports.leaderboard.examples import telling_items
from eqbench.reports.leaderboard.scores import JudgeColumn, RankingData
from eqbench.reports.results import JsonFigure, Result
from eqbench.words import counted, listed

_EXPLANATIONS = {
    OrderVerdict.NO_ORDER: "People do not tell any two of the models apart, so there is no order to keep",
    OrderVerdict.HOLDS: "It ranks the models as people do",
    OrderVerdict.MOSTLY_HOLDS: "It keeps most of people's ranking",
    OrderVerdict.CONTRADICTED: "People's ratings contradict its ranking",
    OrderVerdict.INCONCLUSIVE: "The intervals are too wide to tell",
}


class Order(Result):
    """A `misordered` pair starts with the model that people rank above the other. `to_read` has items for each pair.

    `longer` is the `kept` of "longer replies are better", and `reliability` that of people's ranking. They tell apart
    `separated` pairs of the `models`, which are those that both sides scored enough of. The rest are `left_out`.
    """

    verdict: OrderVerdict
    kept: JsonFigure
    misordered: list[list[str]]
    to_read: list[list[str]]
    explanation: str
    more_items: int | None
    longer: JsonFigure
    reliability: JsonFigure
    separated: int
    models: int
    left_out: list[str]

    @classmethod
    def unknown(cls, reason: str, verdict: OrderVerdict = OrderVerdict.TOO_LITTLE_DATA) -> "Order":
        undefined = Figure.undefined(reason)
        return cls(
            verdict, undefined, [], [], f"{reason[0].upper()}{reason[1:]}.", None, undefined, undefined, 0, 0, []
        )


UNORDERED = Order.unknown("choices have no order, so they rank no models", OrderVerdict.NO_ORDER)


@dataclass(frozen=True, eq=False)
class OrderChecker:
    data: RankingData
    _orders: dict[bytes, PeoplesOrder] = field(default_factory=dict)
    _longer: dict[PeoplesOrder, Figure] = field(default_factory=dict)

    def order_of(self, *judges: str) -> Order:
        """Checks one judge, or several as a panel."""
        return self.data.dataset.parts.get("order", self.data.key_with(*judges), partial(self._checked, judges))

    def _checked(self, judges: tuple[str, ...]) -> Order:
        data, noun = self.data, "conversations" if self.data.dataset.unit.is_part_of_conversation else "items"
        if len(data.models) < MIN_MODELS:
            return Order.unknown(f"an order needs items from {MIN_MODELS} named models")
        if not judges or not set(judges) <= data.judges.keys():
            return Order.unknown("it has no scores to rank by")
        if (enough := int((data.rated_conversations >= MIN_ITEMS_A_MODEL).sum())) < MIN_MODELS:
            why = (
                f"an order needs {MIN_MODELS} models with {MIN_ITEMS_A_MODEL} human-rated {noun} each, and has {enough}"
            )
            return Order.unknown(why)
        column = data.column_of(*judges)
        if column.failure_rate > data.analysis.thresholds.max_failure_rate:
            return Order.unknown(f"the judge failed on {column.failure_rate:.0%} of the items that it was given")
        if self._rated.sum() < MIN_MODELS:
            return Order.unknown(f"people's scores give an interval for under {MIN_MODELS} models")
        ranking = self._finite(column.scores, column.estimates)
        if (models := self._rated & column.ranked & ~np.isnan(ranking.values)).sum() < MIN_MODELS:
            return Order.unknown("its scores are partial, so it ranks no models until it has finished")
        people = self._peoples_order(models)
        return self._described(people.decide(ranking), people, column, models)

    @cached_property
    def _rated(self) -> Mask:
        rated: Mask = (self.data.rated_conversations >= MIN_ITEMS_A_MODEL) & ~np.isnan(self.data.humans.variances)
        return rated

    def _peoples_order(self, models: Mask) -> PeoplesOrder:
        order = PeoplesOrder(self.data.humans, np.flatnonzero(models), self.data.dataset.resamples.confidence)
        return self._orders.setdefault(models.tobytes(), order)

    def _finite(self, scores: Floats, estimates: ModelEstimates | None = None) -> ModelEstimates:
        """Only the order counts here, so a model that is unbeaten takes part although it has no Elo."""
        if estimates and not np.isnan(estimates.values[self._rated]).any():
            return estimates
        return self.data.rank(Evidence.single(self.data.dataset.scoring.bounded(scores)))

    @cached_property
    def _by_length(self) -> ModelEstimates:
        data = self.data
        words = np.where(data.coverage.asked > 0, data.dataset.reply_words, np.nan)
        return self._finite(data.dataset.scoring.by_length(-words if self._lowest_first else words))

    def _kept_by_length(self, people: PeoplesOrder) -> Figure:
        if np.isnan(self._by_length.values[people.models]).any():
            return Figure.undefined("the replies' lengths are not known")
        if people not in self._longer:
            self._longer[people] = people.kept(self._by_length)
        return self._longer[people]

    @property
    def _lowest_first(self) -> bool:
        return self.data.direction == "higher_is_worse"

    def _described(self, decision: OrderDecision, people: PeoplesOrder, column: JudgeColumn, models: Mask) -> Order:
        data, step = self.data, -1 if self._lowest_first else 1
        more = round_up((data.votes.counts > 0).sum() * (decision.growth - 1)) if decision.growth else None
        order = Order(
            verdict=decision.verdict,
            kept=decision.kept,
            misordered=[[data.models[model] for model in pair[::step]] for pair in decision.misordered],
            to_read=[keys[::step] for keys in telling_items(data, column.scores, decision.misordered)],
            explanation="",
            more_items=more,
            longer=self._kept_by_length(people),
            reliability=people.reliability,
            separated=len(people.separated[0]),
            models=int(models.sum()),
            left_out=[data.models[at] for at in np.flatnonzero(~models)],
        )
        return replace(order, explanation=_explanation(order))


def _explanation(order: Order) -> str:
    text = _EXPLANATIONS[order.verdict]
    if order.misordered:
        text += (
            f": it reverses {len(order.misordered):,} of the {counted(order.separated, 'pair')} that they tell apart"
        )
    if order.more_items:
        aim = "show whether it holds" if order.verdict == OrderVerdict.MOSTLY_HOLDS else "decide it"
        text += f"; about {order.more_items:,} more rated items would {aim}"
    elif order.verdict == OrderVerdict.INCONCLUSIVE:
        text += ", and more items of the same kind are unlikely to decide it"
    return f"{text}." + (f" This leaves out {listed(order.left_out)}, for too few scores." if order.left_out else "")
