"""A judge that a release stored is found by its prompt's hash and its settings, so neither may drift."""

import json
import zipfile
from pathlib import Path

import pytest

from eqbench.console.archive.restoring import restore_archive
from eqbench.llm.model import Model
from eqbench.studies.rubrics.files import read_rubric
from judging.judges.planning import JudgePlan, match_judges
from judging.judges.prompts import Method

# The beginnings of the hashes that studies and cards hold, from before schemas were adapted to providers.
PROMPT_HASHES = {
    "attunebench": "4bb10419db1d4f79",
    "empath": "52be488d3f8cfc20",
    "empathy": "564924a188f23c9f",
    "eqbench-v2": "e01902712dce4deb",
    "eqbench3": "3a1d7b9175c8ecb9",
    "eqbench3-pairwise": "f155d101397be386",
    "eqbench4": "f98c27312ada348c",
    "eqbench4-abilities": "c5942e662af1dc7f",
    "eqbench4-traits": "b5cf9e89be9dd4ab",
    "multiple-choice": "2a4056ccc6bbeac5",
}


def judges_in(path):
    with zipfile.ZipFile(path) as archive:
        return [json.loads(line) for line in archive.read("judges.jsonl").splitlines()]


def test_the_prompts_of_the_built_in_rubrics_keep_their_hashes():
    assert {name: Method().digest(read_rubric(name))[:16] for name in PROMPT_HASHES} == PROMPT_HASHES
    assert Method(by_checks=True).digest(read_rubric("empath"))[:16] == "7d91efec51a3f223"


@pytest.mark.django_db
@pytest.mark.parametrize(
    "path",
    [path for path in sorted(Path(__file__).parent.glob("*/*.zip")) if judges_in(path)],
    ids=lambda one: f"{one.parent.name}-{one.stem}",
)
def test_a_released_judge_is_the_same_judge_today(path):
    # Any later one is a tuned version of the first.
    stored, study = judges_in(path)[0], restore_archive(path, "copy")
    model = Model(name="any", model="j", base_url=stored["behaviour"]["base_url"], limit=9, price_in=1, price_out=1)
    [match] = match_judges(study, JudgePlan(models=[model]))
    assert (match.judge.prompt_hash, match.note, model.behaviour) == (stored["prompt_hash"], "", stored["behaviour"])
