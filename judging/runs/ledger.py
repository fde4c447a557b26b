"""A run's record of its calls and their cost, and its budget."""

from django.db import transaction
from django.db.models import F

from eqbench.llm.exchange import Answer
from judging.models import Call, Run
from judging.runs.steps import Overtaken, Step


class Ledger:
    def __init__(self, run: Run) -> None:
        self._run, self._spent = run, run.cost or 0.0
        self._reserved: dict[int, float] = {}

    def is_still_ours(self) -> bool:
        return Run.objects.filter(pk=self._run.pk, state=Run.State.ACTIVE, takeovers=self._run.takeovers).exists()

    def reserve(self, step: Step) -> str | None:
        """Sets aside the most that the call can cost, or says why the budget does not allow it."""
        if (budget := self._run.budget) is None:
            return None
        most = step.model.cost(step.prompt.tokens, step.model.max_tokens) or 0
        if self._spent + sum(self._reserved.values()) + most > budget:
            return f"The budget of {budget:g} is reached: {self._spent:.4g} is spent, and a call may cost {most:.2g}."
        self._reserved[id(step)] = most
        return None

    @transaction.atomic
    def settle(self, step: Step, answer: Answer) -> Step | None:
        call = self._call(step, answer)
        try:
            following = step.settle(answer, call)
        except Overtaken:
            self._save(call, done=False, failed=False)
            return None
        has_ended = following is None
        self._save(call, done=has_ended and not call.failure, failed=has_ended and bool(call.failure))
        return following

    @transaction.atomic
    def note_trouble(self, step: Step, answer: Answer, *, given_up: bool) -> None:
        """A server's trouble says nothing of the model, so it leaves no rating and the work stays missing."""
        self._save(self._call(step, answer), done=False, failed=given_up)

    def _call(self, step: Step, answer: Answer) -> Call:
        self._reserved.pop(id(step), None)
        cost = step.model.cost(answer.tokens_in, answer.tokens_out)
        self._spent += cost or 0
        return Call(
            run=self._run,
            model=step.model.name,
            item_key=step.item_key,
            failure=answer.failure or "",
            cause=answer.cause,
            tokens_in=answer.tokens_in,
            tokens_out=answer.tokens_out,
            cost=cost,
            prompt=step.prompt.messages,
            raw_reply=answer.raw,
        )

    def _save(self, call: Call, *, done: bool, failed: bool) -> None:
        call.save()
        steps = {"done": int(done), "failed": int(failed), "tokens_in": call.tokens_in, "tokens_out": call.tokens_out}
        added = {name: F(name) + step for name, step in (steps | {"cost": call.cost}).items() if step}
        if added:
            Run.objects.filter(pk=self._run.pk).update(**added)
