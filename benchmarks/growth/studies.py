"""A simulated study of usual size, and the same study with one thing ten times as large."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import tomli_w

from benchmarks.simulated import conversations

RATINGS_AN_ITEM = 3


@dataclass(frozen=True)
class Size:
    items: int = 1000
    raters: int = 30
    judges: int = 3
    dimensions: int = 6
    models: int = 10
    turns: int = 16


BASE = Size()
SIZES = {
    "base": BASE,
    "items": replace(BASE, items=10_000),
    "judges": replace(BASE, judges=30),
    "dimensions": replace(BASE, dimensions=60),
    "models": replace(BASE, models=100),
    "turns": replace(BASE, turns=160),
    "most-items": replace(BASE, items=100_000),
}


def write_study(folder: Path, size: Size) -> None:
    """Writes rubric.toml, conversations.jsonl and ratings.csv. Every model answers every scenario."""
    folder.mkdir(parents=True, exist_ok=True)
    keys = [f"d{number}" for number in range(size.dimensions)]
    (folder / "rubric.toml").write_text(tomli_w.dumps(_rubric(keys)))
    with (folder / "conversations.jsonl").open("w") as file:
        for number, one in enumerate(conversations(size.items, turns=size.turns, models=size.models)):
            file.write(json.dumps(one | {"scenario": f"s{number // size.models}"}) + "\n")
    _write_ratings(folder / "ratings.csv", size, keys)


def _rubric(keys: list[str]) -> dict[str, object]:
    shared = {"scale": {"min": 1, "max": 5}, "anchors": {"1": "Not at all", "5": "A great deal"}}
    return {
        "title": "A simulated rubric",
        "instructions": "Rate the replies.",
        "dimensions": [{"key": key, "name": f"Quality {key}", "question": f"How much {key}?"} | shared for key in keys],
    }


def _write_ratings(path: Path, size: Size, keys: list[str]) -> None:
    """Models differ, people differ in leniency, and the judges range from better than a person to far worse."""
    rng = np.random.default_rng(0)
    strength = rng.normal(scale=0.5, size=(size.models, len(keys)))
    leniency = rng.normal(scale=0.2, size=size.raters)
    noise = np.linspace(0.4, 1.2, size.judges)[:, None]
    with path.open("w") as file:
        file.write("item,rater,kind,dimension,value,simulated\n")
        for number in range(size.items):
            truth = 3 + strength[number % size.models] + rng.normal(scale=0.9, size=len(keys))
            people = rng.choice(size.raters, RATINGS_AN_ITEM, replace=False)
            raters = [f"r{one},human" for one in people] + [f"judge-{one},judge" for one in range(size.judges)]
            errors = (
                rng.normal(leniency[people, None], 0.6, (len(people), len(keys))),
                rng.normal(0, noise, (size.judges, len(keys))),
            )
            scores = np.clip(np.round(truth + np.vstack(errors)), 1, 5).astype(int).tolist()
            for rater, row in zip(raters, scores, strict=True):
                file.writelines(f"c{number},{rater},{key},{one},true\n" for key, one in zip(keys, row, strict=True))
