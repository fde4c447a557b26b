"""No figure about people depends on a judge. All of the ratings here are simulated."""

import random

import pytest

from eqbench.console.queries.monitoring import MONITOR
from eqbench.reports.leaderboard.study import leaderboard
from eqbench.reports.study_report import computed_report
from eqbench.studies.loading.load import load_records
from eqbench.studies.models import Rating
from tests.pairs import conversations, pair
from tests.reports.support import leaves, report_on, rows_of
from tests.support import item, make_study, score
from tests.turns import talk

pytestmark = pytest.mark.django_db
SCALE = {"key": "warmth", "question": "?", "scale": {"min": 1, "max": 5}, "not_applicable": True}
TAGS = {"key": "mood", "question": "?", "tags": ["glad", "sad"], "intensity": {"min": 1, "max": 7}}
PICK = {"key": "pick", "question": "?", "choices": ["A", "B"]}
ANSWERS = {
    "warmth": [1, 2, 2, 3, 4, "n/a"],
    "wit": [1, 2, 5],
    "mood": ["glad:2", "glad:5;sad:1", "glad:6", "sad:4"],
    "pick": ["A", "A", "B"],
}
MODELS = ("m1", "m2", "m3")
PAIRS = [pair(a, b, n) for n in range(12) for a, b in (MODELS[:2], MODELS[1:], MODELS[::2])]
# For each unit: the dimensions, what is loaded first, and the keys of the items.
UNITS = {
    "transcript": (
        [SCALE, SCALE | {"key": "wit"}, TAGS],
        [item(f"c{n}", model=MODELS[n % 3], scenario=f"s{n % 12}") for n in range(36)],
        [f"c{n}" for n in range(36)],
    ),
    "pair": ([PICK], [*conversations(MODELS, range(12)), *PAIRS], [record.key for record in PAIRS]),
    "turn": (
        [SCALE, TAGS],
        [talk(f"c{n}", 2, model=MODELS[n % 3]) for n in range(18)],
        [f"c{n}@{turn}" for n in range(18) for turn in (1, 2)],
    ),
}


def about_people(report):
    report = report.to_dict()
    parts = {"halo": (report["halo"] or {}).get("people")}
    for key, dimension in report["dimensions"].items():
        tags = dimension["tags"]
        parts[key] = {name: dimension[name] for name in ("humans", "bins", "between_groups")} | {
            "groups": {name: group["humans"] for name, group in dimension["groups"].items()},
            "tags": tags and [tags["each"], tags["intensity"]["alpha"]],
        }
    return leaves(parts)


def everything_about_people(study):
    ranked = leaderboard(study).to_dict()
    columns = [ranking["humans"] for ranking in (ranked["overall"], *ranked["dimensions"].values())]
    return about_people(computed_report(study, named=True)) | leaves([columns, MONITOR.compute(study).to_dict()])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("unit", UNITS)
def test_adding_renaming_and_removing_judges_changes_no_figure_about_people(unit, seed):
    rng, (dimensions, records, keys) = random.Random(seed), UNITS[unit]

    def ratings(rater, items, **more):
        asked = [(key, dimension["key"]) for key in items for dimension in dimensions]
        return [score(key, rater, rng.choice(ANSWERS[name]), dimension=name, **more) for key, name in asked]

    load_records(study := make_study(rubric={"unit": unit, "dimensions": dimensions}), records)
    # With the second seed each person rates few enough items to count as a crowd.
    for name, group in zip("bdfh", "xxyy", strict=True):
        load_records(study, ratings(name, rng.sample(keys, 14 if seed else 32), group=group))
    alone = pytest.approx(everything_about_people(study), abs=1e-9)

    judged_only = [f"{prefix}{n}{'@1' * (unit == 'turn')}" for prefix in "az" for n in range(3)]
    for name in ("a", "e"):
        load_records(study, ratings(name, [*rng.sample(keys, 25), *judged_only], kind="judge"))
    assert everything_about_people(study) == alone
    study.raters.filter(name="a").update(name="g")
    assert everything_about_people(study) == alone
    Rating.objects.filter(rater__name="e").delete()
    assert everything_about_people(study) == alone


@pytest.mark.parametrize(("peoples", "judges"), [([1, 2, 2, 3], [1, 5]), (["x", "x", "y"], ["x", "z"])])
def test_an_answer_that_only_a_judge_gave_does_not_change_peoples_chance_agreement_in_an_audit(peoples, judges):
    rng = random.Random(0)
    rows = rows_of({name: rng.choices(peoples, k=30) for name in "ab"})
    alone, beside = (
        report_on(given).to_dict()["dimensions"]["warmth"] for given in (rows, rows + rows_of({"j": judges * 20}))
    )
    counts = [dict(zip(side["bins"], side["humans"].pop("histogram"), strict=True)) for side in (alone, beside)]
    assert counts[1] == dict.fromkeys(counts[1], 0) | counts[0]
    assert leaves(beside["humans"]) == pytest.approx(leaves(alone["humans"]), abs=1e-9)


def test_scenarios_that_only_a_judge_rated_do_not_change_what_is_resampled_in_an_audit():
    rng, rubric = random.Random(0), make_study(rubric={"dimensions": [TAGS]}).rubric
    rows = rows_of({name: rng.choices(ANSWERS["mood"], k=30) for name in "ab"}, "mood")
    judged = rows_of({"j": rng.choices(ANSWERS["mood"], k=90)}, "mood")
    items = [{"item": f"c{n:02}", "scenario": f"s{n // 3}"} for n in range(90)]
    alone, beside = (about_people(report_on(given, items, rubric=rubric)) for given in (rows, rows + judged))
    assert beside == pytest.approx(alone, abs=1e-9)
