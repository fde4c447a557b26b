import io
import json

import pytest
from rich.console import Console

from eqbench.agreement import Thresholds
from eqbench.reports.terminal import print_report
from eqbench.reports.validity import study_report
from eqbench.studies.lifecycle import create_study
from eqbench.studies.loading import load_files, load_records
from eqbench.studies.models import Rating
from eqbench.studies.rubric_files import read_rubric
from tests.support import expected, make_study, public_data, score

pytestmark = pytest.mark.django_db


def agreeing(items, judge="j"):
    return [
        score(f"c{n}", rater, 1 + (n + (rater == "b" and n % 7 == 0)) % 5, kind="judge" if rater == judge else "human")
        for n in range(items)
        for rater in ("a", "b", judge)
    ]


def as_text(report):
    console = Console(file=io.StringIO(), width=130)
    print_report(report, console)
    return console.file.getvalue()


@pytest.mark.parametrize("name", ["lend-an-ear", "lend-an-ear-crowd"])
def test_alpha_and_bias_match_the_reference_values(name):
    study = create_study("real", read_rubric("empathy"))
    load_files(study, [public_data(name) / "ratings.csv"])
    dimensions = study_report(study)["dimensions"]
    for key, reference in expected(name).items():
        for level, value in reference["humans"]["krippendorff.alpha"].items():
            assert dimensions[key]["humans"]["alpha"][level]["value"] == pytest.approx(value, abs=1e-6)
        if name == "lend-an-ear":
            ordinal = dimensions[key]["humans"]["alpha"]["ordinal"]
            by_scipy = reference["humans"]["scipy.bootstrap_ordinal_alpha"]["bca"]
            assert [ordinal["low"], ordinal["high"]] == pytest.approx(by_scipy, abs=0.03)
        for judge, figures in reference["judges"].items():
            bias = dimensions[key]["judges"][judge]["bias"]["value"]
            assert bias == pytest.approx(figures["vs_human_mean"]["judge_minus_human"], abs=1e-6)


def test_verdicts_on_lend_an_ear_match_the_prototypes():
    study = create_study("real", read_rubric("empathy"), ratings_per_item=4)
    load_files(study, [public_data("lend-an-ear") / name for name in ("transcripts.jsonl", "items.csv", "ratings.csv")])
    dimensions = study_report(study)["dimensions"]
    for key, name, *row in [
        ("encouraging_elaboration", "gemini-2.5-pro", 0.68, 0.76, 0.77, "validated"),
        ("self_oriented", "gpt-4o", 0.67, 0.66, 0.78, "ranks_only"),
        ("advice_giving", "claude-3.7-sonnet", 0.65, 0.35, 0.60, "not_valid"),
    ]:
        judge = dimensions[key]["judges"][name]
        assert [*(round(judge[one]["value"], 2) for one in ("human", "agreement", "rescaled")), judge["verdict"]] == row
        assert judge["provisional"]


def test_textbook_alphas():
    reference = expected("textbook")
    dimensions = [{"key": key, "question": "?", "scale": {"min": 0, "max": 10}} for key in reference]
    study = make_study(rubric={"dimensions": dimensions})
    load_files(study, [public_data("textbook") / "ratings.csv"])
    report = study_report(study)["dimensions"]
    for key, case in reference.items():
        for level, value in case["humans"]["krippendorff.alpha"].items():
            assert report[key]["humans"]["alpha"][level]["value"] == pytest.approx(value, abs=1e-6)


def test_an_empty_study_lists_every_dimension_with_reasons():
    report = study_report(make_study())
    assert list(report["dimensions"]) == ["warmth", "tone"]
    reason = "no item has scores from two people"
    assert report["dimensions"]["warmth"]["humans"]["alpha"]["ratio"] == {"value": None, "reason": reason}
    assert reason in as_text(report)


def test_a_verdict_is_provisional_until_the_planned_ratings_are_in():
    study = make_study(40, ratings_per_item=2)
    load_records(study, agreeing(39))
    assert study_report(study)["dimensions"]["warmth"]["judges"]["j"]["provisional"]
    load_records(study, agreeing(40))
    report = study_report(study)
    judge = report["dimensions"]["warmth"]["judges"]["j"]
    assert (judge["verdict"], judge["provisional"]) == ("validated", False)
    assert report["dimensions"]["tone"]["judges"]["j"]["verdict"] == "too_little_data"
    assert json.loads(json.dumps(report, allow_nan=False)) == report


def test_the_studys_own_thresholds_decide():
    study = make_study(thresholds=Thresholds(floor=0.99))
    load_records(study, agreeing(40))
    report = study_report(study)
    assert report["dimensions"]["warmth"]["judges"]["j"]["verdict"] == "humans_disagree"
    assert "a floor of 0.99" in as_text(report)
    assert "with people's mean, whose reliability is" in as_text(report)


def test_failed_calls_count_against_a_judge():
    study = make_study()
    load_records(study, agreeing(40))
    failed = Rating.objects.filter(rater__name="j", item__key__in=["c1", "c2", "c3", "c4", "c5"])
    failed.update(state="failed", scores={})
    judge = study_report(study)["dimensions"]["warmth"]["judges"]["j"]
    assert (judge["verdict"], judge["items"], judge["failed"]) == ("too_little_data", 35, 5)


@pytest.mark.parametrize(("purpose", "items"), [("surplus", 40), ("extra", 0), ("adjudication", 0), ("practice", 0)])
def test_only_regular_and_surplus_ratings_enter_reliability(purpose, items):
    study = make_study()
    load_records(study, agreeing(40))
    Rating.objects.filter(rater__name="b").update(purpose=purpose)
    assert study_report(study)["dimensions"]["warmth"]["humans"]["items"] == items


def test_a_judges_name_is_printed_as_text():
    study = make_study()
    load_records(study, agreeing(40, judge="[/bold]:smile:"))
    assert as_text(study_report(study)).count("[/bold]:smile:") >= 3
