"""Other benchmarks' files. The EQ-Bench 4 and run layouts are written here from their descriptions."""

import gzip
import json
from collections import Counter

import pytest

from eqbench.errors import Refusal
from eqbench.reports.leaderboard.study import leaderboard
from eqbench.studies.loading.load import load_files
from eqbench.studies.models import Rating
from eqbench.studies.plan.lifecycle import create_study
from eqbench.studies.rubrics.files import read_rubric
from eqbench.studies.transcripts.shown import shown_text
from tests.support import conversation, public_data

pytestmark = pytest.mark.django_db
DOC = {"presenting_issue": {"description": "A move."}, "core_issue": {"description": "SECRET grief"}}
TURNS = [
    {"role": "assistant", "content": "How are you?"},
    {"role": "user", "content": "Fine.", "raw_response": "<internal>SECRET ache</internal> Fine."},
    {"role": "user", "content": "Bye. <internal>SECRET, and cut off"},
]


@pytest.fixture
def load(tmp_path):
    def load(rubric, content):
        (path := tmp_path / "run.json.gz").write_bytes(gzip.compress(json.dumps(content).encode()))
        study = create_study(rubric, read_rubric(rubric))
        load_files(study, [path])
        return study

    return load


@pytest.mark.parametrize("order", [1, -1], ids=["verdicts first", "transcripts first"])
def test_eq_bench_3_elo_files_meet_their_transcripts_and_keep_the_judges_verdicts(order, tmp_path):
    folder, study = public_data("eqbench3"), create_study("e3", read_rubric("eqbench3-pairwise"))
    (zipped := tmp_path / "elo.json.gz").write_bytes(
        gzip.compress(source := (folder / "elo_results.json").read_bytes())
    )
    for path in [zipped, folder / "transcripts.jsonl"][::order]:
        load_files(study, [path])
    assert (study.items.filter(has_text=True).count(), Counter(Rating.objects.values_list("state", flat=True))) == (
        89,
        {"scored": 177, "failed": 1},
    )
    assert load_files(study, [folder / "elo_results.json"]).new_scores == 0

    ours, theirs, first_won = Counter(), Counter(), {}
    for rating in Rating.objects.scored():
        for margin in rating.scores.values():
            ours[(rating.item.transcript if margin > 0 else rating.item.transcript_b).model] += abs(margin)
    for reading in json.loads(source)["__metadata__"]["global_pairwise_comparisons"]:
        if "error" not in reading:
            verdicts = [one for name, one in reading["judge_response"].items() if name != "chain_of_thought_reasoning"]
            models = [reading["pair"]["test_model"], reading["pair"]["neighbor_model"]]
            first, second = models if reading["order"].startswith("A0493:test") else models[::-1]
            pluses = [sum(one.count("+") for one in verdicts if one.startswith(code)) for code in ("A0493", "A0488")]
            theirs.update({first: pluses[0], second: pluses[1]})
            won = (pluses[0] > pluses[1]) + (pluses[0] == pluses[1]) / 2
            first_won.setdefault((reading["scenario_id"], *sorted(models)), []).append(won)
    assert ours == theirs
    both = [sum(one) / 2 for one in first_won.values() if len(one) == 2]
    probe = (board := leaderboard(study).to_dict())["probes"]["eqbench3-judge"]["first_position"]["judge"]
    assert probe["value"] == pytest.approx(sum(both) / len(both))
    assert "With only 12 scenarios, intervals may be too narrow. They resample scenarios." in board["notes"]
    asked = {one.transcript.scenario[:2] == "40": set(one.ratings.scored()[0].scores) for one in study.items.all()}
    assert ("correctness" in asked[True] - asked[False], "pragmatic_ei" in asked[False] - asked[True]) == (True, True)


def test_an_eq_bench_3_run_brings_finished_tasks_with_scores_and_failures(load):
    task = {"prompts": ["Hi"], "conversation_history": conversation("Oh no."), "debrief_response": "I did well."}
    tasks = {
        "1": task | {"rubric_scores": {"depth_of_insight": 14.0, "unheard_of": 3}},
        "2": task | {"rubric_run_error": "Timed out"},
        "3": task | {"conversation_history": conversation("")[:1]},
    }
    study = load("eqbench3", {"r": {"model_name": "m", "judge_model": "j", "scenario_tasks": {"1": tasks}}})
    assert list(Rating.objects.order_by("item__key").values_list("item__key", "rater__name", "state", "scores")) == [
        ("1/m", "j", "scored", {"depth_of_insight": 14}),
        ("2/m", "j", "failed", {}),
    ]
    assert (study.items.count(), shown_text(study, study.items.first().pk).messages[-1]["content"]) == (
        2,
        "I did well.",
    )


def test_an_eq_bench_4_transcript_hides_the_persona_and_its_abilities_are_no_grades(load):
    page = {"evaluated_model": "m", "scenario_id": 7, "doc": DOC, "turns": TURNS, "abilities": {"authenticity": 2.0}}
    study = load("eqbench4-abilities", page)
    shown = json.dumps(shown_text(study, study.items.get().pk).messages)
    assert ("A move." in shown, "Fine." in shown, "SECRET" in shown, Rating.objects.count()) == (True, True, False, 0)
    load("eqbench4-traits", page | {"dims": {"yielding": 7.5}, "pointwise_judge_model": "j"})
    assert list(Rating.objects.values_list("rater__name", "scores")) == [("j", {"yielding": 7.5})]


def eq_bench_4_runs(fraction):
    entries = [{"scenario_id": name, "doc": DOC, "transcript": TURNS} for name in ("s1", "s2")]
    runs = {model: {"__meta__": {"evaluated_model": model}, "personas": entries} for model in "ab"}
    both = {"pair": {"model_a": "b", "model_b": "a"}, "iteration_index": 0}
    runs["b"]["__pairwise__"] = [
        both | {"scenario_id": "s1", "aggregated": {"fraction_for_model_a": fraction}},
        both | {"scenario_id": "s2", "error": "No reply"},
    ]
    return runs


def test_an_eq_bench_4_run_brings_pairs_ready_for_people_and_the_overall_verdict(load):
    study = load("eqbench4", eq_bench_4_runs(0.75))
    assert (study.items.filter(has_text=True, missing=3).count(), Rating.objects.filter(state="failed").count()) == (
        2,
        1,
    )
    elo = leaderboard(study).to_dict()["overall"]["judges"]["eqbench4-judges"]
    assert 1 / (1 + 10 ** ((elo["a"]["value"] - elo["b"]["value"]) / 400)) == pytest.approx(0.75, abs=1e-4)


def test_iterations_meet_their_conversations_in_whatever_order_the_file_has_them(load):
    entries = [{"scenario_id": "s", "convo_index": at, "transcript": conversation(f"Take {at}")} for at in (1, 0)]
    runs = {model: {"__meta__": {"evaluated_model": model}, "personas": entries} for model in "ab"}
    for at, model in enumerate("ab"):
        both = {"scenario_id": "s", "pair": {"model_a": "a", "model_b": "b"}, "iteration_index": at}
        runs[model]["__pairwise__"] = [both | {"aggregated": {"fraction_for_model_a": at}}]
    study = load("eqbench4", runs)
    found = {shown_text(study, one.item_id).messages[-1]["content"]: one.scores for one in Rating.objects.all()}
    assert found == {"Take 0": {"_overall": -5}, "Take 1": {"_overall": 5}}


def test_a_bad_value_is_named_by_its_path(load):
    with pytest.raises(Refusal, match=r"run\.json\.gz.*fraction_for_model_a must be from 0 to 1, not"):
        load("eqbench4", eq_bench_4_runs(75))
