"""The settings that a report is computed with, whether for a study or for a file."""

from dataclasses import dataclass, field

from eqbench.errors import Refusal
from eqbench.thresholds import Thresholds


def require_within(what: str, value: float | None, lowest: float, highest: float) -> None:
    if value is not None and not lowest <= value <= highest:
        raise Refusal(f"{what} must be from {lowest:,} to {highest:,}, not {value}.")


@dataclass(frozen=True)
class Analysis:
    """The settings of a report. One that is None follows from the ratings. `reference` names a group of raters."""

    thresholds: Thresholds = field(default_factory=Thresholds)
    crowd: bool | None = None
    epsilon: float | None = None
    reference: str | None = None

    def __post_init__(self) -> None:
        require_within("The margin", self.thresholds.margin, 0, 1)
        require_within("The floor", self.thresholds.floor, 0, 1)
        require_within("The least number of items", self.thresholds.min_items, 5, 10**9)
        require_within("The highest failure rate", self.thresholds.max_failure_rate, 0, 1)
        require_within("The largest bias", self.thresholds.max_bias, 0, 10)
        require_within("Epsilon", self.epsilon, 0, 1)
