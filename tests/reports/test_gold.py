import csv
import io
import json

import numpy as np
import pytest

from eqbench.reports.exports import EXPORTS, export_lines
from eqbench.reports.gold import gold_label
from eqbench.studies.loading import load_records
from eqbench.studies.models import Rating
from eqbench.studies.rubric import Rubric
from tests.support import RUBRIC, item, make_study, score

WARMTH, TONE = Rubric.model_validate(RUBRIC).dimensions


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
def test_labels(dimension, scores, label):
    result = gold_label(dimension, scores)
    assert (result.value, result.status, result.n_ratings, result.spread) == label


@pytest.mark.django_db
def test_gold_comes_from_peoples_current_ratings_alone():
    study = make_study(2)
    people = [score("c0", "a", 1), score("c0", "b", 2, simulated=True), score("c0", "c", 5)]
    load_records(study, [*people, score("c0", "j", 5, kind="judge"), score("c1", "j", 5, kind="judge")])
    Rating.objects.filter(rater__name="c").update(superseded_at=study.created_at)
    [row] = map(json.loads, export_lines(study, EXPORTS["gold"], "jsonl"))
    assert list(row.items())[:3] == [("item", "c0"), ("dimension", "warmth"), ("value", 1.5)]
    assert (row["n_ratings"], row["simulated"]) == (2, True)


@pytest.mark.django_db
@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "＝1", '=a","=b\n=c'])
def test_csv_defuses_formulas_and_jsonl_keeps_them(text):
    study = make_study(rubric={"dimensions": [{"key": "warmth", "question": "?", "scale": {"min": -3, "max": 3}}]})
    load_records(study, [item("=c0", model="@m"), score("=c0", "-r", -2, comment=text)])

    def cells(what):
        header, *rows = export_lines(study, EXPORTS[what], "csv")
        [row] = csv.reader(io.StringIO("".join(rows).replace(",False", ",0")), quoting=csv.QUOTE_NONNUMERIC)
        return dict(zip(header.strip().split(","), row, strict=True))

    assert list(cells("ratings").values())[:5] == ["'=c0", "'-r", "human", "warmth", -2]
    assert (cells("ratings")["comment"], cells("gold")["model"]) == (f"'{text}", "'@m")
    assert json.loads(next(export_lines(study, EXPORTS["ratings"], "jsonl")))["comment"] == text
