"""Works out what participants are owed. Excluding a rater changes none of it."""

import re
import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import ROUND_UP, Decimal

from django.db.models import Count, F, Q, QuerySet, Sum

from annotation.models import CrowdSetup, Participant
from eqbench.errors import Refusal
from eqbench.studies.models import Rating

PROLIFICS_MINIMUM = {"GBP": Decimal(6), "USD": Decimal(8)}
FULL_SHARE = 0.8
_BONUS_LINE = re.compile(r"\s*([\w-]+)\s*,\s*([0-9]{1,8}(?:\.[0-9]{1,2})?)\s*")
_CENT = Decimal("0.01")


@dataclass(frozen=True)
class Pay:
    """`top_up` is the further bonus for everyone that would bring the median up to the minimum."""

    approved: int
    withdrew_with_a_claim: int
    finished_idle: int
    unfinished: int
    cost: Decimal
    minimum: Decimal | None
    median_minutes: float | None = None
    hourly: Decimal | None = None
    top_up: Decimal = Decimal(0)


def _from_the_platform(setup: CrowdSetup) -> QuerySet[Participant]:
    return setup.study.participants.exclude(quota=None).order_by("pk")


def _approved(setup: CrowdSetup) -> QuerySet[Participant]:
    is_due = Q(outcome=Participant.Outcome.FINISHED, payment=Participant.Payment.USUAL)
    return _from_the_platform(setup).filter(is_due | Q(payment=Participant.Payment.APPROVE))


def pay_of(setup: CrowdSetup) -> Pay:
    """Sums up pay without fees. Time runs from arrival to the code, as it does on the platforms."""
    everyone, approved, each = _from_the_platform(setup), _approved(setup), setup.reward + setup.bonus_for_all
    own_bonuses = everyone.exclude(payment=Participant.Payment.HOLD).aggregate(sum=Sum("bonus"))["sum"]
    minimum = setup.minimum_hourly
    if minimum is None and setup.platform == CrowdSetup.Platform.PROLIFIC:
        minimum = PROLIFICS_MINIMUM.get(setup.currency)
    ratings = Rating.objects.scored().filter(rater__study=setup.study).exclude(purpose=Rating.Purpose.PRACTICE)
    rated = Counter(dict(ratings.values_list("rater").annotate(Count("pk"))))
    finished = list(everyone.filter(outcome=Participant.Outcome.FINISHED))
    pay = Pay(
        approved=approved.exclude(platform_id="").count(),
        withdrew_with_a_claim=approved.filter(platform_id="").count(),
        finished_idle=sum(not rated[person.rater_id] for person in finished),
        unfinished=sum(bool(rated[person.rater_id]) for person in everyone.filter(outcome="")),
        cost=each * approved.count() + (own_bonuses or 0),
        minimum=minimum,
    )
    # Those who found little to do finish in minutes, and would hide what a full quota pays.
    most = max((rated[person.rater_id] for person in finished), default=0)
    worked = [row for row in finished if most and rated[row.rater_id] >= FULL_SHARE * min(most, row.quota or most)]
    if not (seconds := [(person.ended_at - person.started_at).total_seconds() for person in worked if person.ended_at]):
        return pay
    median = Decimal(max(1, statistics.median(seconds)))
    top_up = max(Decimal(0), (minimum or 0) * median / 3600 - each).quantize(_CENT, ROUND_UP)
    return replace(pay, median_minutes=float(median) / 60, hourly=(each * 3600 / median).quantize(_CENT), top_up=top_up)


def approval_lines(setup: CrowdSetup) -> Iterator[str]:
    return (f"{participant.platform_id}\n" for participant in _approved(setup).exclude(platform_id=""))


def bonuses_due(setup: CrowdSetup) -> list[tuple[Participant, Decimal]]:
    """Returns the unpaid bonuses. Someone who was screened out can have one of their own."""
    approved = set(_approved(setup).values_list("pk", flat=True))
    payable = setup.study.participants.exclude(platform_id="").exclude(payment=Participant.Payment.HOLD).order_by("pk")
    owed = ((row, row.bonus + setup.bonus_for_all * (row.pk in approved) - row.bonus_paid) for row in payable)
    return [(participant, amount) for participant, amount in owed if amount > 0]


def bonus_lines(setup: CrowdSetup) -> Iterator[str]:
    return (f"{participant.platform_id},{amount:.2f}\n" for participant, amount in bonuses_due(setup))


def mark_bonuses_paid(setup: CrowdSetup, lines: str) -> int:
    """Takes the list that was paid, since more may have come due since it was downloaded."""
    due = {participant.platform_id: (participant, amount) for participant, amount in bonuses_due(setup)}
    paid = {}
    for number, line in enumerate(lines.splitlines(), start=1):
        found = _BONUS_LINE.fullmatch(line)
        if found and found[1] in due and found[1] not in paid and Decimal(found[2]) <= due[found[1]][1]:
            paid[found[1]] = Decimal(found[2])
        elif line.strip():
            raise Refusal(f"Line {number} is not an id with an amount that is due, so none was marked as paid.")
    for platform_id, amount in paid.items():
        Participant.objects.filter(pk=due[platform_id][0].pk).update(bonus_paid=F("bonus_paid") + amount)
    return len(paid)
