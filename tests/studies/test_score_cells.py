"""A cell means the same to a load and to an audit."""

import csv
import re
import shlex
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from annotation.models import Exercise
from annotation.quality.exercise_files import load_exercises
from eqbench.console.queries.exports import EXPORTS
from eqbench.errors import Refusal
from eqbench.reports.analysis.dimension import main_figures
from eqbench.reports.audit.assembly import dataset_from
from eqbench.reports.datasets.from_study import dataset_of
from eqbench.reports.exports import Options, export_lines
from eqbench.studies.loading.load import load_files
from eqbench.studies.plan.analysis import Analysis
from eqbench.studies.readers.options import ReadOptions
from eqbench.studies.rubrics.rubric import Rubric
from tests.support import make_study

pytestmark = pytest.mark.django_db

RUBRIC = {
    "dimensions": [
        {
            "key": "warmth",
            "question": "How warm?",
            "scale": {"min": 1, "max": 5},
            "anchors": {"1": "None", "3": "Polite: but no more", "5": "Warm"},
            "translations": {"es": {"question": "¿Cuánto?", "anchors": {"1": "Nada", "3": "Cortés", "5": "Cálido"}}},
        },
        {
            "key": "risk",
            "question": "Risk?",
            "scale": {"min": 0, "max": 2},
            "translations": {"es": {"question": "¿Y?"}},
        },
    ],
    "translations": {"es": {}},
}
HEADER = ["item", "rater", "kind", "dimension", "value"]
FAILED = "failed"


def rows_of(*cells, kind="human", dimension="warmth"):
    return [[f"c{at}", kind, kind, dimension, cell] for at, cell in enumerate(cells)]


def written(path, rows, more=()):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([[*HEADER, *more], *rows])
    return path


def answers(dataset, key="warmth"):
    column = dataset.columns[key]
    return [FAILED if failed else value for value, failed in zip(column.value.tolist(), column.failed, strict=True)]


@pytest.fixture(params=["load", "audit"])
def read(request, tmp_path):
    study = make_study(rubric=RUBRIC)

    def read(rows, more=(), **options):
        path, options = written(tmp_path / "ratings.csv", rows, more), ReadOptions(**options)
        if request.param == "audit":
            dataset, remarks = dataset_from(path, replace(options, rubric=Rubric.model_validate(RUBRIC)))
        else:
            remarks = load_files(study, [path], options).remarks_on_files
            dataset = dataset_of(study)
        return SimpleNamespace(dataset=dataset, said=" ".join(remarks))

    return read


def test_labels_and_anchors_in_any_language_are_points(read):
    result = read(rows_of("4 - Good", "Good (4)", "2/5", "WARM", "polite", "Cálido", "5 = Warm", "3"))
    assert answers(result.dataset) == [4, 4, 2, 5, 3, 5, 5, 3]
    assert "'4 - Good' were read as their numbers" in result.said
    assert "'polite' as 3" in result.said
    assert "two" not in result.said


def test_words_map_onto_a_scale_with_as_many_points(read):
    rows = rows_of("none", "Some", "Lots", "1", dimension="risk") + rows_of("4")
    dataset = read(rows, scale_words=["None", "Some", "Lots"]).dataset
    assert (answers(dataset, "risk"), answers(dataset)) == ([0, 1, 2, 1], [4])


def test_a_reversed_form_gets_a_warning_with_both_lines(read):
    said = read(rows_of("2 - Poor", "4 - Good", "4 - Poor")).said
    assert re.search(r"line 4: in warmth, one number has two labels: '4 - Poor' here and '4 - Good' in .*line 3", said)
    assert "one label has two numbers: '4 - Poor' here and '2 - Poor'" in said


def test_none_among_numbers_is_still_no_score(read):
    assert answers(read(rows_of("4", "None", "2")).dataset) == [4, 2]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["4", "1-2 times"], {}, r"line 3: warmth: the score '1-2 times' is not a number on the scale from 1 to 5\.$"),
        (["4", "6"], {}, r"line 3: warmth: the score 6 is not on the scale from 1 to 5\.$"),
        (["4", "-99"], {}, "line 3.*If it stands for no score, pass --missing -99"),
        (["4", "skipped"], {}, "line 3.*If it stands for no score, pass --missing skipped"),
        (["4", "8/10"], {}, "line 3.*is out of 10"),
        (["4", "1 - Warm"], {}, "line 3.*has the number 1, and on this scale its label is 5"),
        (["Warm", "Wram"], {}, r"line 3.*'Wram' is not a number .* nor one of its words, such as 'warm'\.$"),
        (["Warm", "None"], {}, "line 3.*'None' may be a point of the scale or no score"),
        (["Good", "Poor", "Fair"], {}, 'line 2.*--scale "Poor,Fair,Good"'),
        (["Good"], {"scale_words": ["Poor", "Fair", "Good"]}, "line 2: warmth has 5 points.*3 words"),
        (["4", "3.7"], {}, "line 3.*whole number.*multiply them"),
    ],
)
def test_a_refusal_names_the_odd_line_and_its_cause(read, cells, options, message):
    with pytest.raises(Refusal, match=message):
        read(rows_of(*cells), **options)


def test_a_missing_code_is_a_judges_failed_call_and_a_persons_blank(read):
    rows = rows_of("-1", "3") + rows_of("4", "", "-1.0", "9 - Refused", kind="judge")
    assert answers(read(rows, missing=["-1", "9"]).dataset) == [4, 3, FAILED, FAILED]


def test_a_judges_blank_is_a_failed_call_when_the_user_says_so(read):
    assert answers(read(rows_of("4", "", "NA", kind="judge"), blank_is_failure=True).dataset) == [4, FAILED, FAILED]


def test_following_the_advice_does_not_validate_a_judge_that_often_fails_on_one_dimension(read):
    truth, rows = np.random.default_rng(0).integers(1, 6, 50).tolist(), []
    for at, score in enumerate(truth):
        for rater, kind in (("a", "human"), ("b", "human"), ("llm", "judge")):
            warmth = -1 if kind == "judge" and at < 7 else score
            rows += [[f"c{at}", rater, kind, "warmth", warmth], [f"c{at}", rater, kind, "risk", score % 3]]
    with pytest.raises(Refusal, match="a failed call") as refusal:
        read(rows)
    [code] = shlex.split(str(refusal.value).partition("--missing")[2].removesuffix("."))
    figures = main_figures(read(rows, missing=[code]).dataset, Analysis(), provisional=False)
    assert {key: each.judges["llm"].verdict for key, each in figures.items()} == {
        "warmth": "too_little_data",
        "risk": "validated",
    }


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_failure_on_one_dimension_survives_other_loads_and_an_export(tmp_path, order):
    files = [rows_of(FAILED, kind="judge"), rows_of("2", kind="judge", dimension="risk")]
    study, paths = make_study(rubric=RUBRIC), [written(tmp_path / f"{at}.csv", files[at]) for at in order]
    for path in paths:
        load_files(study, [path])
    assert (answers(dataset := dataset_of(study)), answers(dataset, "risk")) == ([FAILED], [2])
    assert load_files(study, paths).new_failures == 0
    exported = csv.DictReader(export_lines(study, EXPORTS["ratings"], "csv", Options()))
    assert [(row["dimension"], row["value"], row["comment"]) for row in exported] == [
        ("warmth", FAILED, ""),
        ("risk", "2", ""),
    ]
    load_files(study, [written(tmp_path / "retry.csv", rows_of("4", kind="judge"))])
    assert answers(dataset_of(study)) == [4]


FACTS = ["model", "scenario", "language", "category", "reply_words"]


def with_facts(*facts):
    return [[*row, *more] for row, more in zip(rows_of(*"1234"), facts, strict=False)]


@pytest.mark.parametrize("step", [1, -1])
def test_spellings_are_joined_in_any_order_and_thousands_are_read(read, step):
    rows = with_facts(
        ["GPT-4", "Grief", "EN", "Work", "1,200"],
        ["gpt-4", "grief", "en", "work", "950"],
        ["Other", "grief", "pt_br", "work", "long"],
        ["Other", "grief", "PT-BR", "work", ""],
    )
    result = read([*rows, ["c0", "b", "human", "warmth", 1, "gpt-4", "", "English", "", ""]][::step], FACTS)
    assert [item[1:6] for item in result.dataset.items] == [
        ("gpt-4", "grief", "en", "work", 1200),
        ("gpt-4", "grief", "en", "work", 950),
        ("Other", "grief", "pt-BR", "work", None),
        ("Other", "grief", "pt-BR", "work", None),
    ]
    for words in ("'Grief' was taken for 'grief'", "'1,200' was read as 1200", "the reply_words 'long' is no number"):
        assert words in result.said


def test_a_lone_spelling_stays(read):
    result = read(with_facts(["GPT-4", "Grief", "EN", "Work", "12"]), FACTS)
    assert result.dataset.items[0][1:6] == ("GPT-4", "Grief", "EN", "Work", 12)
    assert "taken for" not in result.said


def test_a_later_load_takes_the_studys_spelling(tmp_path):
    study, path = make_study(rubric=RUBRIC), tmp_path / "items.csv"
    for rows in ("c1,GPT-4,EN,Work\n", "c1,gpt-4,en,work\nc2,gpt-4,en,work\n"):
        path.write_text(f"item,model,language,category\n{rows}")
        loaded = load_files(study, [path])
    assert {*study.transcripts.values_list("model", "language", "details__category")} == {("GPT-4", "EN", "Work")}
    assert "The model 'gpt-4' was taken for 'GPT-4'." in loaded.remarks_on_files


def test_columns_named_after_numbered_answers_are_probabilities(read):
    rows = [[*rows_of("", kind="judge", dimension="risk")[0], 0.1, 0.2, 0.7]]
    dataset = read(rows, ["answer0_prob", "answer1_prob", "answer2_prob"]).dataset
    assert answers(dataset, "risk") == [2]
    assert dataset.probabilities["risk"].table[0] == pytest.approx([0.1, 0.2, 0.7])


def test_known_answers_are_read_like_any_scores(tmp_path):
    (path := tmp_path / "known.csv").write_text("item,user,assistant,warmth,risk\nk1,Hi,Hello,Warm,2 - High\n")
    load_exercises(make_study(rubric=RUBRIC), [path], Exercise.Use.HIDDEN)
    assert Exercise.objects.get().answers == {"warmth": 5, "risk": 2}


def test_a_numbered_answer_that_is_no_point_of_the_scale(read):
    with pytest.raises(Refusal, match=r"line 3: .*pass --missing 'not applicable'"):
        read(rows_of("2 - Poor", "6 - Not applicable"))
    rows = rows_of("2 - Poor", "6 - Not applicable", "5 - Don't know")
    result = read(rows, missing=["not applicable"])
    assert answers(result.dataset) == [2, 5]
    assert re.search(r"line 4: in warmth, .5 - Don't know. was counted as a score", result.said)
