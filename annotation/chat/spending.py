"""Keeps the account of the one budget that a study's chats share across processes."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from django.db import transaction
from django.dispatch import Signal

from annotation.chat.models import Chat, ChatSetup
from eqbench.llm.budget import Budget, BudgetReached, billing_key
from eqbench.llm.costs import Cost, total_cost
from eqbench.llm.messages import Answer, Prompt
from eqbench.llm.model import Model
from eqbench.llm.models import SHARE_SECONDS

# This has a `study_id`. Each receiver returns the Cost of other calls that its chats' budget covers, such as trials.
costs_asked_for = Signal()


def _calls(setup: ChatSetup) -> tuple[list[tuple[str, float]], list[float]]:
    """Returns the calls that are under way, and what is set aside for those whose worker died."""
    calls, now = setup.unanswered.values(), time.time()
    under_way = [(call["model"], call["most"]) for call in calls if call["until"] > now]
    return under_way, [call["most"] for call in calls if call["until"] <= now]


def _known(setup: ChatSetup) -> float:
    reserved: float = sum(call["most"] for call in setup.unanswered.values())
    return max(0, round(setup.spent - setup.held - reserved, 12))


def _other_costs(study_id: int) -> Cost:
    return total_cost(cast(Cost, cost) for _, cost in costs_asked_for.send(ChatSetup, study_id=study_id))


def budget_used(study_id: int) -> float:
    """Returns all that counts against the budget. A trial may come before the chat is set up."""
    own, other = ChatSetup.objects.filter(study=study_id).values_list("spent", flat=True), _other_costs(study_id)
    return sum(own) + (other.known or 0) + other.held


def chat_cost(setup: ChatSetup) -> Cost:
    """Returns the cost of all the calls that the budget covers."""
    return total_cost([conversations_cost(setup), _other_costs(setup.study_id)])


def conversations_cost(setup: ChatSetup) -> Cost:
    chats = Chat.objects.filter(rater__study=setup.study_id, turns__isnull=False)
    prices = set(chats.values_list("model", "plan__models__0__price_in").distinct())
    has_price = setup.budget is not None or setup.spent or any(price is not None for _, price in prices)
    _, lost = _calls(setup)
    return Cost(
        _known(setup) if has_price else None,
        tuple(sorted({name for name, price in prices if price is None})),
        setup.unknown_calls + len(lost),
        setup.held + sum(lost),
        setup.estimated_calls,
    )


class Reservation:
    """One call's part of the budget. It is stored before the call is sent, and so outlives a worker that dies."""

    def __init__(self, study_id: int, model: Model, prompt: Prompt) -> None:
        self._study_id, self._model, self._prompt = study_id, model, prompt
        self._id, self._most = uuid.uuid4().hex, 0.0

    def take(self) -> bool:
        """Returns False where the call has to wait for others, and raises BudgetReached where that would not help."""
        with self._locked() as setup:
            (under_way, lost), other = _calls(setup), _other_costs(self._study_id)
            known, held = _known(setup) + (other.known or 0), setup.held + sum(lost) + other.held
            budget = Budget(setup.budget, known, held, setup.billing, under_way)
            if budget.must_wait(self._model):
                return False
            try:
                self._most = budget.reserve(self._model, self._prompt)
            except BudgetReached:
                if under_way:
                    return False
                raise
            setup.spent += self._most
            self._note(setup)
        return True

    def renew(self) -> None:
        with self._locked() as setup:
            self._note(setup)

    def settle(self, answer: Answer) -> None:
        with self._locked() as setup:
            own = Budget(None, billing=setup.billing)
            own.charge(self._model, self._prompt, answer, self._most)
            setup.spent += own.spent + own.held - self._most
            setup.held += own.held
            if setup.unanswered.pop(self._id, None):
                setup.unknown_calls += answer.usage_unknown
                setup.estimated_calls += answer.usage_estimated

    def _note(self, setup: ChatSetup) -> None:
        if self._most:
            until = time.time() + SHARE_SECONDS
            setup.unanswered[self._id] = {"model": billing_key(self._model), "most": self._most, "until": until}

    @contextmanager
    def _locked(self) -> Iterator[ChatSetup]:
        with transaction.atomic():
            setup = ChatSetup.objects.select_for_update().get(study=self._study_id)
            yield setup
            setup.save(update_fields=ChatSetup.ACCOUNT)
