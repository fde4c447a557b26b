"""Runs, estimates and the live chat in words, for the terminal and the pages."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from annotation.chat.models import Chat
from annotation.chat.setup import ChatPlan, chat_setup_of, stages_in
from annotation.chat.spending import chat_cost
from annotation.models import CrowdSetup
from eqbench.console.summaries.costs import amount_in_words, cost_in_words
from eqbench.llm.costs import Cost, money, total_cost
from eqbench.studies.models import Study
from eqbench.words import counted, listed
from judging.models import Call, Run
from judging.pairing import OPPONENTS, Scheduled
from judging.runs.costs import cost_of, costs_of, estimated_cost, room_for_a_call
from judging.runs.failures import FailedCalls, Status, failures_of, status_of, without_probabilities
from judging.runs.steps import Estimate


class RunSummary(NamedTuple):
    run: Run
    cost: Cost
    failures: list[FailedCalls]
    without_probabilities: list[tuple[str, str, int]]
    under_way: int

    @property
    def status(self) -> Status:
        return status_of(self.run)

    @property
    def spending(self) -> str:
        return _spending(self.run, self.cost)

    @property
    def headline(self) -> str:
        run = self.run
        which = f"Run {run.pk} ({run.kind}: {', '.join(run.names)})"
        return f"{which} {status_in_words(run)}: {outcome(run)}; {self.spending}."

    @property
    def troubles(self) -> list[str]:
        lines = [_failure_line(self.run, failed) for failed in self.failures]
        for model, cause, count in self.without_probabilities:
            lines.append(f"{model}: {counted(count, 'rating')} kept with a score that has no probabilities. {cause}")
        if self.under_way and self.run.state != Run.State.ACTIVE:
            lines.append(f"{counted(self.under_way, 'call is', 'calls are')} still under way, and not yet in the cost.")
        return lines


def summaries_of(runs: Iterable[Run]) -> list[RunSummary]:
    """Takes the same few queries for any number of runs."""
    runs = list(runs)
    costs, failures, lacking = costs_of(runs), failures_of(runs), without_probabilities(runs)
    under_way = Counter(Call.objects.under_way().values_list("run", flat=True))
    return [RunSummary(run, costs[run.pk], failures[run.pk], lacking[run.pk], under_way[run.pk]) for run in runs]


def summary_of(run: Run) -> RunSummary:
    return summaries_of([run])[0]


def status_in_words(run: Run) -> str:
    if (status := status_of(run)) != Status.INCOMPLETE:
        return status
    return "finished with failures" if run.failed else "finished with work missing"


def outcome(run: Run) -> str:
    noun = {"generate": "conversation", "judge": "rating"}.get(run.kind, "call")
    return f"{run.done:,} of {counted(run.total, noun)}" + (f", {run.failed:,} failed" if run.failed else "")


def spending(run: Run) -> str:
    return _spending(run, cost_of(run))


def _spending(run: Run, cost: Cost) -> str:
    return f"{run.tokens_in:,} tokens in, {run.tokens_out:,} out, {cost_in_words(cost)}"


def summary(run: Run) -> str:
    return summary_of(run).headline


def trouble_lines(run: Run) -> list[str]:
    return summary_of(run).troubles


def _failure_line(run: Run, failed: FailedCalls) -> str:
    kind = failed.failure.replace("_", " ")
    what = kind if failed.label == kind else f"{kind} ({failed.label})"
    parts = f"{failed.model}: {counted(failed.calls, 'call')} {what}.", failed.example, _fate(run, failed)
    return " ".join(filter(None, parts))


def _fate(run: Run, failed: FailedCalls) -> str:
    if failed.mended is None:
        return ""
    if failed.mended == failed.calls:
        return f"A later try mended {'it' if failed.calls == 1 else 'each of them'}."
    if run.state == Run.State.ACTIVE:
        return f"Later tries have mended {failed.mended:,} so far." * bool(failed.mended)
    if failed.mended:
        return f"Later tries mended {failed.mended:,}, and {failed.calls - failed.mended:,} left work undone."
    return f"{'It' if failed.calls == 1 else 'They'} left work undone."


def estimate_lines(estimates: list[Estimate], budget: float | None) -> Iterator[str]:
    costs = list(map(estimated_cost, estimates))
    for estimate, cost in zip(estimates, costs, strict=True):
        tokens = f"about {estimate.tokens_in:,} tokens in and {estimate.tokens_out:,} out"
        price = "no price given" if estimate.cost is None else cost_in_words(cost, is_estimate=True)
        yield f"{estimate.model.name}: {counted(estimate.calls, 'call')}, {tokens}, {price}."
        yield from filter(None, [estimate.note])
    total = total_cost(costs)
    if len(costs) > 1 and total.known is not None:
        yield f"In all, {amount_in_words(total, is_estimate=True)}."
    if budget is not None and (warning := budget_warning(budget, estimates)):
        yield warning
    yield "Tokens are estimated from the length of the text. A model that reasons first writes many more."


def budget_warning(budget: float, estimates: list[Estimate], *, taken: float = 0) -> str:
    """`taken` is what the run has spent or holds already."""
    expected = sum(estimate.cost or 0 for estimate in estimates)
    room = max(map(room_for_a_call, estimates), default=0)
    if not expected or taken + expected + room <= budget:
        return ""
    if taken + expected > budget:
        return f"The budget of {budget:g} would stop the run early."
    return (
        f"The budget of {budget:g} may stop the run early: a call starts only while there is room for the most that "
        f"it can cost, which is about {money(room)}."
    )


def spent_of(cost: Cost, budget: float) -> str:
    held = f" Another {money(cost.held)} is held for calls that the server did not count." * (cost.held > 0)
    return f"Spent: {amount_in_words(cost)} of {money(budget)}.{held}"


def scheduled_lines(scheduled: Scheduled) -> Iterator[str]:
    yield f"Scheduled {counted(scheduled.pairs, 'new pair')}."
    for model, rounds in scheduled.placing.items():
        yield f"{model} is in round {rounds} of {len(OPPONENTS)}. A judge run goes through the rest."
    if len(scheduled.components) > 1:
        groups = "; ".join(map(listed, scheduled.components))
        yield f"These groups share no scenario, so they cannot be ranked against each other: {groups}."


def chat_lines(study: Study) -> Iterator[str]:
    if not (setup := chat_setup_of(study)):
        yield "No live chat is set up."
        return
    plan, stages = ChatPlan.model_validate(setup.plan), stages_in(study)
    yield (
        f"Participants talk with {listed(model.name for model in plan.models)}, for "
        f"{plan.min_turns} to {plan.max_turns} turns."
    )
    shared, withdrawn = stages.pop(Chat.Stage.SHARED, 0), stages.pop(Chat.Stage.WITHDRAWN, 0)
    yield (
        f"Conversations: {shared:,} shared, {withdrawn:,} withdrawn or without a reply, {stages.total():,} unfinished."
    )
    if setup.budget is not None:
        yield spent_of(chat_cost(setup), setup.budget) + " No more calls fit in it." * setup.is_spent
    if setup.trouble:
        yield f"The latest call failed. {setup.trouble}"
    if not CrowdSetup.objects.filter(study=study, consent__isnull=False).exists():
        yield "Nobody can chat until there is a consent text. Write it under Setup, or give --consent FILE."
