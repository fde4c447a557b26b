"""Shares an endpoint's limit on concurrent calls, and its pauses, among processes."""

import math
import time
import uuid
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

from django.db import transaction

from eqbench import open_files
from eqbench.llm.client import Client
from eqbench.llm.messages import Answer, Failure, Prompt
from eqbench.llm.model import Model
from eqbench.llm.models import SHARE_SECONDS, Endpoint

ASK_AGAIN_SECONDS, RENEW_SECONDS = 0.5, 3
# After a single call that the server turned away.
USUAL_PAUSE_SECONDS = 1
LONGEST_PAUSE_SECONDS = 900
# By holder, for every endpoint, since each call takes one of this process's open files.
_slots_in_this_process: dict[str, int] = {}


class Limiter:
    def __init__(self, base_url: str, limit: int) -> None:
        self.limit, self.busy = limit, 0
        self._base_url, self._holder = base_url, uuid.uuid4().hex
        self._granted, self._paused_until = 0, 0.0
        # Halved when the server says "too many", and grown by about one for each round of answers.
        self._window = float(open_files.calls_within(limit))
        weakref.finalize(self, _slots_in_this_process.pop, self._holder, None)

    @property
    def has_room(self) -> bool:
        return self.busy < min(self._granted, int(self._window)) and time.time() >= self._paused_until

    @property
    def seconds_paused(self) -> float:
        return max(0, self._paused_until - time.time())

    def speed_up(self) -> None:
        self._window = min(self.limit, self._window + 1 / self._window)

    def slow_down(self, seconds: float) -> None:
        # The calls that were under way all get the same answer, and count as one.
        if time.time() >= self._paused_until:
            self._window = max(1, self._window / 2)
        self._paused_until = max(self._paused_until, time.time() + seconds)

    def acquire(self) -> bool:
        """Takes a slot for a single call. Calling it again keeps the slot."""
        self.renew(1, most=1)
        self.busy = int(self.busy or self.has_room)
        return bool(self.busy)

    @transaction.atomic
    def renew(self, wanted: int, *, most: float = math.inf) -> None:
        """Renews the share, which is due about every second. Others' slots are never taken, only given up."""
        endpoint, now = self._without_own_share(), time.time()
        others = endpoint.shares.values()
        limit = min([self.limit, *(share["limit"] for share in others)])
        fair = min(wanted, math.ceil(limit / (len(others) + 1))) if others else limit
        free = limit - sum(share["lanes"] for share in others)
        self._granted = int(max(0, min(fair, most, free, self._share_of_open_files())))
        slots = _slots_in_this_process[self._holder] = max(self._granted, self.busy)
        endpoint.shares[self._holder] = {"limit": self.limit, "lanes": slots, "until": now + SHARE_SECONDS}
        endpoint.save()

    @transaction.atomic
    def release(self) -> None:
        _slots_in_this_process.pop(self._holder, None)
        self._without_own_share().save()

    def _share_of_open_files(self) -> int:
        """Returns what the others in this process leave, but at least an equal share, which they then give up."""
        others = [slots for holder, slots in _slots_in_this_process.copy().items() if holder != self._holder]
        return max(open_files.model_calls() - sum(others), open_files.model_calls() // (len(others) + 1))

    def _without_own_share(self) -> Endpoint:
        """Returns the locked endpoint, with whichever pause is longer, its own or this one's."""
        endpoint, _ = Endpoint.objects.select_for_update().get_or_create(base_url=self._base_url)
        now = time.time()
        endpoint.shares = {holder: share for holder, share in endpoint.shares.items() if share["until"] > now}
        endpoint.shares.pop(self._holder, None)
        endpoint.paused_until = self._paused_until = max(endpoint.paused_until, self._paused_until)
        return endpoint


def ask_within_limit(
    model: Model, prompt: Prompt, *, may_start: Callable[[], bool], renew: Callable[[], None]
) -> Answer:
    """Makes one call within the endpoint's shared limit, waiting for a slot as long as it would for a reply.

    With a slot, it also waits until `may_start`. It calls `renew` every few seconds while the call is under way.
    """
    limiter, deadline = Limiter(model.base_url, model.limit), time.monotonic() + model.timeout
    with closing(Client(model)) as client:
        try:
            while not (limiter.acquire() and may_start()):
                if time.monotonic() + limiter.seconds_paused > deadline:
                    return _kept_waiting(limiter)
                time.sleep(ASK_AGAIN_SECONDS)
            with ThreadPoolExecutor(1) as pool:
                call = pool.submit(client.ask, prompt)
                while not wait([call], RENEW_SECONDS).done:
                    limiter.acquire()
                    renew()
            answer = call.result()
            if answer.asks_for_a_pause:
                limiter.slow_down(min(answer.retry_after or USUAL_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS))
            return answer
        finally:
            limiter.release()


def _kept_waiting(limiter: Limiter) -> Answer:
    if paused := limiter.seconds_paused:
        cause = f"The server has asked for a pause, of which {paused:,.0f} s are left."
    elif limiter.busy:
        cause = "Under the budget, it had to wait too long for the calls that were under way."
    else:
        cause = f"Its limit of {limiter.limit} calls at a time is in use."
    return Answer(failure=Failure.RATE_LIMITED, cause=cause, retry_after=paused or None, sent=False)
