"""A cost in words, the same wherever it shows."""

from annotation.chat.setup import chat_setup_of
from annotation.chat.spending import conversations_cost
from eqbench.llm.costs import Cost, money, total_cost
from eqbench.studies.models import Study
from eqbench.words import counted, listed
from judging.runs.costs import costs_of


def study_cost(study: Study) -> Cost:
    """Returns what all of the study's calls have cost, in runs and in the live chat."""
    chats = [conversations_cost(setup)] if (setup := chat_setup_of(study)) else []
    return total_cost([*costs_of(list(study.runs.all())).values(), *chats])


def amount_in_words(cost: Cost, *, is_estimate: bool = False) -> str:
    """Returns words such as "0.0160", or "at least 0.0160 (no price given for local; 3 calls of unknown cost)"."""
    if cost.known is None:
        return _unpriced(cost) or "none"
    amount = "about " * bool(cost.known and (is_estimate or cost.estimated_calls)) + money(cost.known)
    if cost.is_partial:
        amount = f"at least {amount}" if cost.known else "unknown"
    notes = [_unpriced(cost)]
    if cost.unknown_calls:
        notes.append(f"{counted(cost.unknown_calls, 'call')} of unknown cost")
    if cost.estimated_calls:
        notes.append(f"the server did not count the tokens of {counted(cost.estimated_calls, 'call')}")
    return f"{amount} ({'; '.join(filter(None, notes))})" if any(notes) else amount


def cost_in_words(cost: Cost, *, is_estimate: bool = False) -> str:
    """Returns the amount as a part of a sentence."""
    if cost.known is None:
        return _unpriced(cost) or "no price given"
    return f"cost {amount_in_words(cost, is_estimate=is_estimate)}"


def _unpriced(cost: Cost) -> str:
    return f"no price given for {listed(cost.unpriced)}" if cost.unpriced else ""
