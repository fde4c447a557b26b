"""While people rate, the results' pages open at once with the last result, and say that it is behind."""

import re
from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from annotation.models import CrowdSetup
from annotation.queue import answers
from annotation.queue.assignments import next_assignment
from eqbench.console.queries.results import available_report
from eqbench.jobs.models import Job
from eqbench.jobs.running import run_job
from eqbench.reports import cache
from eqbench.reports.formats import html
from eqbench.reports.formats.drawn import DrawnReport
from eqbench.reports.formats.first_screen import Controls
from eqbench.reports.models import CacheEntry
from eqbench.reports.planner.costs import Terms
from eqbench.reports.study_report import computed_report
from eqbench.studies.plan.lifecycle import note_change
from tests.reports.ranked import Ranked
from tests.support import make_raters

pytestmark = pytest.mark.django_db
BEHIND = "Ratings have changed since these figures were computed"


@pytest.fixture
def ranked(monkeypatch):
    """Its 100 scores are few enough for a request to compute, but not again after each rating."""
    monkeypatch.setattr(cache, "MAX_SCORES_IN_A_REQUEST", 500)
    ranked = Ranked(3, 11).by_people(2, group="lay").rate("j")
    # The first opens the study, which is more than a rating.
    one_more_rating(ranked.study)
    return ranked


def one_more_rating(study):
    [rater] = make_raters(study, 1)
    answers.submit(rater, next_assignment(rater).assignment.pk, {"warmth": 3})


def run_jobs():
    Job.objects.update(due_at=timezone.now())
    for job in Job.objects.all():
        run_job(job.pk)


def version_of(page):
    return re.search('data-version="(.*?)"', page)[1]


@pytest.mark.parametrize("path", ["", "leaderboard/", "overview/", "?reference=lay", "leaderboard/?reference=lay"])
def test_a_page_neither_computes_nor_draws_after_a_rating(admin, ranked, monkeypatch, path):
    assert BEHIND not in admin.read(path)
    one_more_rating(ranked.study)
    with monkeypatch.context() as patched:
        patched.delattr("eqbench.reports.datasets.from_study.answers_in")
        patched.delattr("eqbench.reports.formats.table.Table.html")
        page = admin.read(path)
    assert (BEHIND in page, "Krippendorff" in page or "m2" in page) == (True, True)
    run_jobs()
    assert (BEHIND in admin.read(path), Job.objects.count()) == (False, 0)


def test_the_api_and_an_admins_own_change_still_get_a_current_result(admin, ranked):
    admin.read()
    one_more_rating(ranked.study)
    found = available_report(ranked.study)
    assert (found.pending, found.result.counts.people) == (False, 4)
    ranked.rate("j2")
    page = admin.read()
    assert (BEHIND in page, "j2" in page) == (False, True)


@pytest.mark.parametrize("path", ["", "leaderboard/", "overview/"])
def test_after_the_last_rating_a_small_studys_page_has_the_final_result_at_once(admin, monkeypatch, path):
    monkeypatch.setattr(cache, "MAX_SCORES_IN_A_REQUEST", 500)
    ranked = Ranked(3, 11).by_people(2).rate("j")
    ranked.rate("cy", items=ranked.drawn[2:])
    one_more_rating(ranked.study)
    admin.read(path)
    one_more_rating(ranked.study)
    page = admin.read(path)
    assert (BEHIND in page, "Provisional" in page, Job.objects.count()) == (False, False, 0)


def test_the_job_rests_while_ratings_arrive_but_not_after_another_change(admin, ranked, monkeypatch):
    admin.read()
    monkeypatch.setattr(cache, "MAX_SCORES_IN_A_REQUEST", 50)
    CacheEntry.objects.update(seconds=30)
    one_more_rating(ranked.study)
    admin.read()
    job, computed_at = Job.objects.filter(kind="report"), CacheEntry.objects.get(kind="report").computed_at
    assert job.get().due_at == computed_at + timedelta(minutes=2)
    note_change(ranked.study)
    admin.read()
    assert job.get().due_at <= timezone.now()


@pytest.mark.parametrize("path", ["", "leaderboard/"])
def test_an_update_brings_the_result_only_if_it_is_new(admin, ranked, path):
    def update(version):
        return admin.client.get(f"/studies/pilot/{path}", headers={"Live": version}).text

    first = version_of(admin.read(path))
    one_more_rating(ranked.study)
    assert (BEHIND in (page := update(first)), 'id="result"' in page) == (True, False)
    run_jobs()
    assert (BEHIND in (page := update(first)), version_of(page) != first, "<table>" in page) == (False, True, True)


def test_new_pay_shows_at_once_with_nothing_computed_again(admin):
    study = Ranked(3, 2).by_people(2).study
    assert "pay of 12 an hour" in (before := admin.read())
    CrowdSetup.objects.create(study=study, platform="prolific", quota=10, reward=Decimal(5), currency="GBP")
    assert ("GBP an hour" in (after := admin.read()), version_of(after)) == (True, version_of(before))


def test_the_stored_drawing_gives_the_page_that_the_report_itself_does(ranked):
    report, terms = computed_report(ranked.rate("j2").study), Terms(hourly_pay=31, currency="EUR")
    stored, reword = DrawnReport.from_dict(DrawnReport.of(report).to_dict()), str
    assert stored.as_fragment(terms, Controls(), reword) == html.as_fragment(report.priced(terms), Controls(), reword)


def test_a_group_that_has_lost_its_ratings_is_refused_once_the_job_has_looked(admin, ranked, monkeypatch):
    admin.read("?reference=lay")
    monkeypatch.setattr(cache, "MAX_SCORES_IN_A_REQUEST", 1)
    ranked.study.raters.update(group="other")
    note_change(ranked.study)
    assert BEHIND in admin.read("?reference=lay")
    run_jobs()
    assert "No rating is by someone in the group" in admin.client.get("/studies/pilot/?reference=lay", follow=True).text
