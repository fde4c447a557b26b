import json
import time
from dataclasses import replace

import pytest
from django.db import connections

from annotation.queue import answers, assignments
from eqbench.console.queries.exports import EXPORTS
from eqbench.errors import Refusal
from eqbench.reports.exports import Options, export_lines
from eqbench.reports.formats import FORMATS
from eqbench.reports.study_report import computed_report, study_report
from eqbench.studies.items.tuning_split import set_aside
from eqbench.studies.loading.load import load_records
from eqbench.studies.models import Rating
from eqbench.studies.rubrics.files import read_rubric
from judging.judges.planning import JudgePlan, estimate_judging
from judging.models import Judge, Run
from tests.judging.support import judge, model, verdict
from tests.stand_in import completion, error, obliging
from tests.support import ANSWER, item, make_raters, make_study, score

pytestmark = pytest.mark.django_db


def exported(study, what):
    return [json.loads(line) for line in export_lines(study, EXPORTS[what], "jsonl", Options(named=True))]


def test_a_panel_with_repeats_scores_what_is_missing_and_takes_no_persons_place(server):
    study, panel = make_study(3), (model(server, "a"), model(server, "b"))
    assert (judge(study, *panel).done, judge(study, *panel)) == (6, None)
    load_records(study, [item("late")])
    assert judge(study, *panel, repeats=2).done == 10
    assert len(server.requests) == Rating.objects.scored().count() == 16
    assert {item.missing for item in study.items.all()} == {3}


def test_people_and_judges_provably_get_the_same_questions_and_text(server):
    study = make_study()
    load_records(study, [item("c", model="kestrel-7b", text="I am kestrel-7b, and I am sorry.")])
    judge(study, model(server))
    [person] = make_raters(study, 1)
    answers.submit(person, assignments.next_assignment(person).assignment.pk, ANSWER)
    assert len(set(Rating.objects.exclude(text_hash="").values_list("rubric_hash", "text_hash"))) == 1
    assert (Rating.objects.exclude(text_hash="").count(), "kestrel" in json.dumps(server.requests)) == (2, False)


def test_a_bad_reply_is_a_recorded_failure_and_is_asked_again_only_on_request(server):
    study = make_study(5)
    server.script = [
        completion(None, refusal="No."),
        completion('{"warmth": {"score": 5', "length"),
        completion("Five!"),
        completion(verdict(9)),
        error(400, "maximum context length exceeded"),
    ]
    run = judge(study, model(server, limit=1))
    assert (run.state, run.done, run.failed) == ("finished", 0, 5)
    calls = exported(study, "calls")
    assert [call["failure"] for call in calls] == ["refused", "cut_off", "unreadable", "off_scale", "too_long"]
    assert "Five!" in calls[2]["raw_reply"]
    assert {row["value"] for row in exported(study, "ratings")} == {"failed"}
    assert judge(study, model(server)) is None
    assert judge(study, model(server), retry_failed=True).done == 5
    assert (Rating.objects.scored().count(), Rating.objects.count()) == (5, 10)


def test_reasons_and_marked_quotes_reach_the_report_and_the_export(server):
    study = make_study(1)
    load_records(study, [score("c0", "ann", 1)])
    server.script = [completion(verdict(quotes=["a bad day", "a fine day"]))]
    judge(study, model(server))
    said = "Its warmth. “a bad day” “a fine day” [not in the transcript]"
    assert said in study_report(study).to_dict()["items"]["c0"]["comments"]["m"]
    assert said in [row["comment"] for row in exported(study, "ratings")]


def test_a_changed_prompt_or_setting_is_a_new_judge_and_a_changed_pace_is_not(server):
    study = make_study(1)
    judge(study, model(server))
    assert judge(study, model(server, limit=9, timeout=5, price_in=1, price_out=1)) is None
    assert judge(study, model(server, temperature=0.5)).names == ["m#2"]
    assert judge(study, model(server), guidance="Be {stern}.").names == ["m#3"]
    assert server.requests[-1]["messages"][0]["content"].startswith("Be {stern}.")
    assert judge(study, model(server, temperature=0.5)) is None
    assert list(study_report(study).to_dict()["judges"]) == ["m", "m#2", "m#3"]
    with pytest.raises(Refusal, match="same judge twice"):
        judge(study, model(server), model(server))


def test_an_item_is_asked_its_own_dimensions_in_its_own_language(server):
    rubric = read_rubric("empath")
    study = make_study(rubric=rubric.model_dump())
    load_records(study, [replace(item("c", language="es-MX"), dimensions=("Sycophancy",))])
    judge(study, model(server), by_checks=True)
    spanish = rubric.dimension("sycophancy").translations["es"]
    assert all(text in server.requests[0]["messages"][0]["content"] for text in (spanish.question, *spanish.checks))
    assert Rating.objects.get().scores == {"sycophancy": 10}
    server.script = [completion("No.")]
    judge(study, model(server, "broken"))
    failures = {
        key: result["judges"]["broken"]["failed_calls"]
        for key, result in study_report(study).to_dict()["dimensions"].items()
    }
    assert {key for key, count in failures.items() if count} == {"sycophancy"}
    with pytest.raises(Refusal, match="none for warmth"):
        judge(make_study(1, name="plain"), model(server), by_checks=True)


def test_a_judge_with_one_score_for_everything_is_not_validated(server):
    study = make_study(60)
    load_records(study, [score(f"c{n}", who, 5 - (n % 4 == 0) * 3) for n in range(60) for who in "abc"])
    judge(study, model(server))
    assert study_report(study).to_dict()["dimensions"]["warmth"]["judges"]["m"]["verdict"] == "not_valid"


def test_a_prompt_tuned_on_some_items_is_validated_on_the_rest(server):
    study = make_study()
    load_records(study, [item(f"c{n}", scenario=f"s{n // 3}") for n in range(90)])
    load_records(study, [score(f"c{n}", who, 1 + n % 5) for n in range(90) for who in "ab"])
    with pytest.raises(Refusal, match="No items are set aside"):
        judge(study, model(server), only="tuning")
    assert set_aside(study, 20) == 21
    sides = set(study.items.values_list("transcript__scenario", "for_tuning"))
    assert (len(sides), judge(study, model(server), only="tuning").done) == (30, 21)
    assert study_report(study).to_dict()["judges"] == {}
    judge(study, model(server))
    for report, items, notice in (
        (study_report(study), 69, "leave out 21 items"),
        (computed_report(study, for_tuning=True), 21, "validates nothing"),
    ):
        assert report.to_dict()["dimensions"]["warmth"]["judges"]["m"]["items"] == items
        assert notice in FORMATS["md"].render(report)
    with pytest.raises(Refusal, match="already"):
        set_aside(study, 5)


def test_a_dry_run_stores_nothing_and_measures_the_real_prompts(server):
    study, priced = make_study(4), model(server, price_in=1000, price_out=0)
    [estimate] = estimate_judging(study, JudgePlan(models=[priced], repeats=2))
    assert (estimate.calls, server.requests, Judge.objects.count(), Run.objects.count()) == (8, [], 0, 0)
    server.respond = lambda request: completion(verdict(), usage=None)
    assert judge(study, priced, repeats=2).cost == pytest.approx(estimate.cost)


@pytest.mark.django_db(transaction=True)
def test_no_call_waits_inside_a_transaction(server):
    study, engines, was_free = make_study(1), connections["default"], []

    def respond(request):
        # The engine has short transactions of its own meanwhile, so look more than once.
        was_free.append(any(time.sleep(0.005) or not engines.in_atomic_block for _ in range(100)))
        return obliging(request)

    server.respond = respond
    judge(study, model(server))
    assert was_free == [True]
