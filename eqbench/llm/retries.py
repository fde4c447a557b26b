import random

from eqbench.llm.messages import Answer, Failure


def retry_delay(answer: Answer, tries: int, *, max_tries: int, first_delay: float, max_delay: float) -> float | None:
    """Returns the seconds to wait before another try, or None if there should be none.

    The delay doubles with each try, and is at least the server's Retry-After. A Retry-After over `max_delay` ends it.
    """
    retry_after = answer.retry_after or 0
    if answer.failure in (Failure.RATE_LIMITED, Failure.UNAVAILABLE) and tries < max_tries and retry_after <= max_delay:
        return max(retry_after, first_delay * 2.0 ** (tries - 1) * random.uniform(0.75, 1.25))
    return None
