import csv
import io
import json

import numpy as np
import pytest

from eqbench.console.queries.monitoring import MONITOR
from eqbench.reports.exports import EXPORTS, Options, export_lines
from eqbench.reports.gold.aggregation import METHODS
from eqbench.reports.gold.labels import gold_labels
from eqbench.studies.loading.load import load_files, load_records
from eqbench.studies.models import Rating
from eqbench.studies.plan.lifecycle import create_study
from eqbench.studies.rubrics.files import read_rubric
from tests.support import RUBRIC, item, make_study, public_data, score

WARMTH, TONE = "warmth", "tone"


def labelled(scores_by_item, method="median", dimension=WARMTH):
    """Each item's scores are by the raters r0, r1 and so on."""
    rubric = {"dimensions": [one | {"not_applicable": True} for one in RUBRIC["dimensions"]]}
    study = make_study(name=method, rubric=rubric)
    rows = [
        (key, at, one) for key, scores in scores_by_item.items() for at, one in enumerate(scores) if one is not None
    ]
    load_records(study, [score(key, f"r{at}", one, dimension=dimension) for key, at, one in rows])
    return list(gold_labels(study, method))


@pytest.mark.parametrize(
    ("dimension", "scores", "label"),
    [
        (WARMTH, [1, 5, 2], (2, "resolved", 3, round(np.std([1, 5, 2], ddof=1), 4))),
        (WARMTH, [2, 3], (2.5, "resolved", 2, 0.7071)),
        (WARMTH, [4], (4, "resolved", 1, None)),
        (WARMTH, [4, 4, "n/a"], (4, "resolved", 2, 0)),
        (WARMTH, [4, "n/a", "n/a"], ("n/a", "resolved", 3, 0.3333)),
        (WARMTH, [4, 2, "n/a", "n/a"], (None, "unresolved", 4, 0.5)),
        (TONE, ["Kind", "cold", "Kind"], ("Kind", "resolved", 3, 0.3333)),
        (TONE, ["Kind", "cold"], (None, "unresolved", 2, 0.5)),
    ],
)
@pytest.mark.django_db
def test_labels(dimension, scores, label):
    [result] = labelled({"c": scores}, dimension=dimension)
    assert (result.value, result.status, result.n_ratings, result.spread) == label


@pytest.mark.django_db
def test_gold_comes_from_peoples_current_ratings_alone():
    study = make_study(2)
    people = [score("c0", "a", 1), score("c0", "b", 2, simulated=True), score("c0", "c", 5)]
    load_records(study, [*people, score("c0", "j", 5, kind="judge"), score("c1", "j", 5, kind="judge")])
    Rating.objects.filter(rater__name="c").update(superseded_at=study.created_at)
    [row] = map(json.loads, export_lines(study, EXPORTS["gold"], "jsonl", Options(named=True)))
    assert list(row.items())[:3] == [("item", "c0"), ("dimension", "warmth"), ("value", 1.5)]
    assert (row["n_ratings"], row["simulated"]) == (2, True)


@pytest.mark.django_db
@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "＝1", '=a","=b\n=c'])
def test_csv_defuses_formulas_and_jsonl_keeps_them(text):
    study = make_study(rubric={"dimensions": [{"key": "warmth", "question": "?", "scale": {"min": -3, "max": 3}}]})
    load_records(study, [item("=c0", model="@m"), score("=c0", "-r", -2, comment=text)])

    def cells(what):
        header, *rows = export_lines(study, EXPORTS[what], "csv", Options(named=True))
        [row] = csv.reader(io.StringIO("".join(rows).replace(",False", ",0")), quoting=csv.QUOTE_NONNUMERIC)
        return dict(zip(header.strip().split(","), row, strict=True))

    assert list(cells("ratings").values())[:5] == ["'=c0", "'-r", "human", "warmth", -2]
    assert (cells("ratings")["comment"], cells("gold")["model"]) == (f"'{text}", "'@m")
    assert json.loads(next(export_lines(study, EXPORTS["ratings"], "jsonl", Options(named=True))))["comment"] == text


@pytest.mark.django_db
def test_the_weighted_label_corrects_a_lenient_rater_and_discounts_a_careless_one():
    truths = [1, 2, 3, 4] * 10
    scores = {f"c{n}": [truth, truth, truth + 1, 1 + n * 7 % 5] for n, truth in enumerate(truths)}
    scores |= {"lenient": [None, None, 3], "strict": [2], "torn": [1, None, None, 5]}
    mean, weighted = ({one.item: one for one in labelled(scores, method)} for method in ("mean", "weighted"))
    assert [mean[key].value for key in ("lenient", "strict", "torn")] == [3, 2, 3]
    assert weighted["lenient"].value == pytest.approx(weighted["strict"].value, abs=0.15)
    assert (weighted["torn"].value < 1.8, weighted["torn"].method) == (True, "weighted")
    assert weighted["c1"].certainty > weighted["strict"].certainty > mean["torn"].certainty
    assert weighted["c1"].standard_error < weighted["strict"].standard_error


@pytest.mark.django_db
def test_on_choices_a_reliable_rater_breaks_a_tie():
    scores = {f"c{n}": [truth, truth, "cold"] for n, truth in enumerate(["Kind", "cold"] * 10)}
    majority, weighted = (
        labelled(scores | {"tie": ["Kind", None, "cold"]}, one, TONE)[-1] for one in ("median", "weighted")
    )
    assert (majority.value, majority.note, weighted.value, weighted.certainty > 0.8) == (None, "a tie", "Kind", True)


@pytest.mark.django_db
def test_without_any_overlap_the_certainty_is_undefined_and_says_why():
    [label] = labelled({"c": [4]}, "weighted")
    assert (label.value, label.method, label.certainty, "no item has two" in label.note) == (4, "mean", None, True)


@pytest.mark.django_db
def test_on_a_real_crowd_with_few_items_each_no_flag_is_raised_and_labels_come_near_the_experts():
    studies = {name: create_study(name, read_rubric("empathy")) for name in ("lend-an-ear", "lend-an-ear-crowd")}
    for name, study in studies.items():
        load_files(study, [public_data(name) / "ratings.csv"])
    experts, crowd = studies.values()
    raters = MONITOR.current(crowd).to_dict()["raters"].values()
    assert (len(raters), {(*one["flags"], one["agreement"]["reason"]) for one in raters}) == (
        116,
        {("under 8 items shared with others",)},
    )
    reference = {one[:2]: one.value for one in gold_labels(experts, "mean")}
    errors = {
        method: np.sqrt(np.mean([(one.value - reference[one[:2]]) ** 2 for one in gold_labels(crowd, method)]))
        for method in METHODS
    }
    print(errors)
    assert errors["weighted"] < errors["median"]
