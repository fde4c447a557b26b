"""The steps that a report can advise, each with its size, its cost and the command that takes it."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from eqbench.reports.planner.costs import Terms
from eqbench.reports.results import Omitted, Result
from eqbench.reports.results.study import StudyProgress
from eqbench.words import counted

Action = Literal["rate_more_items", "add_raters", "norm_raters", "reword", "calibrate", "change_judge", "nothing"]
# What a crowd rater usually does in one sitting.
_ITEMS_A_RATER = 30


class NextStep(Result):
    """`text` is the `advice` with its price, which is that of `ratings` more by people.

    In a study, `command` takes the step or starts it, and `revision` has the changes that it makes to the plan.
    `judge` is the most promising one, which the step is about. It is None for the panel, and where there is none.
    `label` says it in a few words, where the action's name would mislead.
    """

    action: Action
    text: str
    advice: str
    ratings: int = 0
    hours: float = 0.0
    cost: float = 0.0
    command: str | None = None
    revision: dict[str, int] = field(default_factory=dict)
    to_read: list[str] = field(default_factory=list)
    judge: str | None = None
    label: Omitted[str] = None

    def priced(self, terms: Terms) -> Self:
        hours, cost = terms.hours_and_cost(self.ratings)
        time = f"{hours:,.0f} hours" if hours >= 1.5 else counted(math.ceil(self.ratings * terms.minutes), "minute")
        money = f"{cost:,.0f} {terms.currency}" if terms.currency else f"a cost of {cost:,.0f}"
        price = f" That is {counted(self.ratings, 'rating')}: about {time} and {money}."
        return replace(self, text=self.advice + price * bool(self.ratings), hours=hours, cost=cost)


@dataclass(frozen=True)
class StudyState:
    name: str
    ratings_per_item: int
    progress: StudyProgress
    has_judges: bool

    @property
    def can_be_rated(self) -> bool:
        return self.progress.items > self.progress.items_without_text

    @property
    def ratings_left(self) -> int:
        return (self.progress.ratings_wanted - self.progress.ratings_in) * self.can_be_rated

    def larger_sample(self, more_items: int) -> int | None:
        """Returns the human sample with this many more items, in the unit of its draws, if the study has them."""
        drawn, population = (
            sum(getattr(draw, name) for draw in self.progress.draws) for name in ("size", "population")
        )
        size = drawn + math.ceil(more_items * drawn / max(1, self.progress.sample))
        return size if drawn < size <= population else None


@dataclass(frozen=True)
class Steps:
    """Makes the steps for one dimension, where a `group` gave `ratings` on `items`. An audit has no `study`."""

    study: StudyState | None
    group: str | None
    items: int
    ratings: int

    @property
    def ratings_per_item(self) -> int:
        return self.study.ratings_per_item if self.study else round(self.ratings / self.items) if self.items else 3

    def step(self, action: Action, advice: str, ratings: int = 0, command: str = "", **revision: int) -> NextStep:
        """`command` has {} where the study's name goes."""
        line = f"eqbench {command.replace('{}', self.study.name, 1)}" if self.study and command else None
        return NextStep(action, advice, advice, ratings, command=line, revision=revision).priced(Terms())

    def finish_the_plan(self) -> NextStep | None:
        if not (self.study and (left := self.study.ratings_left)):
            return None
        raters = max(math.ceil(left / _ITEMS_A_RATER), math.ceil(left / max(1, self.study.progress.sample)))
        advice = "Finish the planned ratings. Until then, every verdict is provisional."
        return self.step("rate_more_items", advice, left, f"invite {{}} --count {min(raters, 10_000)}")

    def more_items(self, items: int, purpose: str, *, kind: str = "") -> NextStep:
        """`kind` describes the items, where they must differ from those that the study has."""
        each = self.ratings_per_item
        advice = f"Have people rate about {counted(items, 'more item')}{kind}, {purpose}."
        if self.study and not kind and (size := self.study.larger_sample(items)):
            command = f"revise {{}} --human-sample {size}"
            return self.step("rate_more_items", advice, items * each, command, human_sample=size)
        advice += " Add the conversations to the study first." * bool(self.study)
        return self.step("rate_more_items", advice, items * each, "load {} MORE.jsonl")

    def more_raters(self, each: int, purpose: str, *, opening: str = "Have", items: int = 0) -> NextStep:
        """`items` is how many are needed, if that is more than people have rated."""
        what = "each item" if items <= self.items else f"each of {items:,} items"
        advice = f"{opening} {each} people{f' of the group {self.group}' * bool(self.group)} rate {what}, {purpose}."
        ratings = max(0, each * max(items, self.items) - self.ratings)
        if not self.study:
            return self.step("add_raters", advice, ratings)
        if not self.study.can_be_rated:
            return self.step("add_raters", f"{advice} Load the conversations first.", ratings, "load {} TEXTS.jsonl")
        if (total := max(each, self.study.ratings_per_item + 1)) > each:
            advice += (
                f" The plan must then ask for {total}, since it counts other groups and answers that do not apply."
            )
        command = f"revise {{}} --ratings-per-item {total}"
        return self.step("add_raters", advice, ratings, command, ratings_per_item=total)
