"""A reply's length counts only the words that the rater was shown."""

import pytest

from eqbench.reports.audit import ReadOptions
from eqbench.reports.audit.assembly import dataset_from
from eqbench.reports.datasets.from_study import dataset_of
from eqbench.reports.leaderboard.study import leaderboard
from eqbench.studies.loading.load import load_files, load_records
from tests.installation import write_jsonl
from tests.pairs import pair_study
from tests.support import conversation, score
from tests.turns import turn_study

pytestmark = pytest.mark.django_db


def transcript(key, model, *words):
    return {"id": key, "model": model, "messages": [each for n in words for each in conversation("word " * n)]}


def pair_files(folder, turns):
    """Side A is the longer in the first turn, and much the shorter in the second."""
    sides = [transcript("a", "m1", 40, 5), transcript("b", "m2", 10, 200)]
    pairs = [{"id": f"p{n:02}", "transcript_a": "a", "transcript_b": "b", "turn": turn} for n, turn in enumerate(turns)]
    return [write_jsonl(folder / "sides.jsonl", sides), write_jsonl(folder / "pairs.jsonl", pairs)]


def audited_words(folder, study, files, keys):
    rows = [{"item": key, "rater": "j", "kind": "judge", "dimension": "warmth", "value": 1} for key in keys]
    dataset, _ = dataset_from(write_jsonl(folder / "r.jsonl", rows), ReadOptions(rubric=study.rubric, item_files=files))
    return dataset.reply_words.tolist()


def test_a_judge_that_picks_the_longer_side_shown_always_favours_longer_replies(tmp_path):
    load_files(study := pair_study(), pair_files(tmp_path, [1] * 30))
    load_records(study, [score(f"p{n:02}", "j", "A", kind="judge", dimension="pick") for n in range(30)])
    assert leaderboard(study).to_dict()["probes"]["j"]["longer"]["judge"]["value"] == 1


def test_a_study_and_an_audit_measure_a_pair_up_to_its_turn(tmp_path):
    load_files(study := pair_study(), files := pair_files(tmp_path, [1, 2, None]))
    assert dataset_of(study).reply_words.tolist() == [30, -165, -165]
    assert audited_words(tmp_path, study, files[::-1], ["p00", "p01", "p02"]) == [30, -165, -165]


def test_a_study_and_an_audit_measure_a_turn_by_its_own_reply(tmp_path):
    load_files(study := turn_study(), files := [write_jsonl(tmp_path / "t.jsonl", [transcript("c", "m", 40, 5)])])
    assert dataset_of(study).reply_words.tolist() == [45, 40, 5]
    assert audited_words(tmp_path, study, files, ["c", "c@1", "c@2"]) == [45, 40, 5]


def test_a_turn_is_long_beside_other_turns_and_not_beside_whole_conversations(tmp_path):
    lines = [transcript(f"c{n}", "m", 10, 20, 20, 10) for n in range(10)]
    load_files(study := turn_study(), [write_jsonl(tmp_path / "t.jsonl", lines)])
    by_turn = {1: 2, 2: 4, 3: 4, 4: 2}
    load_records(study, [score(f"c{n}@{t}", "j", by_turn[t], kind="judge") for n in range(10) for t in by_turn])
    # The judge gives each longer reply two points more.
    assert leaderboard(study).probes["j"].longer.judge.value == pytest.approx(2)
