"""Every route with every role. A new route fails here until it has a rule."""

import re
import uuid

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from annotation.models import Referral
from annotation.quality.adjudication import refer
from eqbench.console.actions.actor import Actor
from eqbench.console.actions.forms import validated
from eqbench.console.actions.team import NewMemberForm, add_member
from eqbench.console.models import LogEntry
from eqbench.reports.releases.lifecycle import start_release, write_release
from eqbench.studies.models import Study
from tests.console.callers import token_of
from tests.crowd import Person, crowd_study
from tests.norming import add_a_norming
from tests.support import make_study

pytestmark = pytest.mark.django_db
STAFF = {"admin", "researcher", "adjudicator", "outside admin", "owner"}
EVERYONE = STAFF | {"stranger", "rater", "other rater"}
ADMINS, READERS = {"admin", "owner"}, {"admin", "owner", "researcher"}
STUDY, ASSIGNMENT = "studies/<slug:name>/", "api/v1/assignments/<uuid:assignment_id>/"
RULES = {
    **dict.fromkeys(["healthz", "sign-in/", "sign-out/", "api/docs/", "api/schema.json"], EVERYONE),
    "api/judge-card.schema.json": EVERYONE,
    "api/v1/<path:rest>": set(),
    # The secret in the address is the permission. Each is also tried with a wrong one.
    **dict.fromkeys(
        ["enter/<str:key>/", "rate/<str:token>/", "rate/<str:token>/withdraw/", "welcome/<uidb64>/<token>/"], EVERYONE
    ),
    # There is an owner here already.
    "first-account/<str:token>/": set(),
    **dict.fromkeys(["", "password/", "profiles/", "score/", "audit/", "tokens/"], STAFF),
    "new/": ADMINS | {"outside admin"},
    "restore/": ADMINS | {"outside admin"},
    **{STUDY + path: ADMINS for path in ("manage/", "manage/archive.zip", "manage/delete/")},
    **{path: {"owner"} for path in ("models/", "profiles/setup/")},
    # Nobody here has a conversation of their own. See the tests of the chat.
    **{f"api/v1/chat/{path}": set() for path in ("", "stop/", "<int:step>/", "<int:step>/draft/")},
    **{
        f"api/v1/{path}": {"rater", "other rater"}
        for path in ("assignments/", "progress/", "studies/<slug:study>/assignments/")
    },
    "rate/<str:token>/norming/": EVERYONE,
    **{f"api/v1/norming/{path}": {"rater"} for path in ("", "<int:norming>/time/")},
    **{
        f"api/v1/norming/<int:norming>/items/<int:item>/{path}": {"rater"}
        for path in ("", "draft/", "rating/", "skip/")
    },
    **{f"{STUDY}norming/{path}": ADMINS for path in ("", "<int:number>/", "<int:number>/screen/")},
    STUDY + "norming/<int:number>/items/<int:item>/": ADMINS,
    **{ASSIGNMENT + path: {"rater"} for path in ("", "lease/", "draft/", "rating/", "skip/", "cancel-correction/")},
    **{ASSIGNMENT + path: {"rater"} for path in ("next/", "next/flag/")},
    **{
        STUDY + path: READERS
        for path in ("", "prompt/", "leaderboard/", "plan/", "releases/", "releases/<int:number>.zip")
    },
    **{STUDY + path: READERS for path in ("report.<slug:file_format>", "export/<slug:what>.<slug:file_format>")},
    **{STUDY + path: READERS for path in ("cards/", "cards/<int:number>.<slug:file_format>", "score/")},
    STUDY + "upload/progress/": ADMINS,
    **{STUDY + path: ADMINS for path in ("overview/", "items/", "items/<int:number>/", "upload/", "preview/", "runs/")},
    **{STUDY + path: ADMINS for path in ("setup/", "raters/", "raters/<int:number>/", "pay/", "pay/<slug:what>.txt")},
    **{STUDY + path: ADMINS for path in ("rubric/", "revise/", "tune/", "gold/", "team/", "log/")},
    **{STUDY + path: ADMINS for path in ("runs/<int:number>/", "runs/<int:number>/calls.<slug:file_format>")},
    STUDY + "templates/<slug:what>.csv": ADMINS,
    STUDY + "rubric/translations/": ADMINS,
    STUDY + "rounds/": READERS,
    STUDY + "paper.zip": READERS,
    **{STUDY + path: {"adjudicator"} for path in ("cases/", "cases/<int:number>/")},
}
API = "api/v1/studies/<slug:name>/"
_ONE = "<int:number>/"
_API_RULES = (
    (READERS, ["", "report/", "report.<slug:file_format>", "leaderboard/", "plan/", "judges/", "prompt/"]),
    (READERS, ["export/<slug:what>.<slug:file_format>", "releases/", "releases/<int:number>.zip"]),
    (READERS, [f"releases/{_ONE}", "leaderboard.<slug:file_format>", "paper.zip"]),
    (READERS, ["cards/", f"cards/{_ONE}", "cards/<int:number>.<slug:file_format>"]),
    (READERS, ["scores/", "scores.<slug:file_format>", "scores/card/"]),
    (ADMINS, ["scores/runs/"]),
    (ADMINS, ["templates/", "templates/<slug:what>.csv"]),
    (ADMINS, ["name/", "copies/", "archived/", "archive.zip", "deletion/", "items/selection/"]),
    (ADMINS, ["status/", "setup/", "setup/entry-link/", "files/", "items/", "monitor/", "disputes/", "log/"]),
    (ADMINS, [f"items/{_ONE}{path}" for path in ("", "standing/", "mended/", "answers/")]),
    (ADMINS, [f"raters/{_ONE}{path}" for path in ("", "exclusion/", "continuation/", "link/", "payment/", "erasure/")]),
    (ADMINS, ["raters/", f"raters/{_ONE}consents/", "raters/search/", "pay/", "pay/<slug:what>.txt", "pay/paid/"]),
    (ADMINS, ["models/", "generate/", "judge/", "predict/", "pairs/", "split/", "chat/"]),
    (ADMINS, ["revisions/", "judges/visibility/", f"raters/{_ONE}group/"]),
    (ADMINS, ["tune/", "judges/runs/"]),
    (ADMINS, ["pay/lists/", "pay/undecided/", "pay/decisions/"]),
    (READERS, ["gold/"]),
    (ADMINS, ["tune/", "judges/runs/"]),
    (ADMINS, ["history/", f"history/{_ONE}undo/"]),
    (READERS, ["rubric/", "rubric.toml", "rubric/translations/"]),
    (ADMINS, ["rubric/preview/", "rubric/translations/<slug:code>/"]),
    (READERS, ["tries/", "rounds/", "comparison/", "comparison.<slug:file_format>"]),
    (ADMINS, ["normings/", "normings/candidates/"]),
    (
        ADMINS,
        [f"normings/{_ONE}{path}" for path in ("", "status/", "people/", "links/", "practice/", "examples/", "pay/")],
    ),
    (ADMINS, [f"normings/{_ONE}items/<int:item>/{path}" for path in ("", "reveal/", "reasons/", "agreement/")]),
    (ADMINS, ["runs/", f"runs/{_ONE}", f"runs/{_ONE}cancellation/"]),
    (ADMINS, [f"runs/{_ONE}resumption/"]),
    (ADMINS, [f"trials/{_ONE}", "chat/trial/"]),
    (ADMINS, ["team/", f"team/{_ONE}", f"team/{_ONE}password-link/"]),
    ({"adjudicator"}, ["cases/", f"cases/{_ONE}"]),
)
RULES |= {API + path: roles for roles, paths in _API_RULES for path in paths}
RULES |= {
    "api/v1/studies/": STAFF,
    # Without a file, it is refused before it is asked who may. See the tests of managing.
    "api/v1/archives/": STAFF,
    # Without files, a study from a card is refused before it is asked who may. See the tests of scoring.
    **{f"api/v1/{path}": STAFF for path in ("judge-card.html", "scores/", "scores.<slug:file_format>")},
    "api/v1/scores/studies/": STAFF,
    **{f"api/v1/{path}": STAFF for path in ("audits/", "audits.<slug:file_format>")},
    "api/v1/profiles/": STAFF,
    "api/v1/profiles.<slug:file_format>": STAFF,
    "api/v1/settings/<slug:which>/": {"owner"},
}
METHODS = ("get", "post", "put", "patch", "delete")
_BODIES = {
    "/standing/": '{"action": "withdraw"}',
    "/mended/": "file",
    "/answers/": '{"use": "hidden", "answers": {"warmth": 4}}',
    "/exclusion/": '{"ground": "speed"}',
    "/payment/": "{}",
    "/1/status/": '{"status": "finished"}',
    "/1/pay/": '{"hourly": "12"}',
    "/1/items/1/": '{"dropped": true}',
    "/reasons/": '{"alias": 10, "hidden": true}',
    "/agreement/": '{"scores": {"warmth": 4}, "why": "So."}',
    "/erasure/": '{"confirmed": true}',
}


def routes(patterns=None, prefix=""):
    for pattern in patterns or get_resolver().url_patterns:
        route = prefix + str(pattern.pattern)
        yield from routes(pattern.url_patterns, route) if isinstance(pattern, URLResolver) else [route]


class World:
    def __init__(self):
        self.study, other = crowd_study(), make_study(1, name="other")
        self.person, self.other_person = Person(self.study).ready(), Person(self.study, "p2").ready()
        self.person.rate()
        self.assignment, self.rater = self.person.next()["id"], self.study.participants.get(platform_id="p1").rater
        self.item = self.rater.ratings.get().item
        refer(self.study, {self.item.pk: ["warmth"]})
        add_a_norming(self.study, self.item.key, [self.rater])
        write_release(start_release(self.study, "median").pk)
        self.welcome = add_member(Actor(None, print, print), self.study, validated(NewMemberForm, {"name": "newcomer"}))
        self.run = self.study.runs.create(kind="judge", names=["m"], plan={}, total=1, state="finished")
        plan = {"models": [], "tasks": [], "estimates": {}}
        self.trial = self.study.runs.create(kind="trial", names=["m"], plan=plan, total=1, state="cancelled")
        self.calibrated = self.study.raters.create(name="m calibrated", kind="judge", calibrated_from=["m"])
        User.objects.create_superuser("owner")
        for role in ("admin", "researcher", "adjudicator"):
            self.study.memberships.create(user=User.objects.create(username=role), role=role)
        other.memberships.create(user=User.objects.create(username="outside admin"), role="admin")

    def client(self, role, *, may_write=True, study=None):
        person = {"rater": self.person, "other rater": self.other_person}.get(role)
        client = Client(headers={"Authorization": f"Bearer {person.link.split('/')[2]}"} if person else {})
        if role in STAFF:
            user = User.objects.get(username=role)
            token = token_of(user, may_write=may_write, study=study and study.name, days=None)
            client = Client(headers={"Authorization": f"Bearer {token}"})
            client.force_login(user)
        return client

    def address(self, route, name="pilot"):
        if route.startswith("welcome"):
            return self.welcome
        numbers = {"items": self.item.pk, "raters": self.rater.pk, "cases": Referral.objects.get().pk, "releases": 1}
        numbers |= {"runs": self.run.pk, "team": self.study.memberships.get(user__username="newcomer").pk}
        numbers = {"norming": 1, "normings": 1} | numbers
        numbers |= {"cards": self.calibrated.pk, "history": 1, "trials": self.trial.pk}
        values = {
            "which": "models",
            "code": "es",
            "rest": "studies",
            **dict.fromkeys(["name", "study"], name),
            "key": self.study.crowd_setup.entry_key,
            "token": self.person.link.split("/")[2],
            **dict.fromkeys(["step", "norming", "item"], 1),
            "assignment_id": self.assignment,
            "number": next((number for part, number in numbers.items() if f"/{part}/" in route), None),
            "what": "approvals" if "/pay/" in route else "ratings" if "/templates/" in route else "gold",
            "file_format": "csv" if "/export/" in route or "/calls." in route else "json",
        }
        query = "?PROLIFIC_PID=p1&SESSION_ID=s-p1" if route.startswith("enter") else ""
        return "/" + re.sub(r"<(?:\w+:)?(\w+)>", lambda found: str(values[found[1]]), route) + query


def gets_through(client, method, address, body=None):
    takes_scores = address.startswith("/api/") and re.search("/(rating|draft|cases)/", address)
    usual = '{"scores": {"warmth": 4, "tone": "Kind"}}' if takes_scores else ""
    response = client.generic(method, address, "" if method == "delete" else body or usual, "application/json")
    if body == "file":
        response = client.post(address, {"file": SimpleUploadedFile("a.json", b"{}")})
    assert response.status_code < 500
    is_sent_to_sign_in = response.status_code == 302 and response.url.startswith("/sign-in/?next=")
    return response.status_code not in (401, 403, 404, 405) and not is_sent_to_sign_in


def test_every_route_states_a_rule():
    assert sorted(routes()) == sorted(RULES)


@pytest.mark.slow
@pytest.mark.parametrize("role", sorted(EVERYONE))
def test_each_role_reaches_what_its_rules_say_and_no_more(role):
    world, reached = World(), set()
    for route in routes():
        logged, client = LogEntry.objects.count(), world.client(role)
        with transaction.atomic():
            address = world.address(route)
            if [method for method in METHODS if gets_through(client, method, address)]:
                reached.add(route)
            else:
                assert LogEntry.objects.count() == logged
            transaction.set_rollback(True)
    assert reached == {route for route, roles in RULES.items() if role in roles}


def test_a_wrong_secret_opens_nothing():
    world = World()
    for route in ("enter/<str:key>/", "rate/<str:token>/", "rate/<str:token>/withdraw/", "rate/<str:token>/norming/"):
        wrong = re.sub("[0-9a-f]{24,}", uuid.uuid4().hex, world.address(route))
        assert not any(gets_through(Client(), method, wrong) for method in METHODS)
    assert "not valid" in Client().get(world.welcome[:-3] + "xx/", follow=True).text


def test_another_studys_rows_cannot_be_reached_through_ones_own():
    world = World()
    other = Study.objects.get(name="other")
    other.memberships.create(user=User.objects.get(username="adjudicator"), role="adjudicator")
    for route in (one for one in RULES if "<int:number>" in one):
        client = world.client("adjudicator" if "/cases/" in route else "outside admin")
        address = world.address(route, "other")
        # A body that is not valid is refused before the row is looked for.
        body = next((body for end, body in _BODIES.items() if address.endswith(end)), None)
        assert not any(gets_through(client, method, address, body) for method in METHODS), route


@pytest.mark.slow
def test_a_token_that_only_reads_changes_nothing_and_one_for_a_study_reaches_no_other():
    world = World()
    reader, narrow = world.client("owner", may_write=False), world.client("owner", study=world.study)
    for route in (one for one in RULES if one.startswith((API, "api/v1/settings"))):
        changes = METHODS[2:] if route.endswith(("search/", "rubric/preview/")) else METHODS[1:]
        assert not any(gets_through(reader, method, world.address(route)) for method in changes), route
        assert not any(gets_through(narrow, method, world.address(route, "other")) for method in METHODS), route
    for route in ("api/v1/studies/", f"{API}team/", f"{API}team/{_ONE}password-link/"):
        assert narrow.post(world.address(route)).status_code == 403
    setup = world.study.crowd_setup
    for secret in (setup.entry_key, setup.finished_code):
        assert [secret in one.get(world.address(f"{API}setup/")).text for one in (narrow, reader)] == [True, False]
    assert [one["name"] for one in narrow.get("/api/v1/studies/").json()["results"]] == ["pilot"]


def test_a_platform_id_appears_only_in_the_payment_lists_and_a_name_only_to_admins():
    world = World()
    world.study.participants.filter(platform_id="p1").update(platform_id="PLATFORM1", outcome="finished", bonus=1)
    world.study.raters.filter(pk=world.rater.pk).update(name="Ann Example")
    world.other_person.finish()
    pages = [world.address(route) for route in RULES if route.startswith((STUDY, API))]
    pages += [
        f"/studies/pilot/export/{what}.jsonl" for what in ("ratings", "skips", "left-out", "transcripts", "calls")
    ]
    lists = [f"{start}/studies/pilot/pay/approvals.txt" for start in ("", "/api/v1")]
    for role in ("admin", "researcher", "adjudicator"):
        client = world.client(role)
        shown = {page: client.get(page).getvalue() for page in pages}
        assert [page for page in pages if b"PLATFORM1" in shown[page]] == lists * (role == "admin")
        assert any(b"Ann Example" in text for text in shown.values()) == (role == "admin")
