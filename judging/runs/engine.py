"""Makes a run's calls in parallel. One thread does all the database work, and the others only wait for servers."""

import queue
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from eqbench.jobs.running import Postponed, shutting_down
from eqbench.llm.budget import BudgetReached
from eqbench.llm.client import Client
from eqbench.llm.exchange import MODELS_DOING, Answer, Failure
from eqbench.llm.lanes import Lanes
from eqbench.llm.model import Model
from eqbench.llm.retries import retry_delay
from judging.models import Run
from judging.runs.ledger import Ledger
from judging.runs.steps import Source, Step

TICK_SECONDS = 0.1
RENEW_SECONDS = 1
FIRST_PAUSE_SECONDS = 1.0
LONGEST_RETRY_AFTER_SECONDS = 900
# The pauses double, so a call is given up after about two minutes.
MAX_TRIES = 8
# A server that has never answered is more likely a wrong address than a busy one.
MAX_TRIES_AT_A_SILENT_SERVER = 4
MAX_REJECTED_IN_A_ROW = 5
MAX_FAILURES_BEFORE_A_RESULT = 20


@dataclass(eq=False)
class _Task:
    step: Step
    source: int
    tries: int = 0
    trouble: str = ""
    not_before: float = 0
    answered_at_first_try: int = 0


class Engine:
    def __init__(self, run: Run, sources: list[Source]) -> None:
        self._ledger, self._sources = Ledger(run), dict(enumerate(sources))
        models = [model for source in sources for model in source.models]
        self._clients = {model.model_dump_json(): Client(model) for model in models}
        self._lanes = {
            url: Lanes(url, min(model.limit for model in models if model.base_url == url))
            for url in {model.base_url for model in models}
        }
        self._waiting: list[_Task] = []
        self._under_way: set[_Task] = set()
        self._open_by_source: Counter[int] = Counter()
        self._answers: queue.SimpleQueue[tuple[_Task, Answer | Exception]] = queue.SimpleQueue()
        self._answered: Counter[str] = Counter()
        self._rejected_in_a_row: Counter[str] = Counter()
        self._renewed_at = 0.0
        self._halted, self._why_stopped = False, ""

    def drive(self) -> str:
        """Until the work is done or must stop, and then says why, if it stopped. Calls under way are always kept."""
        try:
            while self._under_way or (self._has_work and not self._halted):
                self._renew()
                if not self._halted:
                    self._start_calls()
                with suppress(queue.Empty):
                    self._receive(*self._answers.get(timeout=TICK_SECONDS))
        finally:
            for client in self._clients.values():
                client.close()
            for lanes in self._lanes.values():
                lanes.release()
        if shutting_down.is_set() and self._has_work and not self._why_stopped:
            raise Postponed
        return self._why_stopped

    @property
    def _has_work(self) -> bool:
        return bool(self._waiting or self._sources)

    def _stop(self, why: str) -> None:
        self._halted, self._why_stopped = True, self._why_stopped or why

    def _renew(self) -> None:
        if time.monotonic() - self._renewed_at < RENEW_SECONDS:
            return
        self._renewed_at = time.monotonic()
        self._halted = self._halted or shutting_down.is_set() or not self._ledger.is_still_ours()
        wanted = Counter(task.step.model.base_url for task in [*self._waiting, *self._under_way])
        for url, lanes in self._lanes.items():
            lanes.renew(0 if self._halted else wanted[url])
        self._ledger.say(self._why_waiting())

    def _why_waiting(self) -> str:
        for url, lanes in self._lanes.items():
            if lanes.seconds_paused > RENEW_SECONDS:
                return f"Waiting {lanes.seconds_paused:,.0f} s more, as {url} asked."
        return next((f"Trying again. {task.trouble}" for task in self._waiting if task.trouble), "")

    def _start_calls(self) -> None:
        self._take_on_work()
        now = time.monotonic()
        for task in list(self._waiting):
            lanes = self._lanes[task.step.model.base_url]
            if task.not_before > now or not lanes.has_room:
                continue
            try:
                self._ledger.reserve(task.step)
            except BudgetReached as reached:
                # What the calls under way have reserved may yet come free.
                if not self._under_way:
                    self._stop(str(reached))
                return
            self._waiting.remove(task)
            self._under_way.add(task)
            lanes.busy += 1
            threading.Thread(target=self._call, args=(task,), daemon=True).start()

    def _take_on_work(self) -> None:
        """Enough to fill the lanes and no more, so that conversations get finished. The sources take turns."""
        while hungry := [
            number
            for number, source in self._sources.items()
            if self._open_by_source[number] < max(2, sum(model.limit for model in source.models))
        ]:
            for number in hungry:
                if step := next(self._sources[number].steps, None):
                    self._waiting.append(_Task(step, number))
                    self._open_by_source[number] += 1
                else:
                    del self._sources[number]

    def _call(self, task: _Task) -> None:
        try:
            self._answers.put((task, self._clients[task.step.model.model_dump_json()].ask(task.step.prompt)))
        except Exception as error:
            self._answers.put((task, error))

    def _receive(self, task: _Task, answer: Answer | Exception) -> None:
        if isinstance(answer, Exception):
            raise answer
        model = task.step.model
        self._under_way.remove(task)
        self._lanes[model.base_url].busy -= 1
        if answer.failure is None or answer.failure in MODELS_DOING:
            self._answered[model.name] += 1
            self._rejected_in_a_row[model.name] = 0
            self._lanes[model.base_url].speed_up()
            following = self._ledger.settle(task.step, answer)
            successor = _Task(following, task.source) if following else None
            self._check_for_results(model)
        else:
            successor = task if self._is_to_be_retried(task, model, answer) else None
            self._ledger.note_trouble(task.step, answer, given_up=not successor and not self._halted)
        if successor:
            self._waiting.insert(0, successor)
        else:
            self._open_by_source[task.source] -= 1

    def _check_for_results(self, model: Model) -> None:
        causes = self._ledger.causes_before_a_result.get(model.name)
        if causes and len(causes) >= MAX_FAILURES_BEFORE_A_RESULT:
            self._stop(f"{model.name}: none of its first {len(causes)} replies was of use. {causes[-1]}")

    def _is_to_be_retried(self, task: _Task, model: Model, answer: Answer) -> bool:
        why = task.trouble = f"{model.name}: {answer.cause}"
        if not task.tries:
            task.answered_at_first_try = self._answered[model.name]
        task.tries += 1
        if answer.failure in (Failure.MISCONFIGURED, Failure.REJECTED):
            self._rejected_in_a_row[model.name] += 1
            if answer.failure == Failure.MISCONFIGURED or self._rejected_in_a_row[model.name] >= MAX_REJECTED_IN_A_ROW:
                self._stop(why)
            return False
        is_silent = not self._answered[model.name] and not answer.raw
        max_tries, longest = MAX_TRIES_AT_A_SILENT_SERVER if is_silent else MAX_TRIES, LONGEST_RETRY_AFTER_SECONDS
        delay = retry_delay(answer, task.tries, max_tries=max_tries, first_delay=FIRST_PAUSE_SECONDS, max_delay=longest)
        if delay is None:
            if answer.retry_after and answer.retry_after > longest:
                self._stop(f"{why} It asks for a wait of {answer.retry_after / 60:,.0f} minutes.")
            # If other calls got through meanwhile, the fault is with this one alone.
            elif self._answered[model.name] == task.answered_at_first_try:
                self._stop(f"{why} That was try {task.tries}, and no other call got through.")
            return False
        task.not_before = time.monotonic() + delay
        if answer.failure == Failure.RATE_LIMITED or answer.retry_after:
            self._lanes[model.base_url].slow_down(answer.retry_after or FIRST_PAUSE_SECONDS)
        return True
