"""What participants are owed. Excluding a rater changes none of it."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import ROUND_UP, Decimal

from django.db.models import F, Q, QuerySet, Sum

from annotation.models import CrowdSetup, Participant
from eqbench.errors import Refusal

PROLIFICS_MINIMUM = {"GBP": Decimal(6), "USD": Decimal(8)}
_CENT = Decimal("0.01")


@dataclass(frozen=True)
class Pay:
    """`top_up` is the further bonus for everyone that would bring the median up to the minimum."""

    approved: int
    cost: Decimal
    minimum: Decimal | None
    median_minutes: float | None = None
    hourly: Decimal | None = None
    top_up: Decimal = Decimal(0)


def _approved(setup: CrowdSetup) -> QuerySet[Participant]:
    is_due = Q(outcome=Participant.Outcome.FINISHED, payment=Participant.Payment.USUAL)
    participants = setup.study.participants.exclude(platform_id="").order_by("pk")
    return participants.filter(is_due | Q(payment=Participant.Payment.APPROVE))


def pay_of(setup: CrowdSetup) -> Pay:
    """By the time from arrival to the code, which is what platforms go by. Their fees are not included."""
    each, approved = setup.reward + setup.bonus_for_all, _approved(setup)
    own_bonuses = setup.study.participants.exclude(payment=Participant.Payment.HOLD).aggregate(sum=Sum("bonus"))["sum"]
    cost = each * approved.count() + (own_bonuses or 0)
    minimum = setup.minimum_hourly
    if minimum is None and setup.platform == CrowdSetup.Platform.PROLIFIC:
        minimum = PROLIFICS_MINIMUM.get(setup.currency)
    finished = setup.study.participants.exclude(platform_id="").filter(outcome=Participant.Outcome.FINISHED)
    spans = finished.values_list("started_at", "ended_at")
    if not (seconds := [(end - start).total_seconds() for start, end in spans if end and end > start]):
        return Pay(approved.count(), cost, minimum)
    median = Decimal(statistics.median(seconds))
    top_up = max(Decimal(0), (minimum or 0) * median / 3600 - each).quantize(_CENT, ROUND_UP)
    return Pay(approved.count(), cost, minimum, float(median) / 60, (each * 3600 / median).quantize(_CENT), top_up)


def approval_lines(setup: CrowdSetup) -> Iterator[str]:
    return (f"{platform_id}\n" for platform_id in _approved(setup).values_list("platform_id", flat=True))


def bonuses_due(setup: CrowdSetup) -> list[tuple[Participant, Decimal]]:
    """Someone who was screened out can have a bonus of their own."""
    approved = set(_approved(setup).values_list("pk", flat=True))
    payable = setup.study.participants.exclude(platform_id="").exclude(payment=Participant.Payment.HOLD).order_by("pk")
    owed = ((one, one.bonus + setup.bonus_for_all * (one.pk in approved) - one.bonus_paid) for one in payable)
    return [(participant, amount) for participant, amount in owed if amount > 0]


def bonus_lines(setup: CrowdSetup) -> Iterator[str]:
    return (f"{participant.platform_id},{amount:.2f}\n" for participant, amount in bonuses_due(setup))


def mark_bonuses_paid(setup: CrowdSetup, lines: str) -> int:
    """Takes the list that was paid, since more may have come due since it was downloaded."""
    due = {
        f"{participant.platform_id},{amount:.2f}": (participant, amount) for participant, amount in bonuses_due(setup)
    }
    paid = dict.fromkeys(line.strip() for line in lines.splitlines() if line.strip())
    if stray := [number for number, line in enumerate(paid, start=1) if line not in due]:
        raise Refusal(f"Line {stray[0]} is not on the list of bonuses that are due, so none was marked as paid.")
    for participant, amount in map(due.__getitem__, paid):
        Participant.objects.filter(pk=participant.pk).update(bonus_paid=F("bonus_paid") + amount)
    return len(paid)
