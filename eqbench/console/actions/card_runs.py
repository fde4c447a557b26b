"""Plans the calls of a card's judges. The card says what is asked and how, and the user says where it is sent."""

from collections.abc import Iterator
from typing import Any

from eqbench.console.queries.card_prompts import Examples, method_of, setup_of
from eqbench.llm.changes import HARMLESS
from eqbench.llm.model import Model
from eqbench.reports.calibration.card import SAMPLING_FIELDS, Card, JudgeSetup
from eqbench.shapes import checked
from eqbench.words import listed
from judging.judges.planning import JudgePlan

FROM_THE_CARD = {"max_tokens", "temperature", "token_field", "schema_mode", "token_probabilities"}


def _settings(setup: JudgeSetup, model: Model, may_lower: bool) -> dict[str, Any]:
    """Returns the card's settings, but for a limit that the user has set, as after a reply was cut off."""
    own = model.model_dump(include=model.model_fields_set.intersection(HARMLESS))
    # A low limit in the models file may be meant for other work.
    if model.max_tokens < setup.max_tokens and not may_lower:
        own.pop("max_tokens", None)
    return setup.model_dump(include=FROM_THE_CARD) | own


def plan_for(
    card: Card, judge: str, model: Model, examples: Examples, *, retry_failed: bool = False, may_lower: bool = False
) -> JudgePlan:
    """Returns the plan for one of the card's judges, called through the user's `model` and named as on the card."""
    setup, method = setup_of(card, judge), method_of(card, judge, examples)
    own = {name: value for name, value in model.extra_body.items() if name not in SAMPLING_FIELDS}
    settings = _settings(setup, model, may_lower) | {"name": judge, "extra_body": own | setup.extra_body}
    fields = {
        "models": [checked(Model, model.model_dump() | settings, f"{model.name}, with the card's settings")],
        "guidance": method.guidance,
        "by_checks": method.by_checks,
        "examples": method.examples,
        "repeats": setup.repeats,
        "retry_failed": retry_failed,
    }
    return checked(JudgePlan, fields, f"The card's judge {judge}")


def warnings_on_model(card: Card, judge: str, model: Model, *, may_lower: bool = False) -> Iterator[str]:
    """Says where the user's `model` may not be the judge that was checked."""
    setup = setup_of(card, judge)
    if model.model != setup.model:
        yield f"The judge {judge} is called as {model.model}, but was checked as {setup.model}."
    own = model.model_dump(include=FROM_THE_CARD & model.model_fields_set) | model.extra_body
    used = _settings(setup, model, may_lower) | dict.fromkeys(SAMPLING_FIELDS) | setup.extra_body
    if changed := [name for name in HARMLESS if used[name] != getattr(setup, name)]:
        yield f"The judge {judge} is called with your {listed(changed)}, and not with the card's."
    if overridden := [name for name, value in own.items() if used.get(name, value) != value]:
        yield f"The judge {judge} is called with the card's {listed(overridden)}, and not with yours."
    if lacking := [name for name in setup.extra_body_left_out if name not in model.extra_body]:
        yield f"The judge {judge} was checked with {listed(lacking)} in its extra_body, which only you can set."
