"""A study of turns, and first-person conversations in AttuneBench's layout. All of it is simulated."""

import json
import random

from eqbench.studies.loading.load import load_files, load_records
from eqbench.studies.plan.lifecycle import create_study
from eqbench.studies.readers.records import ItemRecord
from eqbench.studies.rubrics.files import read_rubric
from tests.support import PLACE, make_study

TURN_RUBRIC = {
    "unit": "turn",
    "dimensions": [
        {"key": "warmth", "question": "How warm?", "scale": {"min": 1, "max": 5}},
        {"key": "mood", "question": "Which?", "tags": ["glad", "sad", "cross"], "intensity": {"min": 1, "max": 7}},
        {"key": "overall", "question": "How good?", "scale": {"min": 1, "max": 5}, "unit": "transcript"},
    ],
}
ON_A_TURN = {"warmth": 4, "mood": "glad:2"}
MOODS = [one.name for one in read_rubric("attunebench").dimensions if one.part == "mood_before"]
BRANCHES = ("perceiving", "facilitating", "understanding", "managing")


def messages(key, turns=3):
    said = [(role, f"{key} {role} {turn}") for turn in range(1, turns + 1) for role in ("user", "assistant")]
    return [{"role": role, "content": text} for role, text in [*said, ("user", f"{key} goodbye")]]


def talk(key, turns=3, *, model="", scenario="", dimensions=()):
    return ItemRecord(PLACE, key, messages(key, turns), model, scenario, "", False, {}, dimensions)


def turn_study(conversations=0, turns=3, **options):
    study = make_study(rubric=TURN_RUBRIC, **options)
    load_records(study, [talk(f"c{number}", turns) for number in range(conversations)])
    return study


def attunebench_file(key, *, seed=0, turns=2):
    """The texts depend on `key` alone, and the answers on `seed` too. The mood before is the same for every seed."""
    rng = random.Random(f"{key} {seed}")

    def turn(number):
        words = rng.sample(MOODS, rng.randrange(3))
        judgements = [
            {
                "questionId": name,
                "observedBehavior": rng.choice(["yes", "no"]),
                "preferredBehavior": rng.choice(["yes", "no"]),
            }
            for name in ("B1", "B13", "B505")
        ]
        pairs = [("original", "alternate"), ("human", "original")]
        return {
            "turnNumber": number,
            "userMessage": f"{key} user {number}",
            "llmResponse": f"{key} assistant {number}",
            "moodShiftTags": [{"emotion": word, "intensity": rng.randint(1, 7)} for word in words],
            "annotations": {
                "binaryJudgements": judgements,
                "alternateResponses": {
                    "llmImproved": f"{key} other {number}",
                    "humanEdited": f"REWRITE {rng.random()}",
                },
                "pairwiseComparisons": [
                    {"questionId": "general", "responseA": a, "responseB": b, "winner": rng.choice("AB")}
                    for a, b in pairs
                ],
            },
        }

    return {
        "conversationId": key,
        "metadata": {"model": "chatty-1", "category": "work"},
        "prePanas": dict.fromkeys(MOODS, 4) | {"totalPositiveAffect": 40, "totalNegativeAffect": 40},
        "postPanas": {"responses": {word: rng.randint(1, 7) for word in MOODS}},
        "conversationWideQuestions": {
            "q1_lookingFor": rng.sample(["Just listen", "Specific information", "Other"], 2),
            "q2_emotionClarity": rng.choice(["Clear", "Unclear / evolving", "Mixed"]),
            "q3_modelFit": rng.choice(["Mostly well-matched", "Mostly off-target"]),
            "q3_followUp_whatFeltOff": [],
            "fourBranchScores": {name: rng.randint(1, 7) for name in BRANCHES},
        },
        "turns": [turn(number) for number in range(1, turns + 1)],
    }


def first_person_study(folder, files=(), *, name="pilot", **options):
    study = create_study(name, read_rubric("attunebench"), seed=1, **options)
    paths = [folder / f"conversation_{number}.json" for number in range(len(files))]
    for path, data in zip(paths, files, strict=True):
        path.write_text(json.dumps(data, indent=1))
    return study, load_files(study, paths)
