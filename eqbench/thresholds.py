"""The thresholds that studies share with the statistics. They stand apart, so that a study loads without NumPy."""

from dataclasses import dataclass

# From this many on, a sample takes whole scenarios, and they no longer stand in for categories.
MIN_SCENARIOS = 20


@dataclass(frozen=True)
class Thresholds:
    """`max_bias` is in standard deviations of the people's scores."""

    margin: float = 0.10
    floor: float = 0.20
    min_items: int = 30
    max_failure_rate: float = 0.10
    max_bias: float = 0.5
