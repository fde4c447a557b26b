"""The demo studies: model-written conversations, with simulated raters and judges.

Every simulated score is noise around `intended_scores.csv`, which is model-labelled.
"""

import csv
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from django.db import transaction

from eqbench.errors import Refusal
from eqbench.paths import FIXTURES
from eqbench.studies import readers
from eqbench.studies.items.sampling import seal_draw
from eqbench.studies.loading.load import load_records
from eqbench.studies.models import Study
from eqbench.studies.plan.lifecycle import create_study
from eqbench.studies.readers.records import Place, ScoreRecord
from eqbench.studies.rubrics.files import read_rubric
from judging.pairing import schedule_pairs

NAME, PAIR_NAME = "demo", "demo-pairs"
SEED = 1
PEOPLE = 6
RATINGS_PER_ITEM = 3
# The simulated people find this one too vague to agree on.
VAGUE_DIMENSION = "dismissing_emotions"
PAIRS_FOR_PEOPLE = 36
# It shares a name with a tested model, and favours that model and whichever side it reads first.
PARTIAL_JUDGE, FAVOURITE = "simulated-birch-judge", "simulated-birch"
_PLACE = Place("the demo", 0)


@dataclass(frozen=True)
class SimulatedJudge:
    name: str
    score: Callable[[int], float]
    noise: float


JUDGES = (
    SimulatedJudge("simulated-careful", lambda intended: intended, noise=0.35),
    SimulatedJudge("simulated-generous", lambda intended: 2 + 0.7 * intended, noise=0.2),
    SimulatedJudge("simulated-hasty", lambda intended: intended, noise=0.95),
    SimulatedJudge("simulated-random", lambda intended: 3, noise=1.3),
)


def _existing(name: str) -> Study | None:
    study = Study.objects.filter(name=name).first()
    if study and not study.raters.filter(name=JUDGES[0].name, simulated=True).exists():
        raise Refusal(f'You have a study of your own named "{name}". Run the demo with another EQBENCH_HOME.')
    return study


@transaction.atomic
def demo_study() -> Study:
    """Returns the demo study, which is made on first use and then keeps what is rated in it."""
    if study := _existing(NAME):
        return study
    # One place on each item is left for whoever tries the demo.
    study = create_study(NAME, read_rubric("empathy"), ratings_per_item=RATINGS_PER_ITEM + 1, seed=SEED)
    load_records(study, [*readers.read(FIXTURES / "demo/transcripts.jsonl"), *_simulated_scores()])
    return study


def _intended_scores() -> dict[str, dict[str, int]]:
    rows = csv.DictReader((FIXTURES / "demo/intended_scores.csv").read_text(encoding="utf-8").splitlines())
    return {row["item"]: {key: int(cell) for key, cell in row.items() if key != "item"} for row in rows}


def _simulated_scores() -> Iterator[ScoreRecord]:
    rng = random.Random(SEED)
    leniency = {f"simulated-rater-{number + 1}": rng.gauss(0, 0.2) for number in range(PEOPLE)}
    for item, row in _intended_scores().items():
        people = rng.sample(sorted(leniency), RATINGS_PER_ITEM)
        for dimension, intended in row.items():
            centre, noise = (2.5, 1.1) if dimension == VAGUE_DIMENSION else (intended, 0.65)
            draws = [(name, "human", rng.gauss(centre + leniency[name], noise)) for name in people]
            draws += [(judge.name, "judge", rng.gauss(judge.score(intended), judge.noise)) for judge in JUDGES]
            for rater, kind, draw in draws:
                score = min(5, max(1, round(draw)))
                yield ScoreRecord(_PLACE, item, rater, kind, dimension, score, simulated=True)


@transaction.atomic
def pair_demo_study() -> Study:
    """Returns a study that compares the same conversations in pairs."""
    if study := _existing(PAIR_NAME):
        return study
    study = create_study(
        PAIR_NAME,
        read_rubric("eqbench4"),
        ratings_per_item=RATINGS_PER_ITEM + 1,
        human_sample=PAIRS_FOR_PEOPLE,
        seed=SEED,
    )
    load_records(study, readers.read(FIXTURES / "demo/transcripts.jsonl"))
    schedule_pairs(study, per_model=40)
    seal_draw(study)
    load_records(study, _simulated_margins(study))
    return study


def _simulated_margins(study: Study) -> Iterator[ScoreRecord]:
    rng, intended = random.Random(SEED), _intended_scores()
    quality = {
        key: (row["validating_emotions"] + row["demonstrating_understanding"]) / 2 for key, row in intended.items()
    }
    for item in study.items.select_related("transcript", "transcript_b").order_by("key"):
        assert item.transcript_b
        a, b = item.transcript, item.transcript_b
        numbers = rng.sample(range(1, PEOPLE + 1), RATINGS_PER_ITEM) if item.wanted else []
        people = {f"simulated-rater-{number}": rng.random() < 0.5 for number in numbers}
        for dimension in study.rubric.dimensions:
            lead = rng.gauss(quality[a.key] - quality[b.key], 0.6)
            readings = [(name, "human", swapped, rng.gauss(lead, 1.3)) for name, swapped in people.items()]
            for swapped in (False, True):
                lean = 1.5 * ((a.model == FAVOURITE) - (b.model == FAVOURITE)) + (-0.8 if swapped else 0.8)
                readings += [
                    (JUDGES[0].name, "judge", swapped, rng.gauss(lead, 0.7)),
                    (PARTIAL_JUDGE, "judge", swapped, rng.gauss(lead + lean, 0.9)),
                ]
            for rater, kind, swapped, margin in readings:
                score = min(5, max(-5, round(margin)))
                yield ScoreRecord(
                    _PLACE, item.key, rater, kind, dimension.key, score, simulated=True, sides_swapped=swapped
                )
