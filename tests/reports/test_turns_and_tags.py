import json

import krippendorff
import numpy as np
import pytest

from eqbench.reports.audit import ReadOptions, audit
from eqbench.reports.exports import EXPORTS, Options, export_lines
from eqbench.reports.formats import FORMATS
from eqbench.reports.gold.disputes import disputes
from eqbench.reports.gold.labels import gold_labels, peoples_dataset
from eqbench.reports.leaderboard.study import leaderboard
from eqbench.reports.study_report import computed_report
from eqbench.studies.loading.load import load_files, load_records
from judging.scenarios.files import read_scenarios
from tests.agreement.test_sets import nltks_alpha
from tests.judging.support import generate, judge, model
from tests.support import score
from tests.turns import talk, turn_study

pytestmark = pytest.mark.django_db
RATERS = {"ann": "human", "bob": "human", "cy": "human", "j1": "judge", "j2": "judge"}


def rated(conversations, turns=4, name="pilot"):
    """A conversation's turns all get the same scores, so they hold no more evidence than one of them."""
    rng, study = np.random.default_rng(0), turn_study(name=name)
    warmth = (3 + rng.normal(size=(conversations, 1)) + 0.4 * rng.normal(size=(conversations, 5))).round().clip(1, 5)
    chosen = rng.normal(size=(conversations, 1, 3)) + 0.3 * rng.normal(size=(conversations, 5, 3)) > 0.3
    records = [talk(f"c{at:02}", turns, model=f"m{at % 2}") for at in range(conversations)]
    for (at, who), value in np.ndenumerate(warmth):
        rater, kind = list(RATERS.items())[who]
        mood = {tag: int(value) for tag, is_in in zip(("glad", "sad", "cross"), chosen[at, who], strict=True) if is_in}
        for key in (f"c{at:02}@{turn}" for turn in range(1, turns + 1)):
            records += [score(key, rater, value, kind=kind), score(key, rater, mood, kind=kind, dimension="mood")]
    load_records(study, records)
    return study, warmth, chosen


def test_copies_of_a_turn_do_not_narrow_any_interval():
    once, many = (rated(30, turns, f"s{turns}")[0] for turns in (1, 8))

    def widths(study):
        dimensions = computed_report(study).to_dict()["dimensions"]
        figures = [
            dimensions[key]["judges"]["j1"][name] for key in ("warmth", "mood") for name in ("human", "agreement")
        ]
        figures += [
            dimensions["mood"]["humans"]["alpha"]["masi"],
            leaderboard(study).to_dict()["dimensions"]["warmth"]["humans"]["m0"],
        ]
        return [figure["high"] - figure["low"] for figure in figures]

    assert widths(many) == pytest.approx(widths(once), rel=0.05)
    warmth = computed_report(many).to_dict()["dimensions"]["warmth"]
    assert (warmth["humans"]["resampled"], warmth["humans"]["clusters"], warmth["unit"]) == (
        "conversations",
        30,
        "turn",
    )
    assert warmth["humans"]["fleiss_kappa"]["low"] is warmth["judges"]["j1"]["pearson"]["low"] is None


def test_many_turns_of_a_few_conversations_give_no_verdict():
    found = computed_report(rated(8, 10)[0]).to_dict()["dimensions"]["warmth"]["judges"]["j1"]
    assert (found["items"], found["verdict"]) == (80, "too_little_data")
    assert "needs 20 conversations, and has 8" in found["explanation"]


def test_tags_get_masi_alpha_a_verdict_and_figures_on_their_intensities_in_every_format():
    study, warmth, chosen = rated(60, 1)
    report = computed_report(study)
    mood = report.to_dict()["dimensions"]["mood"]
    assert mood["humans"]["alpha"]["masi"]["value"] == pytest.approx(nltks_alpha(chosen[:, :3] @ 2.0 ** np.arange(3)))
    assert mood["judges"]["j1"]["verdict"] in ("validated", "inconclusive")
    assert mood["tags"]["each"]["sad"]["alpha"]["value"] == pytest.approx(krippendorff.alpha(1.0 * chosen[:, :3, 1].T))
    given = np.where(chosen[:, :3], warmth[:, :3, None], np.nan).transpose(1, 0, 2).reshape(3, -1)
    assert mood["tags"]["intensity"]["alpha"]["value"] == pytest.approx(krippendorff.alpha(given))
    for name in ("html", "md", "tex"):
        assert all(words in FORMATS[name].render(report) for words in ("MASI", "Intensities", "whole conversations"))


def test_an_export_loads_again_and_audits_to_the_same_figures(tmp_path):
    study = rated(25, 2)[0]
    paths = [tmp_path / "ratings.csv", tmp_path / "transcripts.jsonl"]
    for path in paths:
        path.write_text("".join(export_lines(study, EXPORTS[path.stem], path.suffix[1:], Options(named=True))))
    load_files(again := turn_study(name="again"), paths)
    audited = audit(paths[0], ReadOptions(rubric=study.rubric, item_files=(paths[1],)), study.analysis)
    own = computed_report(study, named=True).to_dict()["dimensions"]["mood"]
    for other in (
        computed_report(again, named=True).to_dict()["dimensions"]["mood"],
        audited.to_dict()["dimensions"]["mood"],
    ):
        assert (other["humans"]["alpha"], other["tags"]) == (own["humans"]["alpha"], own["tags"])
        assert other["judges"]["j1"]["within_model"] == own["judges"]["j1"]["within_model"]


def test_gold_tags_are_those_of_a_majority_with_their_median_intensity():
    study = turn_study(1)
    given = {
        1: ["glad:2; sad:7", "glad:6", "glad:3; cross:1"],
        2: ["none", "none", "sad:1"],
        3: ["glad:1", "sad:1", "none"],
    }
    load_records(
        study,
        [
            score(f"c0@{turn}", f"r{at}", answer, dimension="mood")
            for turn, own in given.items()
            for at, answer in enumerate(own)
        ],
    )
    assert [(label.value, label.status) for label in gold_labels(study, "weighted")] == [
        ("glad:3", "resolved"),
        ("none", "resolved"),
        (None, "unresolved"),
    ]
    assert disputes(peoples_dataset(study)) == {"c0@3": ["mood"]}


def test_a_judge_gets_each_turn_with_only_what_came_before(server):
    study = turn_study(1, turns=2)
    assert judge(study, model(server, limit=1)).done == 3
    prompts = [json.dumps(request["messages"]) for request in server.requests]
    assert sorted(
        ("last reply alone" in prompt, "assistant 2" in prompt, "goodbye" in prompt) for prompt in prompts
    ) == [
        (False, True, True),
        (True, False, False),
        (True, True, False),
    ]
    assert study.items.get(key="c0@1").ratings.get().scores == {"warmth": 5, "mood": "glad:7"}


def test_generated_conversations_arrive_as_turns(server):
    study = turn_study()
    generate(
        study, read_scenarios(["eqbench4"])[:1], model(server), persona_model=model(server, "actor"), max_messages=4
    )
    assert list(study.items.filter(missing=3).order_by("position").values_list("turn", flat=True)) == [1, 2, None]
