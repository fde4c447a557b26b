"""From marks on single answers to a side's figures, beside the baseline's on the same items."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np

from eqbench.agreement import Figure
from eqbench.agreement.arrays import Floats
from eqbench.agreement.estimator import Values
from eqbench.agreement.means import mean_figures
from eqbench.reports.accuracy.answers import Answers, Asked, Given, Side
from eqbench.reports.analysis import Report

# By component. One that cannot be marked on an item is left out.
Marks = dict[str, float]
_BASELINE = "baseline "
# A score less the baseline's, and that as a percentage of the room above the baseline.
_LEADS = ("over_baseline", "share_of_room")


def averaged(marks: Iterable[Marks]) -> Marks:
    values = defaultdict(list)
    for one in marks:
        for name, value in one.items():
            values[name].append(value)
    return {name: fmean(own) for name, own in values.items()}


@dataclass(frozen=True)
class Marking:
    """`combine` turns the components' means into "score" and its parts. `noun` is what intervals resample."""

    answers: Answers
    mark: Callable[[Asked, Given], Marks]
    baseline: Mapping[int, Marks]
    combine: Callable[[Values], Values]
    noun: str
    most_failures: float

    @cached_property
    def _components(self) -> list[str]:
        return sorted({name for marks in self.baseline.values() for name in marks})

    @cached_property
    def _units(self) -> dict[str, str]:
        return {item.unit: item.cluster for item in self.answers.items.values()}

    def of_baseline(self) -> Report:
        figures = self._figures(self.baseline)
        return {
            "score": figures.pop("score"),
            "parts": {name: one for name, one in figures.items() if name not in _LEADS},
        }

    def of(self, side: Side) -> Report:
        items = self.answers.items
        marks = {pk: averaged(self.mark(items[pk], one) for one in given) for pk, given in side.given.items()}
        figures = self._figures(marks)
        if side.failure_rate > self.most_failures:
            why = f"{side.failure_rate:.0%} of its replies were of no use, and the limit is {self.most_failures:.0%}"
            figures |= dict.fromkeys(("score", *_LEADS), Figure.undefined(why).as_json())
        elif marks and figures["score"]["value"] is None:
            figures |= dict.fromkeys(("score", *_LEADS), Figure.undefined("one of its parts has no answers").as_json())
        return {
            **{name: figures.pop(name) for name in ("score", *_LEADS)},
            "parts": figures,
            "items": len(marks),
            "units": len({items[pk].unit for pk in marks}),
            "answers": side.answers,
            "failed": side.failed,
            "simulated": side.simulated,
        }

    def _figures(self, marks: Mapping[int, Marks]) -> Report:
        alike = {pk: {name: self.baseline[pk][name] for name in own} for pk, own in marks.items()}
        columns = self._columns(marks) | {_BASELINE + name: one for name, one in self._columns(alike).items()}

        def derive(means: Values) -> Values:
            own, trivial = (
                self.combine({name: means[side + name] for name in self._components}) for side in ("", _BASELINE)
            )
            lead, room = own["score"] - trivial["score"], 100 - trivial["score"]
            return own | {"over_baseline": lead, "share_of_room": 100 * lead / np.where(room > 1e-9, room, np.nan)}

        cluster = np.unique(list(self._units.values()), return_inverse=True)[1]
        return {name: one.as_json() for name, one in mean_figures(columns, cluster, derive, noun=self.noun).items()}

    def _columns(self, marks: Mapping[int, Marks]) -> dict[str, Floats]:
        by_unit = defaultdict(list)
        for pk, own in marks.items():
            by_unit[self.answers.items[pk].unit].append(own)
        means = [averaged(by_unit[unit]) for unit in self._units]
        return {name: np.array([one.get(name, np.nan) for one in means], dtype=np.float64) for name in self._components}


def sides_of(marking: Marking) -> Report:
    """What every kind of report has. With no right answers there is nothing to mark."""
    answers, has_marks = marking.answers, any(marking.baseline.values())
    return {
        "items": len(answers.items),
        "units": len({item.unit for item in answers.items.values()}),
        "unkeyed": answers.unkeyed,
        "simulated_items": sum(item.simulated for item in answers.items.values()),
        "baseline": marking.of_baseline() if has_marks else None,
        "people": marking.of(answers.people) if has_marks and answers.people.given else None,
        "models": {name: marking.of(side) for name, side in answers.models.items() if has_marks},
    }
