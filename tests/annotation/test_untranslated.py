"""Takes raters through every route, page and error in a pseudo-language, and fails on any word that stays English."""

import json
import re
import uuid

import pytest
from django.conf.locale import LANG_INFO
from django.db import OperationalError, transaction
from django.test import Client
from django.urls import URLResolver

from annotation import urls
from annotation.api.views import RaterView
from annotation.chat.setup import ChatPlan, set_up_chat
from annotation.crowd.consent import publish_consent
from annotation.models import CrowdSetup
from annotation.norming.models import NormingItem
from annotation.norming.revealing import reveal
from annotation.pages.forms import form_html
from annotation.quality.exercises import make_exercise
from eqbench import limits, phrases
from eqbench.studies.loading.load import load_records
from eqbench.studies.readers.records import ItemRecord, PairRecord, Side
from eqbench.studies.rubrics.files import read_rubric
from tests import pseudo_language
from tests.annotation.test_chat import Participant
from tests.crowd import Person
from tests.judging.support import model
from tests.norming import Normer, add_a_norming
from tests.pairs import PAIR_RUBRIC
from tests.pseudo_language import PSEUDO, latin_words, pseudo, pseudo_rubric
from tests.stand_in import completion
from tests.support import ANSWER, PLACE, ROOT, RUBRIC, make_study, score

pytestmark = pytest.mark.django_db
EXAMPLE = {"text": pseudo("So sorry."), "score": 5}
SCALE = {"key": "depth", "question": "How deep?", "scale": {"min": 0, "max": 100}, "examples": [EXAMPLE]}
TAGS = {"key": "mood", "question": "Which?", "tags": ["glad", "sad"], "intensity": {"min": 1, "max": 3}}
EVERY_KIND = {"dimensions": [*RUBRIC["dimensions"], SCALE, TAGS]}
SCORES = ANSWER | {"depth": 50, "mood": "glad:2"}
# A response's keys whose values are for the script alone. Any other is taken to be shown.
NOT_SHOWN = {
    *("id", "key", "role", "state", "stage", "use", "language", "direction", "expires_at", "correctable", "version"),
    *("scores", "choices", "tags", "expected", "given", "token", "rubricHash", "wayBack", "code", "selfHarmPhrases"),
}
# An error may quote these, which are the names of the API's fields and values, of types, and of the rubric's keys.
QUOTED = {
    *(
        "scores",
        "comment",
        "version",
        "replace",
        "correcting",
        "reason",
        "action",
        "next",
        "end",
        "withdraw",
        "removed",
    ),
    *("list", "str", "DELETE", "text", "plain", "None", "True"),
    *("warmth", "tone", "depth", "mood", "Kind", "cold", "glad", "sad", "_extra", "extra"),
}
BAD_BODIES = [
    *("{", "null", "[]", "[" * 100_000, " " * (limits.API_BODY_BYTES + 1)),
    *(json.dumps({"comment": text}) for text in ("\0", "\ud800", "ж" * (limits.COMMENT_CHARACTERS + 1), None, [])),
    *(json.dumps({name: "ж"}) for name in ("ж", "scores", "replace", "version", "reason", "action")),
    json.dumps({"version": -1}),
]


class Visits:
    """Keeps the words, routes and templates of every response that any test client gets."""

    def __init__(self):
        self.untranslated, self.routes, self.templates = {}, set(), set()

    def add(self, response):
        request = response.wsgi_request
        self.templates |= {template.name for template in response.templates}
        if response.status_code < 400:
            self.routes.add(request.resolver_match.route)
        if "json" in response.get("Content-Type", ""):
            words = words_in(response.json()) - (QUOTED if response.status_code >= 400 else set())
        else:
            config = re.findall(r'<script id="config"[^>]*>(.*?)</script>', response.text)
            words = latin_words(response.text) | words_in([json.loads(each) for each in config])
            assert not response.content or f'<html lang="{PSEUDO}"' in response.text
        # Each language is offered by its own name.
        for word in words - {LANG_INFO["en"]["name_local"]}:
            self.untranslated.setdefault(word, f"{request.method} {request.path}: {response.status_code}")


def words_in(data):
    if isinstance(data, dict):
        return words_in([value for key, value in data.items() if key not in NOT_SHOWN])
    if isinstance(data, list):
        return set().union(*map(words_in, data))
    return latin_words(re.sub(r"{\w+}|rater-\w+", "", data)) if isinstance(data, str) else set()


@pytest.fixture
def visits(monkeypatch, tmp_path):
    bundled, visits, request = phrases.FOLDER, Visits(), Client.request

    def recorded(client, **environ):
        client.raise_request_exception = False
        visits.add(response := request(client, **environ, HTTP_ACCEPT_LANGUAGE=PSEUDO))
        return response

    pseudo_language.use_folder(monkeypatch, pseudo_language.folder_with(tmp_path, pseudo))
    pseudo_language.translate_the_frameworks(monkeypatch)
    monkeypatch.setattr(Client, "request", recorded)
    form_html.cache_clear()
    yield visits
    form_html.cache_clear()
    pseudo_language.use_folder(monkeypatch, bundled)


def talk(key):
    """Has a model's name to be masked, a mask of its own, and the speakers that no rubric names."""
    said = [
        ("system", "ж"),
        ("profile", "ж"),
        ("user", "ж [removed]"),
        ("tool", "ж"),
        ("assistant", f"ChatGPT {len(key)}"),
    ]
    return ItemRecord(PLACE, key, [{"role": role, "content": text} for role, text in said], key, "s", "", False, {})


def crowd(name, rubric, keys=(), **setup):
    study = make_study(name=name, rubric=pseudo_rubric(rubric), show_hidden=True)
    load_records(study, [talk(key) for key in keys])
    publish_consent(CrowdSetup.objects.create(study=study, platform="prolific", **setup), {PSEUDO: pseudo("Terms")})
    return study


def each_route(patterns=urls.urlpatterns, prefix=""):
    for entry in patterns:
        route = prefix + str(entry.pattern)
        yield from (
            each_route(entry.url_patterns, route) if isinstance(entry, URLResolver) else [(route, entry.callback)]
        )


def enter_and_leave():
    study = crowd("doors", RUBRIC, ["c"])
    person = Person(study)
    for address in (person.entry.replace("PROLIFIC_PID", "x"), "/enter/x/"):
        assert person.client.get(address).status_code >= 400
    for step in ("decline", "reconsider", "agree", "languages"):
        person.step(step, version=1)
    publish_consent(study.crowd_setup, {PSEUDO: pseudo("New terms")})
    person.step("agree", version=1)
    person.step("agree", version=2)
    person.step("no_language")
    for fields in ({}, {"scores": "keep"}, {"scores": "keep"}):
        person.client.post(f"{person.link}withdraw/", fields, follow=True)
    for address in (person.link, person.entry, f"{person.link}norming/"):
        person.client.get(address, follow=True)
    person.call("get", "progress/")


def rate_every_kind_of_question():
    study = crowd("kinds", EVERY_KIND, ["p", "qq", "aaa", "bbbb", "ccccc", "dddddd"], attention_every=1, quota=3)
    for key, use in (("p", "practice"), ("qq", "qualification")):
        make_exercise(study.items.get(key=key), use, SCORES, pseudo("Because."))
    person = Person(study).ready()
    person.call("post", "studies/kinds/assignments/")
    assert person.call("post", "studies/other/assignments/").status_code == 404
    while not isinstance(assignment := person.next(), str):
        path = f"assignments/{assignment['id']}/"
        scores = SCORES | {each["key"]: 1 for each in assignment["dimensions"] if each["key"] == "_extra"}
        wrong = [{"warmth": value} for value in (9, 1.5, "ж", "n/a")] + [{"tone": "ж"}, {"ж": 1}]
        for each in [*wrong, *({"mood": value} for value in ("ж", "glad:9", "glad:1; glad:2"))]:
            assert person.call("put", f"{path}rating/", scores=scores | each).status_code == 400
        assert person.call("put", f"{path}rating/", scores={}).status_code == 400
        person.call("put", f"{path}lease/")
        person.call("put", f"{path}next/")
        person.call("patch", f"{path}draft/", scores={"warmth": 1})
        assert person.call("patch", f"{path}draft/", scores={"warmth": 2}, version=0).status_code == 409
        for mark in person.rate(scores).get("feedback", {}).get("marks", ()):
            assert isinstance(mark["given"], int) or {mark["given"], mark["expected"]} <= mark["labels"].keys()
        person.call("get", path)
        assert person.call("put", f"{path}skip/").status_code == 409
        assert person.call("put", f"{path}rating/", scores=scores | {"warmth": 1}, replace=False).status_code == 409
    person.call("get", "progress/")
    person.call("patch", f"{path}draft/", scores={"warmth": 1}, correcting=True)
    for query in ("", "?correct"):
        person.client.get(person.link + query)
    person.call("put", f"{path}cancel-correction/")
    person.client.get(f"{person.link}?corrected")
    assert study.crowd_setup.finished_code in person.page()
    distressed = Person(study, "p2").ready()
    distressed.call("put", f"assignments/{distressed.next()['id']}/next/flag/")
    while not isinstance(distressed.next(), str):
        distressed.skip("distressing")
    distressed.page()


def rate_a_pair():
    study = crowd("pairs", PAIR_RUBRIC, ["a", "bb"])
    load_records(study, [PairRecord(PLACE, "ab", Side("a"), Side("bb"))])
    assert Person(study).ready().next()["messages_b"]


def take_part_in_a_norming():
    study = make_study(name="normed", rubric=pseudo_rubric(RUBRIC))
    load_records(study, [talk("c"), score("c", "Ann", 1), score("c", "Bob", 5)])
    add_a_norming(study, "c")
    study.normings.get().items.get().answers.update(comment="ChatGPT")
    bob = Normer(study, "Bob")
    bob.client.get(bob.link, follow=True)
    bob.items(), bob.item(), bob.item(9, 404), bob.call("put", "norming/1/time/")
    bob.call("patch", "norming/1/items/1/draft/", scores={"warmth": 1})
    bob.skip("skipped")
    bob.answer(reason="", expected=400)
    bob.answer(reason="ж", scores=ANSWER)
    reveal(NormingItem.objects.get(), [study])
    assert bob.item()["spread_html"]
    bob.answer(reason="жж", scores=ANSWER, expected=409)


def chat(server):
    study = crowd("chats", read_rubric("attunebench").model_dump(mode="json", exclude_defaults=True))
    set_up_chat(study, ChatPlan(models=[model(server, "zeta-9")], min_turns=1, max_turns=1), None)
    server.respond = lambda request: completion(f"ж Zeta 9 {len(str(request))}")
    person = Participant(study)
    person.answer()
    for body in ({}, {"scores": {"ж": 1}}, {"action": "withdraw"}):
        assert person.put(**body).status_code == 400
    assert person.call("put", "chat/99/").status_code == 409
    person.turn(pseudo("I am Maria"), pseudo("Say sorry")).answer()
    path = f"chat/{person.state['step']}/draft/"
    assert person.call("patch", path, scores={"ж": "ж"}).status_code == 400
    person.call("patch", path, scores={"rewrite_1": "removed"}, comment=pseudo("Maria\nNobody"))
    assert person.put(action="withdraw").status_code == 204
    person.page()
    person.client.get(f"{person.link}withdraw/")
    in_crisis = Participant(study, "p2").answer()
    # In full-width letters, since the message is shown again.
    assert in_crisis.put(comment="\uff4b\uff4d\uff53").json()["support"]
    in_crisis.call("put", "chat/stop/")


def test_every_route_and_page_is_translated(visits, server):
    enter_and_leave()
    rate_every_kind_of_question()
    rate_a_pair()
    take_part_in_a_norming()
    chat(server)
    assert visits.untranslated == {}
    # A new route or template fails here until a rater above meets it.
    assert {route for route, _ in each_route()} - visits.routes == set()
    templates = {f"annotation/{path.name}" for path in (ROOT / "templates/annotation").iterdir()}
    assert templates - visits.templates == set()


def api_calls():
    """Yields each method of each route of the rater's API."""
    for route, view in each_route():
        address = re.sub("<uuid:.*?>", str(uuid.uuid4()), re.sub("<(int|slug):.*?>", "1", route))
        if route.startswith("api/"):
            methods = [name for name in ("get", "post", "put", "patch") if hasattr(view.view_class, name)]
            yield from ((method.upper(), f"/{address}") for method in methods)


def test_every_refusal_of_a_bad_request_is_translated(visits, monkeypatch):
    person = Person(crowd("doors", RUBRIC, ["c"])).ready()
    token, statuses = {"Authorization": f"Bearer {person.link.split('/')[2]}"}, set()

    def send(method, address, body="{}", kind="application/json", headers=token):
        with transaction.atomic():
            statuses.add(person.client.generic(method, address, body, kind, headers=headers).status_code)

    for method, address in api_calls():
        send("DELETE", address)
        send(method, address, kind="text/plain")
        for headers in ({}, {"Authorization": "Bearer x"}, token | {"Accept": "text/plain"}):
            send(method, address, headers=headers)
        for body in ["{}", *BAD_BODIES] if method in ("PUT", "PATCH") else ["{}"]:
            send(method, address, body)
    send("GET", "/api/v1/assignments/1/")
    monkeypatch.setattr(RaterView, "requests_a_minute", 0)
    send("GET", "/api/v1/progress/"), send("GET", "/api/v1/progress/")
    assert visits.untranslated == {}
    assert statuses >= {400, 401, 404, 405, 406, 415, 429}


@pytest.mark.parametrize(("error", "status"), [(OperationalError, 503), (ZeroDivisionError, 500)])
def test_a_failing_server_says_so_in_the_language_with_no_database(visits, monkeypatch, error, status):
    def fail(*args, **kwargs):
        raise error

    monkeypatch.setattr("django.db.backends.base.base.BaseDatabaseWrapper.cursor", fail)
    client = Client(headers={"Authorization": "Bearer x", "Cookie": "eqbench_session=" + "a" * 32})
    for address in ("/rate/x/", "/enter/x/", "/rate/x/withdraw/", "/api/v1/progress/"):
        assert client.get(address).status_code == status
    monkeypatch.undo()
    assert visits.untranslated == {}


def test_the_error_pages_are_translated(visits):
    client, link = Client(enforce_csrf_checks=True), Person(crowd("doors", RUBRIC)).link
    assert [client.get(address).status_code for address in ("/rat", "/rate/x/y/", "/rate/x/")] == [404] * 3
    assert client.get(link, headers={"Host": "a b"}).status_code == 400
    assert client.post(link, {"step": ["agree"] * 2000}).status_code == 400
    assert client.post("/enter/x/").status_code == 403
    assert visits.untranslated == {}


@pytest.mark.parametrize(
    ("target", "planted", "word"),
    [
        ("annotation.pages.forms.with_masks_in", lambda language, text: text, "hidden"),
        ("annotation.pages.forms.speakers_in", lambda language, form: form.speakers, "Assistant"),
        ("annotation.pages.rendering.phrases", lambda _, part="page": phrases.phrases("en", part), "Submit"),
        ("eqbench.web.api.say", lambda phrase: phrases.phrases("en")[phrase], "token"),
    ],
)
def test_the_check_finds_english_that_is_planted(visits, monkeypatch, target, planted, word):
    monkeypatch.setattr(target, planted)
    rate_a_pair()
    Client().get("/api/v1/progress/", headers={"Authorization": "Bearer x"})
    assert word in visits.untranslated
