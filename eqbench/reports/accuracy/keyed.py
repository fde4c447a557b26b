"""A test with an answer key: EQ-Bench v2's emotions, or multiple choice."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean, median

from eqbench.reports.accuracy.answers import Answers, Asked, Given, Side
from eqbench.reports.accuracy.scoring import Marking, Marks, sides_of
from eqbench.reports.analysis import Report
from eqbench.studies.designs.answer_key import FIRST_PASS, REVISED
from eqbench.studies.models import Item
from eqbench.studies.ratings.storage import chunks
from eqbench.studies.transcripts.messages import Message

# EQ-Bench v2's own constants. The first makes answering at random worth nothing.
_COST_WEIGHT, _LEAST_READABLE, _LEAST_REVISED_SHARE = 0.7477, 0.8333, 0.95
# A key is doubted where people's median for an emotion is this far from it.
DOUBTFUL_DISTANCE = 4
MOST_CATEGORIES = 12
_CATEGORY = "category: "


def on_a_test(answers: Answers) -> Report:
    texts = dict(_texts(answers))
    is_on_emotions = answers.study.rubric.dimensions[0].key == FIRST_PASS[0]
    report = _on_emotions(answers) if is_on_emotions else _on_choices(answers, texts)
    doubts = (_doubt(answers, pk, texts[pk]) for pk, given in answers.people.given.items() if len(given) > 1)
    return report | {"doubtful_keys": sorted(filter(None, doubts), key=lambda doubt: doubt["item"])}


def _texts(answers: Answers) -> Iterator[tuple[int, list[Message]]]:
    for ids in chunks(list(answers.items)):
        yield from Item.objects.filter(pk__in=ids).values_list("pk", "transcript__text__messages")


def _options(messages: list[Message]) -> list[str]:
    return [one["content"] for one in messages if one["role"] == "option"]


def emotions_score(right: Sequence[float], given: Sequence[float]) -> float:
    """Out of 100. Small errors cost little, on an S-shaped curve, and those over 5 points cost their size."""
    errors = (abs(one - other) for one, other in zip(right, given, strict=True))
    costs = (error if error > 5 else 6.5 / (1 + math.exp(-1.2 * (error - 4))) for error in errors if error)
    return 10 * (10 - _COST_WEIGHT * sum(costs))


def _mark_emotions(item: Asked, given: Given, keys: Sequence[str] = FIRST_PASS) -> Marks:
    if not (set(keys) <= given.keys() and set(FIRST_PASS) <= item.right.keys()):
        return {}
    return {
        "score": emotions_score([float(item.right[key]) for key in FIRST_PASS], [float(given[key]) for key in keys])
    }


def _counted_pass(answers: Answers, side: Side) -> tuple[Side, str]:
    """The revised one, if it scores no lower and can be read nearly as often. Its scores go under the first's keys."""
    passes = {}
    for name, keys in (("first", FIRST_PASS), ("revised", REVISED)):
        own, scores = Side(simulated=side.simulated), []
        for pk, given in ((pk, one) for pk, each in side.given.items() for one in each):
            if marks := _mark_emotions(answers.items[pk], given, keys):
                own.given[pk].append({first: given[key] for first, key in zip(FIRST_PASS, keys, strict=True)})
                scores.append(marks["score"])
        own.failed = side.failed + side.answers - own.answers
        passes[name] = own, fmean(scores) if scores else -math.inf
    (first, first_score), (revised, revised_score) = passes.values()
    is_better = revised_score >= first_score and revised.answers >= max(1, _LEAST_REVISED_SHARE * first.answers)
    return (revised, "revised") if is_better else (first, "first")


def _on_emotions(answers: Answers) -> Report:
    def constant(score: int) -> dict[int, Marks]:
        return {pk: _mark_emotions(item, dict.fromkeys(FIRST_PASS, score)) for pk, item in answers.items.items()}

    best = max(range(11), key=lambda score: sum(marks.get("score", 0) for marks in constant(score).values()))
    passes = {name: _counted_pass(answers, side) for name, side in answers.models.items()}
    counted = replace(answers, models={name: side for name, (side, _) in passes.items()})
    report = sides_of(Marking(counted, _mark_emotions, constant(best), dict, "questions", 1 - _LEAST_READABLE))
    for name, entry in report["models"].items():
        entry["pass"] = passes[name][1]
    return {"kind": "emotions", "constant": best, **report}


def _on_choices(answers: Answers, texts: dict[int, list[Message]]) -> Report:
    categories = {item.category for item in answers.items.values()} - {""}

    def marked(item: Asked, mark: float) -> Marks:
        is_shown = item.category and 1 < len(categories) <= MOST_CATEGORIES
        return dict.fromkeys(["score", *([_CATEGORY + item.category] if is_shown else [])], 100 * mark)

    def mark(item: Asked, given: Given) -> Marks:
        return marked(item, fmean(given.get(key) == right for key, right in item.right.items()))

    by_chance = {pk: marked(item, 1 / len(_options(texts[pk]))) for pk, item in answers.items.items()}
    limit = answers.study.analysis.thresholds.max_failure_rate
    return {"kind": "choices", **sides_of(Marking(answers, mark, by_chance, dict, "stories", limit))}


def _doubt(answers: Answers, pk: int, messages: list[Message]) -> Report | None:
    """Where most people gave one other answer than the key's, or on a scale are far from it."""
    item, people, doubts = answers.items[pk], answers.people.given[pk], []
    for one in answers.study.rubric.form().with_options(_options(messages)).dimensions:
        if one.key not in item.right or not (scores := [given[one.key] for given in people if one.key in given]):
            continue
        right, [(usual, votes)] = item.right[one.key], Counter(scores).most_common(1)
        if one.scale and abs((middle := median(map(float, scores))) - float(right)) >= DOUBTFUL_DISTANCE:
            doubts.append((f"{one.label} {right}", f"{one.label} {middle:g}"))
        elif one.choices and usual != right and 2 * votes > len(scores):
            doubts.append((one.labels.get(str(right), str(right)), f"{one.labels.get(str(usual), usual)} ({votes})"))
    if not doubts:
        return None
    key, said = map("; ".join, zip(*doubts, strict=True))
    return {"item": item.key, "question": messages[0]["content"], "key": key, "people": said, "answers": len(people)}
