"""Whole runs through each hosted provider's stand-in, with its preset's settings."""

import pytest

from eqbench.llm.client import Client
from eqbench.llm.messages import Prompt
from eqbench.llm.presets import PRESETS
from eqbench.llm.registry import model_from
from eqbench.studies.designs.answer_key import sample_tests
from eqbench.studies.loading.load import load_files, load_records
from eqbench.studies.models import Rating, Try
from eqbench.studies.plan.lifecycle import create_study
from eqbench.studies.rubrics.files import built_in_rubrics, read_rubric
from judging.models import Call, Judge
from judging.scenarios.styles import PersonaScenario
from tests.judging.conftest import _short_pauses  # noqa: F401
from tests.judging.learners import split_study
from tests.judging.support import generate, judge, tune
from tests.pairs import conversations, pair
from tests.providers.anthropic import Anthropic
from tests.providers.azure import Azure
from tests.providers.deepseek import DeepSeek
from tests.providers.gemini import Gemini
from tests.providers.hosted import FORBIDDEN, KEY
from tests.providers.openai import OpenAI
from tests.providers.openrouter import OpenRouter
from tests.support import item, make_study
from tests.turns import attunebench_file, first_person_study

pytestmark = pytest.mark.django_db
STAND_INS = {kind.__name__.lower(): kind for kind in (OpenAI, Azure, Anthropic, OpenRouter, Gemini, DeepSeek)}
TESTS = {"multiple-choice": "sample:false-belief", "eqbench-v2": "sample:emotions"}


def only(*names):
    return pytest.mark.parametrize("provider", names, indirect=True)


@pytest.fixture(params=STAND_INS)
def provider(request, monkeypatch):
    monkeypatch.setenv(PRESETS[request.param].settings["api_key_env"], KEY)
    with STAND_INS[request.param]() as stand_in:
        yield stand_in


def model(provider, name="", **settings):
    preset = type(provider).__name__.lower()
    given = {"name": name or preset, "model": "simulated", "preset": preset, "base_url": provider.url}
    return model_from(given | {"price_in": 1, "price_out": 10} | settings, preset)


def study_on(name, folder):
    if name == "attunebench":
        return first_person_study(folder, [attunebench_file("c0", turns=1)])[0]
    study = create_study("pilot", read_rubric(name), seed=1)
    if name in TESTS:
        load_files(study, [sample_tests()[TESTS[name]]])
    else:
        is_pair = study.unit.is_comparison
        load_records(study, [*conversations(["m1", "m2"], [0]), pair("m1", "m2")] if is_pair else [item("c0")])
    return study


def saying(*texts):
    study = make_study()
    load_records(study, [item(f"c{number}", text=text) for number, text in enumerate(texts)])
    return study


def failures():
    return sorted(Call.objects.exclude(failure="").values_list("failure", flat=True))


def is_billed_as_counted(provider, run):
    read, written = map(sum, zip(*provider.billed, strict=True))
    return (run.tokens_in, run.tokens_out, run.cost) == (read, written, pytest.approx((read + 10 * written) / 1e6))


@pytest.mark.parametrize("rubric", built_in_rubrics())
def test_every_built_in_rubric_is_judged(provider, rubric, tmp_path):
    study = study_on(rubric, tmp_path)
    run = judge(study, model(provider))
    assert (provider.refused, failures(), run.state) == ([], [], "finished")
    rated = Rating.objects.scored().filter(rater=Judge.objects.get().rater).values_list("item", flat=True)
    assert set(rated) == set(study.items.values_list("pk", flat=True)) != set()
    assert is_billed_as_counted(provider, run)


def test_a_judge_by_checks(provider, tmp_path):
    judge(study_on("empath", tmp_path), model(provider), by_checks=True)
    assert (provider.refused, failures(), len(Rating.objects.scored().get().scores)) == ([], [], 19)


def test_a_persona_is_played(provider):
    scenario = PersonaScenario(id="p", person="Ana", presenting_issue="A row.", core_issue="Shame", details=["Debt"])
    study = make_study()
    generate(study, [scenario], model(provider), persona_model=model(provider, "actor"), max_messages=4)
    assert (provider.refused, failures(), study.items.count()) == ([], [], 1)


def test_guidance_is_drafted(provider):
    study = split_study(14, 12)
    judge(study, model(provider), only="tuning")
    tune(study, model(provider), tries=1, examples=0)
    assert (provider.refused, failures()) == ([], [])
    assert any("imulated" in each.draft for each in Try.objects.all())


@only("anthropic")
@pytest.mark.parametrize("ignores_schemas", [True, False])
@pytest.mark.parametrize("schema_mode", ["json_schema", "none"])
def test_anthropic_judges_as_documented_and_as_reported(provider, ignores_schemas, schema_mode, tmp_path):
    provider.ignores_schemas = ignores_schemas
    judge(study_on("empath", tmp_path), model(provider, schema_mode=schema_mode))
    assert (provider.refused, Rating.objects.scored().count()) == ([], 1)


@only("azure", "anthropic", "openrouter")
def test_a_schema_with_bounds_is_refused_in_the_providers_own_words(provider):
    run = judge(study := make_study(1), model(provider, schema_bounds=True))
    assert (run.state, len(provider.refused), Rating.objects.count()) == ("stopped", 1, 0)
    assert "maximum" in run.message or "maxItems" in run.message
    assert "Check the model's schema_bounds" in run.message
    judge(study, model(provider))
    assert Rating.objects.scored().get().rater == Judge.objects.get().rater


@only("gemini")
def test_a_server_that_refuses_lists_of_numbers_is_sent_the_bounds_by_the_same_judge(provider):
    run = judge(study := make_study(1), model(provider, schema_bounds=False))
    assert (run.state, len(provider.refused), "schema_bounds, which must be on" in run.message) == ("stopped", 1, True)
    judge(study, model(provider))
    assert Rating.objects.scored().get().rater == Judge.objects.get().rater


@only("openai")
def test_a_judge_that_was_sent_the_bounds_goes_on_without_them(provider):
    judge(study := make_study(1), model(provider, schema_bounds=True))
    load_records(study, [item("later")])
    judge(study, model(provider))
    assert ["maximum" in str(request["response_format"]) for request in provider.requests] == [True, False]
    assert Judge.objects.get().rater.ratings.scored().count() == 2


@pytest.mark.parametrize(
    ("provider", "settings", "advice"),
    [
        ("openai", {"token_field": "max_tokens"}, "token_field"),
        ("openai", {"temperature": 0}, "temperature, which can be left out"),
        ("openai", {"token_probabilities": True}, "Turn off the model's token_probabilities"),
        ("openai", {"schema_mode": "json_object"}, "word 'json'"),
        ("anthropic", {"schema_mode": "json_object"}, "Check the model's schema_mode"),
        ("openrouter", {"token_probabilities": True}, "takes its schema_mode, temperature and token_probabilities"),
        ("gemini", {"token_probabilities": True}, "Cannot find field. Turn off the model's token_probabilities"),
        ("deepseek", {"schema_mode": "json_schema"}, "Check the model's schema_mode"),
        ("deepseek", {}, "word 'json'"),
    ],
    indirect=["provider"],
)
def test_a_setting_that_the_provider_refuses_is_named(provider, settings, advice):
    prompt = Prompt([{"role": "user", "content": "Hello"}], {"type": "object", "additionalProperties": False})
    answer = Client(model(provider, **settings)).ask(prompt)
    assert (answer.failure, answer.usage_unknown, provider.billed) == ("misconfigured", False, [])
    assert advice in answer.cause


def test_a_wrong_key_stops_the_run(provider, monkeypatch):
    monkeypatch.setenv((judged := model(provider)).api_key_env, "sk-wrong-0123456789")
    run = judge(make_study(1), judged)
    assert (run.state, f"Check the key in {judged.api_key_env}." in run.message) == ("stopped", True)
    assert "{" not in run.message


def test_a_filtered_reply_is_one_refusal(provider):
    judge(saying(FORBIDDEN, "Fine"), model(provider))
    assert (failures(), len(provider.requests), Rating.objects.scored().count()) == (["refused"], 2, 1)


@only("azure")
def test_azure_also_filters_inside_a_200(provider):
    provider.filters_prompts = False
    run = judge(saying(FORBIDDEN), model(provider))
    assert (failures(), is_billed_as_counted(provider, run)) == (["refused"], True)


def test_half_a_reply_never_enters_a_conversation(provider):
    prompt = Prompt([{"role": "user", "content": FORBIDDEN}])
    answer = Client(model(provider)).ask(prompt)
    assert (answer.failure, answer.text) == ("refused", "")


@pytest.mark.parametrize("max_tokens", [500, 905], ids=["while thinking", "while writing"])
def test_each_cut_off_reply_is_one_failure_and_the_run_goes_on(provider, max_tokens):
    run = judge(make_study(6), model(provider, max_tokens=max_tokens, limit=1))
    assert (failures(), len(provider.requests), run.failed) == (["cut_off"] * 6, 6, 6)
    unknown = run.calls.not_under_way().filter(usage="unknown").count()
    assert unknown == 6 if isinstance(provider, OpenAI) and max_tokens == 500 else is_billed_as_counted(provider, run)


def test_an_overload_is_tried_again_and_not_blamed_on_the_judge(provider):
    provider.busy_for = 2
    run = judge(make_study(1), model(provider))
    assert (len(provider.requests), Rating.objects.count(), Rating.objects.scored().count()) == (3, 1, 1)
    assert is_billed_as_counted(provider, run)


@only("gemini")
def test_a_budget_holds_though_most_tokens_are_thinking(provider):
    run = judge(make_study(10), model(provider, max_tokens=1000), budget=0.05)
    assert 0.03 < sum(read + 10 * written for read, written in provider.billed) / 1e6 <= 0.05
    assert "budget" in run.message
