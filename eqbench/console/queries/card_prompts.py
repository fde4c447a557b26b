"""Builds the prompts of a card's judges again. It needs no database."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from eqbench.errors import Refusal
from eqbench.reports.calibration.card import Card, JudgeSetup, examples_path
from eqbench.shapes import read_text
from eqbench.words import counted
from judging.judges.prompts import Method

# By judge, the worked examples in its prompt.
Examples = Mapping[str, Sequence[Mapping[str, Any]]]


def read_examples(path: Path) -> Examples:
    text = read_text(path, hint='The judge needs its worked examples, which "eqbench calibrate" wrote beside the card.')
    try:
        return TypeAdapter(dict[str, list[dict[str, Any]]]).validate_json(text)
    except ValidationError:
        raise Refusal(f"{path}: not a file of worked examples, or a damaged one.") from None


def examples_for(card: Card, card_path: Path, given: Path | None) -> Examples:
    """Reads the worked examples, if any judge has them, from the `given` file or else from beside the card."""
    is_needed = any(judge.setup and judge.setup.examples for judge in card.judges.values())
    return read_examples(given or examples_path(card_path)) if is_needed else {}


def setup_of(card: Card, judge: str) -> JudgeSetup:
    if setup := card.judges[judge].setup:
        return setup
    raise Refusal(
        f"The scores of {judge} were imported, so the card has no prompt with which to judge transcripts. "
        "Run that judge as you did before, and give its ratings."
    )


def method_of(card: Card, judge: str, examples: Examples) -> Method:
    """Returns how the judge was asked, and refuses if any word of the prompt would differ."""
    setup = setup_of(card, judge)
    assert card.rubric
    own = examples.get(judge, []) if setup.examples else []
    if len(own) != setup.examples:
        needed = counted(setup.examples, "worked example")
        raise Refusal(f"The prompt of {judge} has {needed}, not {len(own)}. Give the file that came with the card.")
    method = Method(setup.guidance, setup.by_checks, own)
    if method.digest(card.rubric) != setup.prompt_hash:
        raise Refusal(
            f"The prompt of {judge} would not be the one that was checked. The card{' or its examples' * bool(own)} "
            f"may have been edited, or this release words the prompt differently from {card.made_by}."
        )
    return method
