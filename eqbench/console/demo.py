"""The demo study: model-written conversations, with simulated raters and judges.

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
from eqbench.studies.lifecycle import create_study
from eqbench.studies.loading import load_records
from eqbench.studies.models import Study
from eqbench.studies.readers.records import Place, ScoreRecord
from eqbench.studies.rubric_files import read_rubric

NAME = "demo"
SEED = 1
PEOPLE = 6
RATINGS_PER_ITEM = 3
# The simulated people find this one too vague to agree on.
VAGUE_DIMENSION = "dismissing_emotions"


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


@transaction.atomic
def demo_study() -> Study:
    """Made on first use; after that it keeps what has been rated in it."""
    if study := Study.objects.filter(name=NAME).first():
        if not study.raters.filter(name=JUDGES[0].name, simulated=True).exists():
            raise Refusal(f'You have a study of your own named "{NAME}". Run the demo with another EQBENCH_HOME.')
        return study
    # One place on each item is left for whoever tries the demo.
    study = create_study(NAME, read_rubric("empathy"), ratings_per_item=RATINGS_PER_ITEM + 1, seed=SEED)
    load_records(study, [*readers.read(FIXTURES / "demo/transcripts.jsonl"), *_simulated_scores()])
    return study


def _simulated_scores() -> Iterator[ScoreRecord]:
    rng = random.Random(SEED)
    leniency = {f"simulated-rater-{number + 1}": rng.gauss(0, 0.2) for number in range(PEOPLE)}
    path = FIXTURES / "demo/intended_scores.csv"
    for line, row in enumerate(csv.DictReader(path.read_text(encoding="utf-8").splitlines()), start=2):
        item = row.pop("item")
        people = rng.sample(sorted(leniency), RATINGS_PER_ITEM)
        for dimension, cell in row.items():
            intended = int(cell)
            centre, noise = (2.5, 1.1) if dimension == VAGUE_DIMENSION else (intended, 0.65)
            draws = [(name, "human", rng.gauss(centre + leniency[name], noise)) for name in people]
            draws += [(judge.name, "judge", rng.gauss(judge.score(intended), judge.noise)) for judge in JUDGES]
            for rater, kind, draw in draws:
                score = min(5, max(1, round(draw)))
                yield ScoreRecord(Place(path.name, line), item, rater, kind, dimension, score, simulated=True)
