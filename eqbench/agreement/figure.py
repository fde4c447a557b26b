import math
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

from scipy import special


# Most figures ask for one of a few values.
@lru_cache(maxsize=256)
def critical_value(confidence: float, freedom: float = math.inf) -> float:
    """Returns Student's t for a two-sided interval, or the normal z with infinite degrees of freedom."""
    level = (1 + confidence) / 2
    return float(special.ndtri(level) if math.isinf(freedom) else special.stdtrit(freedom, level))


@dataclass(frozen=True)
class Figure:
    """`value` is None where the statistic is undefined, and `reason` then says why.

    `low` and `high` are None where there is no interval. `freedom` is the interval's degrees of freedom.
    """

    value: float | None
    low: float | None = None
    high: float | None = None
    reason: str | None = None
    freedom: float = field(default=math.inf, repr=False)

    @classmethod
    def undefined(cls, reason: str) -> Self:
        return cls(None, reason=reason)

    @classmethod
    def with_error(cls, value: float, standard_error: float, confidence: float, freedom: float = math.inf) -> Self:
        if freedom < 1:
            return cls(float(value), reason="one item gives no interval")
        half_width = critical_value(confidence, freedom) * float(standard_error)
        return cls(float(value), float(value - half_width), float(value + half_width), freedom=freedom)

    def within(self, lowest: float, highest: float) -> Self:
        """Clips the interval to the values that the statistic can take."""
        if self.low is None or self.high is None:
            return self
        return self._between(max(self.low, lowest), min(self.high, highest))

    def widened(self, factor: float) -> Self:
        if self.value is None or self.low is None or self.high is None:
            return self
        value = self.value
        return self._between(value + factor * (self.low - value), value + factor * (self.high - value))

    def _between(self, low: float, high: float) -> Self:
        return type(self)(self.value, low, high, self.reason, self.freedom)

    def surely_over(self, threshold: float) -> bool:
        return self.low is not None and self.low > threshold

    def surely_under(self, threshold: float) -> bool:
        return self.high is not None and self.high < threshold

    def as_json(self) -> dict[str, float | str | None]:
        if self.value is None:
            return {"value": None, "reason": self.reason}
        bounds: dict[str, float | str | None] = {"value": self.value, "low": self.low, "high": self.high}
        return bounds if self.reason is None else bounds | {"reason": self.reason}
