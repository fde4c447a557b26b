import pytest

from eqbench.errors import Refusal
from eqbench.llm.limiter import Limiter
from eqbench.llm.models import Endpoint
from eqbench.llm.registry import ModelRegistry

URL = 'base_url = "http://127.0.0.1:1/v1/"\n'


def model(tmp_path, text, name="m", **overrides):
    (tmp_path / "models.toml").write_text(text)
    return ModelRegistry(tmp_path / "models.toml").model(name, overrides)


def test_flags_override_the_file(tmp_path):
    found = model(tmp_path, f'[m]\nmodel = "org/m"\n{URL}limit = 9\ntemperature = 1', temperature=0)
    assert (found.name, found.model, found.base_url) == ("m", "org/m", "http://127.0.0.1:1/v1")
    assert (found.limit, found.temperature) == (9, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"[other]\n{URL}", "Where is the model m.*It has: other"),
        (URL, "outside any model's table"),
        (f"[gpt-4.1]\n{URL}", r'\["gpt-4.1"\]'),
        (f'[m]\n{URL}api_key = "sk-secret"', "model m: api_key is not a known setting"),
        (f'[m]\n{URL}api_key_env = "sk-secret"', "api_key_env must name an environment variable"),
        ('[m]\nbase_url = "http://me:sk-secret@127.0.0.1/v1"', "no password"),
        ('[m]\nbase_url = "localhost:8000"', "must look like"),
        (f"[m]\n{URL}price_in = 1", "both price_in and price_out"),
        (f"[m]\n{URL}limit = 0", "limit must be greater"),
        (f'[m]\n{URL}token_field = "tokens"', "token_field must be 'max_tokens' or"),
        (f"[m]\n{URL}extra_body = {{ stream = true }}", "cannot set stream"),
        (f"[m]\n{URL}context_tokens = 4096", "no room"),
    ],
)
def test_a_bad_setting_is_named_and_no_key_is_repeated(tmp_path, text, message):
    with pytest.raises(Refusal, match=message) as refusal:
        model(tmp_path, text)
    assert "sk-secret" not in str(refusal.value)


def fill(limiter):
    limiter.renew(100)
    while limiter.has_room:
        limiter.busy += 1
    return limiter.busy


@pytest.mark.django_db
def test_runs_share_an_endpoints_limit_and_its_pauses():
    first, second = Limiter("url", 10), Limiter("url", 10)
    assert (fill(first), fill(second), fill(Limiter("other", 3))) == (10, 0, 3)
    first.busy = 2
    assert (fill(first), fill(second)) == (5, 5)
    first.busy = second.busy = 0
    first.slow_down(60)
    assert (fill(first), fill(second)) == (0, 0)


@pytest.mark.django_db
def test_a_dead_runs_slots_come_free():
    Endpoint.objects.create(base_url="url", shares={"dead": {"limit": 10, "lanes": 10, "until": 1}})
    assert fill(Limiter("url", 10)) == 10
