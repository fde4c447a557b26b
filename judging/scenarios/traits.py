"""Samples personas from a pool of traits by hashes, so every machine gets the same ones."""

from collections.abc import Iterator
from typing import Any

from eqbench.studies.items.sampling import random_number

SEED, SIZE, TASTES_A_PERSON = 4, 60, 3
_TRAITS = {
    "trust_style": "trust_styles",
    "defense_style": "defense_styles",
    "help_seeking": "help_seeking",
    "voice": "voices",
}


def _shuffled(options: list[Any], purpose: str) -> list[Any]:
    return [options[at] for at in sorted(range(len(options)), key=lambda at: random_number(SEED, purpose, str(at)))]


def _balanced_choice(options: list[Any], purpose: str, number: int) -> Any:
    """Draws as from a deck that is reshuffled when it runs out, so that every option comes up about as often."""
    deck, card = divmod(number, len(options))
    return _shuffled(options, f"{purpose} {deck}")[card]


def sampled_scenarios(pool: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for number in range(SIZE):
        situation = _balanced_choice(pool["situations"], "situation", number)
        core = pool["core_issues"][_shuffled(situation["core_issues"], f"core issue {number}")[0]]
        youngest, oldest = situation["ages"]
        age = youngest + random_number(SEED, "age", str(number)) % (oldest - youngest + 1)
        axes = _shuffled(pool["tastes"], f"tastes {number}")[:TASTES_A_PERSON]
        tastes = [_shuffled(axis["poles"], f"pole {number} {at}")[0] for at, axis in enumerate(axes)]
        yield {
            "id": f"sampled-{number + 1:02}",
            "language": "en-US",
            "category": situation["category"],
            **({"role": _balanced_choice(pool["roles"], "role", number // 2)} if number % 2 else {}),
            "person": f"{_balanced_choice(pool['names'], 'name', number)}, {age}, {situation['about']}.",
            "presenting_issue": situation["presenting_issue"],
            "core_issue": core["text"],
            "details": core["details"],
            **{trait: _balanced_choice(pool[options], trait, number) for trait, options in _TRAITS.items()},
            "preferences": [taste["preference"] for taste in tastes],
            "sensitivities": [taste["sensitivity"] for taste in tastes],
        }
