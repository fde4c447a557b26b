"""A large report through real processes: the server alone, and with a Celery worker on Redis."""

import json
import time
from contextlib import contextmanager

import httpx


def large_study(eqbench):
    rows = [f"c{n},{who},advice_giving,{1 + n % 5}\n" for n in range(300) for who in ("a,human", "b,human", "j,judge")]
    (eqbench.folder / "r.csv").write_text("item,rater,kind,dimension,value\n" + "".join(rows))
    eqbench.run("create", "s", "--rubric", "empathy")
    eqbench.run("load", "s", "r.csv")
    return json.loads(eqbench.run("invite", "s", "--researcher", "me", "--json"))[0]["password"]


@contextmanager
def signed_in(address, password):
    with httpx.Client(base_url=address, timeout=60) as browser:
        browser.get("/sign-in/")
        fields = {"username": "me", "password": password, "csrfmiddlewaretoken": browser.cookies["eqbench_csrf"]}
        browser.post("/sign-in/", data=fields)
        yield browser


def wait_for_the_verdict(browser):
    for _ in range(300):
        if (response := browser.get("/studies/s/report.json")).status_code == 200:
            return response.json()["dimensions"]["advice_giving"]["judges"]["j"]["verdict"]
        time.sleep(0.2)
    raise AssertionError("the report never came")


def test_without_redis_the_server_computes_it(eqbench_on_each_database):
    eqbench = eqbench_on_each_database
    password = large_study(eqbench)
    with eqbench.serving() as address, signed_in(address, password) as browser:
        waiting = browser.get("/studies/s/")
        assert ("being computed" in waiting.text, waiting.headers["Refresh"]) == (True, "5")
        assert wait_for_the_verdict(browser) == "validated"
        assert "j is validated on every rated dimension" in browser.get("/studies/s/").text


def test_with_redis_a_celery_worker_does(eqbench_on_each_database, redis_url):
    eqbench = eqbench_on_each_database
    eqbench.environment["REDIS_URL"] = redis_url
    password = large_study(eqbench)
    with eqbench.serving() as address, signed_in(address, password) as browser:
        browser.get("/studies/s/")
        time.sleep(3)
        assert browser.get("/studies/s/report.json").status_code == 202
        with eqbench.background("worker"):
            assert wait_for_the_verdict(browser) == "validated"
