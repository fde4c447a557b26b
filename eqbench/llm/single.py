import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

from eqbench.llm.client import Client
from eqbench.llm.exchange import Answer, Failure, Prompt
from eqbench.llm.limiter import Limiter
from eqbench.llm.model import Model

ASK_AGAIN_SECONDS = 0.5
RENEW_SECONDS = 3


def ask_within_limit(model: Model, prompt: Prompt) -> Answer:
    """Makes one call within the endpoint's shared limit, waiting for a slot as long as it would for a reply."""
    limiter, deadline = Limiter(model.base_url, model.limit), time.monotonic() + model.timeout
    with closing(Client(model)) as client:
        try:
            while not limiter.acquire():
                if time.monotonic() > deadline:
                    return Answer(
                        failure=Failure.RATE_LIMITED, cause=f"Its limit of {model.limit} calls at a time is in use."
                    )
                time.sleep(ASK_AGAIN_SECONDS)
            with ThreadPoolExecutor(1) as pool:
                call = pool.submit(client.ask, prompt)
                while not wait([call], RENEW_SECONDS).done:
                    limiter.acquire()
            return call.result()
        finally:
            limiter.release()
