"""Parallel clients against the real server, on SQLite and on PostgreSQL."""

import operator
import random
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import httpx

from eqbench.studies.rubrics.files import read_rubric
from tests.installation import write_jsonl
from tests.support import conversation

KEYS = [dimension.key for dimension in read_rubric("empathy").dimensions]
RATING = {"scores": dict.fromkeys(KEYS, 3)}


def prepare(eqbench, items, *options):
    eqbench.run("create", "s", "--rubric", "empathy", *options)
    records = [{"id": f"c{n}", "messages": conversation(f"Reply {n}")} for n in range(items)]
    eqbench.run("load", "s", write_jsonl(eqbench.folder / "t.jsonl", records))


def client_for(address, link):
    return httpx.Client(base_url=f"{address}/api/v1/", headers={"Authorization": f"Bearer {link['token']}"}, timeout=60)


def rate_until_finished(address, link, dawdle=0):
    """How many ratings the server acknowledged. Any error status fails the test."""
    rng, acknowledged, deadline = random.Random(link["rater"]), 0, time.monotonic() + 120
    with client_for(address, link) as client:
        while time.monotonic() < deadline:
            claim = client.post("studies/s/assignments/").raise_for_status()
            if claim.status_code != 204:
                time.sleep(rng.random() * dawdle)
                client.put(f"assignments/{claim.json()['id']}/rating/", json=RATING).raise_for_status()
                acknowledged += 1
            elif claim.headers["Queue-State"] == "finished":
                return acknowledged
            else:
                time.sleep(0.05)
    raise AssertionError("the queue never finished")


def rate_ahead_until_finished(address, link):
    """As the page does, with each next item held in advance. It returns the same as `rate_until_finished`."""
    acknowledged = 0
    with client_for(address, link) as client:
        while (claim := client.post("assignments/").raise_for_status()).status_code != 204:
            shown = claim.json()
            answer = client.put(f"assignments/{shown['id']}/next/").raise_for_status()
            held = answer.json() if answer.content else None
            while shown:
                body = RATING | ({"next": {"id": held["id"]}} if held else {})
                answer = client.put(f"assignments/{shown['id']}/rating/", json=body).raise_for_status()
                shown, held = (held, leased["next"]) if (leased := answer.json().get("next")) else (None, None)
                acknowledged += 1
    return acknowledged + rate_until_finished(address, link)


def raters_by_item(eqbench, purpose="regular"):
    raters = defaultdict(list)
    for row in eqbench.exported("s"):
        if row["dimension"] == KEYS[0] and row["purpose"] == purpose:
            raters[row["item"]].append(row["rater"])
    return raters


def test_twenty_clients_on_two_servers_leave_every_item_with_exactly_three_ratings(eqbench_on_each_database):
    eqbench = eqbench_on_each_database
    prepare(eqbench, 100)
    links = eqbench.invite("s", 20)
    with eqbench.serving() as one, eqbench.serving() as other, ThreadPoolExecutor(20) as pool:
        clients = [rate_until_finished] * 8 + [rate_ahead_until_finished] * 12
        acknowledged = sum(pool.map(operator.call, clients, [one, other] * 10, links))
    raters = raters_by_item(eqbench)
    assert {item: len(set(names)) for item, names in raters.items()} == {f"c{n}": 3 for n in range(100)}
    assert acknowledged == sum(map(len, raters.values())) == 300
    assert "ERROR" not in eqbench.log.read_text()


def test_with_leases_running_out_the_excess_is_surplus(eqbench_on_each_database):
    eqbench = eqbench_on_each_database
    prepare(eqbench, 12, "--lease-minutes", "0.01")
    links = eqbench.invite("s", 20)
    with eqbench.serving() as address, ThreadPoolExecutor(20) as pool:
        acknowledged = sum(pool.map(lambda link: rate_until_finished(address, link, dawdle=2), links))
    surplus = sum(map(len, raters_by_item(eqbench, "surplus").values()))
    assert Counter(map(len, raters_by_item(eqbench).values())) == {3: 12}
    assert acknowledged - 36 == surplus > 0


def test_a_plan_that_is_revised_twice_at_once_while_people_rate_is_met_exactly(eqbench_on_each_database):
    eqbench = eqbench_on_each_database
    prepare(eqbench, 60, "--human-sample", "40", "--ratings-per-item", "2")
    links, revision = eqbench.invite("s", 6), ("revise", "s", "--human-sample", "50", "--ratings-per-item", "3")
    with eqbench.serving() as address, ThreadPoolExecutor(8) as pool:
        rating = pool.map(lambda link: rate_until_finished(address, link, dawdle=0.5), links)
        answers = list(pool.map(lambda _: eqbench.run(*revision), range(2)))
        acknowledged = sum(rating) + sum(pool.map(lambda link: rate_until_finished(address, link), links))
    assert sorted(answer.split(":")[0] for answer in answers) == ["Nothing changed", "Revised the plan"]
    assert (Counter(map(len, raters_by_item(eqbench).values())), acknowledged) == ({3: 50}, 150)
    assert "ERROR" not in eqbench.log.read_text()


def test_one_raters_simultaneous_requests_count_once(eqbench_on_each_database):
    eqbench = eqbench_on_each_database
    prepare(eqbench, 30)
    with (
        eqbench.serving() as address,
        client_for(address, *eqbench.invite("s")) as client,
        ThreadPoolExecutor(8) as pool,
    ):
        for _ in range(5):
            [assignment] = set(pool.map(lambda path: client.post(path).json()["id"], ["assignments/"] * 8))
            paths = [f"assignments/{assignment}/rating/"] * 8
            assert set(pool.map(lambda path: client.put(path, json=RATING).status_code, paths)) == {200}
        shown = client.post("assignments/").json()["id"]
        [held] = set(pool.map(lambda path: client.put(path).json()["id"], [f"assignments/{shown}/next/"] * 8))
        paths, body = [f"assignments/{shown}/rating/"] * 8, RATING | {"next": {"id": held}}
        leases = list(pool.map(lambda path: client.put(path, json=body).json()["next"], paths))
        assert {(lease["id"], lease["next"]["id"]) for lease in leases} == {(held, leases[0]["next"]["id"])}
    assert len(eqbench.exported("s")) == 6 * len(KEYS)
