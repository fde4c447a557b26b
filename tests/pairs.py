"""Small pair studies."""

from eqbench.studies.loading.load import load_records
from eqbench.studies.readers.records import PairRecord, Side
from tests.support import PLACE, item, make_study

PAIR_RUBRIC = {
    "unit": "pair",
    "dimensions": [
        {"key": "warmth", "question": "Which is warmer?", "scale": {"min": -5, "max": 5}},
        {"key": "pick", "question": "Which would you pick?", "choices": ["A", "tie", "B"]},
    ],
}


def conversations(models, scenarios):
    """The number in a model's name is its strength, and shows in its reply."""
    return [
        item(f"{model}/s{at}", model=model, scenario=f"s{at}", text=f"Strength {model[1:]}.")
        for model in models
        for at in scenarios
    ]


def pair(a, b, scenario=0):
    return PairRecord(PLACE, f"{a}-{b}-{scenario}", Side(f"{a}/s{scenario}"), Side(f"{b}/s{scenario}"))


def pair_study(models=(), scenarios=1, pairs=(), **plan):
    study = make_study(rubric=PAIR_RUBRIC, **plan)
    load_records(study, [*conversations(models, range(scenarios)), *pairs])
    return study
