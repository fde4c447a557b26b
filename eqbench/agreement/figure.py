"""A statistic with its interval, or the reason that it has none."""

from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Figure:
    """`reason` is set where the value, or only its interval, is undefined."""

    value: float | None
    low: float | None = None
    high: float | None = None
    reason: str | None = None

    @classmethod
    def undefined(cls, reason: str) -> Self:
        return cls(None, reason=reason)

    def surely_over(self, threshold: float) -> bool:
        return self.low is not None and self.low > threshold

    def surely_under(self, threshold: float) -> bool:
        return self.high is not None and self.high < threshold

    def as_json(self) -> dict[str, float | str | None]:
        if self.value is None:
            return {"value": None, "reason": self.reason}
        bounds: dict[str, float | str | None] = {"value": self.value, "low": self.low, "high": self.high}
        return bounds if self.reason is None else bounds | {"reason": self.reason}
