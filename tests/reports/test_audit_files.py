"""Ratings as people keep them: the same data however they are laid out, or a message that settles it."""

import json

import openpyxl
import pytest

from eqbench.errors import Refusal
from eqbench.reports.audit import ReadOptions
from eqbench.reports.audit.assembly import dataset_from
from eqbench.studies.rubrics.dimension import Scale
from eqbench.studies.rubrics.files import read_rubric

HEADER = "item,rater,kind,dimension,value\n"
SCORES = [
    ("c1", "r1", "human", "warmth", 4),
    ("c1", "r1", "human", "good_advice", 2),
    ("c1", "j", "judge", "warmth", 3.5),
    ("c2", "r1", "human", "warmth", 1),
    ("c2", "j", "judge", "warmth", 2),
    ("c2", "j", "judge", "good_advice", 5),
]
LONG = HEADER + "".join(",".join(map(str, row)) + "\n" for row in SCORES)
BY_DIMENSION = (
    "item,rater,kind,Warmth,Good advice\nc1,r1,human,4,2\nc1,j,judge,3.5,\nc2,r1,human,1,NA\nc2,j,judge,2,5\n"
)
BY_RATER = "item,dimension,r1,j\nc1,warmth,4,3.5\nc1,good_advice,2,\nc2,warmth,1,2\nc2,good_advice,,5\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="ratings.csv", **options):
        if content is not None:
            (tmp_path / name).write_text(content, encoding="utf-8")
        return dataset_from(tmp_path / name, ReadOptions(**options))[0]

    return read


def scores_in(dataset):
    return {
        (dataset.items[item].key, *dataset.raters[rater][:2], key, value)
        for key, column in dataset.columns.items()
        for item, rater, value in zip(column.item, column.rater, column.value, strict=True)
    }


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (LONG, {}),
        (LONG + LONG, {}),
        (BY_DIMENSION, {}),
        (BY_RATER.replace("item", "Unnamed: 0,item").replace("\nc", "\n7,c"), {"judges": ["j"]}),
        (
            LONG.replace("\n", ",regular\n").replace("value,regular", "value,purpose")
            + "p,r1,human,warmth,1,Practice\n",
            {},
        ),
        (BY_DIMENSION.replace("\n", ",Notes\n"), {}),
        (BY_RATER, {"judges": ["J"]}),
        (LONG.replace(",", ";").replace("3.5", "3,5"), {}),
        (
            "Pilot\n\n"
            + BY_DIMENSION.replace(",", "\t").replace("human", "Human").replace("item", "ITEM")
            + "\t\t\t\t\n",
            {},
        ),
        (LONG.replace("c2,r1", "C2,R1"), {"ignore_case": True}),
        (BY_DIMENSION.replace("NA", "-99.0"), {"missing": ["-99"]}),
        (
            LONG.replace(HEADER, "ID,model,type,Criterion,Score\n"),
            {"columns": {"item": "id", "rater": "model", "kind": "type", "dimension": "criterion", "value": "score"}},
        ),
        (BY_DIMENSION.replace("\n", ",x\n"), {"ignored_columns": ["x"]}),
        (LONG.replace("human", "expert").replace("judge", "LLM"), {"judges": ["j"]}),
        (
            "".join(json.dumps(dict(zip(HEADER.strip().split(","), row, strict=True))) + "\n" for row in SCORES),
            {"name": "r.jsonl"},
        ),
        (
            json.dumps([{"item": i, "rater": r, "kind": k, "scores": {d: v}} for i, r, k, d, v in SCORES]),
            {"name": "r.json"},
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_every_layout_gives_the_same_scores_and_hash(read, content, options):
    dataset = read(content, **options)
    assert scores_in(dataset) == set(SCORES)
    assert dataset.digest() == read(LONG).digest() != read(LONG.replace("3.5", "3")).digest()


def test_workbooks(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes only"])
    sheet = book.create_sheet("Pilot")
    for row in (["A title"], [], HEADER.strip().split(","), *SCORES, ["c3", "r1", "human", "warmth"]):
        sheet.append(row)
    book.save(tmp_path / "r.xlsx")
    assert scores_in(read(None, "r.xlsx")) == set(SCORES)

    book.copy_worksheet(sheet)["E4"] = 9
    book.save(tmp_path / "r.xlsx")
    assert scores_in(read(None, "r.xlsx", sheet="pilot")) == set(SCORES)
    with pytest.raises(Refusal, match=r"Pilot Copy, line 4: .* two values for warmth.*sheet Pilot, line 4"):
        read(None, "r.xlsx", scale=Scale(min=1, max=9))
    assert scores_in(read(None, "r.xlsx", ignored_sheets=["pilot copy"])) == set(SCORES)
    with pytest.raises(Refusal, match="sheet Pilot Copy, line 4: warmth: the score 9"):
        read(None, "r.xlsx", sheet="Pilot Copy", scale=Scale(min=1, max=5))
    with pytest.raises(Refusal, match=r"not a readable \.xlsx"):
        read(LONG, "r.xlsx")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (LONG.replace("item", "id"), {}, "no header row.*--item-column"),
        (LONG.replace("rater", "who"), {}, "line 1: no column says who.*--rater-column"),
        (LONG.replace("value", "score"), {}, "line 1: no column is known to hold the scores.*--value-column"),
        (
            LONG.replace("dimension", "aspect"),
            {},
            "line 1: it is not clear what 'aspect' holds.*--dimension-column",
        ),
        (LONG, {"columns": {"value": "points"}}, "no column 'points', only item, rater"),
        (BY_RATER, {}, r"which of the raters \(j, r1\) are judges.*--judge.*--no-judges"),
        (BY_RATER, {"judges": ["gpt"]}, "--judge gpt: the file has no such rater"),
        (LONG.replace("judge", "LLM"), {}, "line 4: the kind must be human or judge.*--judge"),
        (LONG + "c3,j,human,warmth,1\n", {}, "line 8: rater j has the kind 'human' here"),
        (LONG + "c3,R1,human,warmth,1\n", {}, "line 8: rater R1 differs from r1.*--ignore-case"),
        (LONG + "c3,r1,human,warmth,good\n", {}, "line 8: warmth has the text 'good' among numbers.*Correct it"),
        (LONG + "c3,r1,human,warmth,99\n", {}, "line 8: warmth has the score 99, far from its others.*--scale"),
        (LONG, {"scale": Scale(min=1, max=4)}, "line 7: good_advice: the score 5 is not on the scale from 1 to 4"),
        (LONG + ",r1,human,warmth,1\n", {}, "line 8: the item is empty"),
        (BY_RATER + "Mean,warmth,2.5,2.75\n", {"judges": []}, "line 6: the row 'Mean' looks like a summary"),
        (BY_RATER.replace(",j", ",average"), {"judges": []}, "'average' looks like a summary.*--ignore-column"),
        (
            "item,rater,kind,model,value\nc1,a,human,x,1\nc1,b,judge,y,2\n",
            {},
            "line 3: item c1 has two values for model",
        ),
        (LONG, {"dimensions": ["wit"]}, "--dimension wit: there is no such dimension"),
        (LONG + "c1,j,judge,warmth,1\n", {}, "line 8: rater j on item c1 has two values.*line 4.*--repeat-column"),
        (BY_RATER.replace(",j", ",Human mean"), {"judges": []}, "'Human mean' looks like a summary"),
        (BY_DIMENSION.replace("Warmth", "value"), {}, "what 'Good advice' holds"),
        ("item,a\nc1,Mild\nc2,None\n", {"judges": []}, "line 3: score: None may be a choice.*--choices.*--missing"),
        ("item,a\nc1,0\nc2,1\nc3,99\n", {"judges": []}, "line 4: score has the score 99"),
        (
            "item,rater,kind,advice_giving,purpose\nc1,a,human,1,practice\n",
            {"rubric": read_rubric("empathy")},
            "holds no scores",
        ),
        (HEADER, {}, "no rows under the header"),
        (HEADER + "c1,r1,human,warmth,\n", {}, "holds no scores"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_unclear_file_names_the_cause_and_the_option(read, content, options, message):
    with pytest.raises(Refusal, match=message):
        read(content, **options)


def test_possible_answers_come_from_the_data_unless_given(read):
    content = "item,rater,tone,depth\nc1,a,Kind,2\nc2,a,cold,4\nc3,a,kind,3\nc4,a,kind,failed\n"
    depth, tone = read(content, judges=["a"]).dimensions
    assert (depth.scale, tone.choices) == (Scale(min=2, max=4), ("cold", "kind"))
    [as_choices] = read(content, judges=["a"], dimensions=["Depth"], choices=["2", "3", "4"]).dimensions
    assert (as_choices.scale, as_choices.choices) == (None, ("2", "3", "4"))


def test_a_judges_blanks_can_be_failed_calls(read):
    column = read(BY_DIMENSION, blank_is_failure=True).columns["good_advice"]
    assert column.failed.tolist() == [True, False, False]


def test_dimensions_that_the_same_raters_scored_share_one_copy_of_who_rated_what(read):
    rows = [f"c{n},r{n % 2},human,{key},{n + at}\n" for at, key in enumerate("abc") for n in range(3 + (key == "c"))]
    a, b, c = read(HEADER + "".join(rows)).columns.values()
    assert (a.item is b.item, a.rater is b.rater, a.repeat.strides) == (True, True, (0,))
    assert (b.value.tolist(), c.item.tolist()) == ([1, 2, 3], [0, 1, 2, 3])
