"""The HTML report stays small enough to mail, and says what it leaves out."""

import re
from argparse import ArgumentParser
from collections import Counter
from io import StringIO

import pytest

from eqbench.console.management.report_options import add_output_arguments, write_report
from eqbench.reports.formats import html
from eqbench.studies.transcripts import markup
from tests.reports.ranked import Ranked
from tests.reports.support import report_on, rows_of, simulated

SPEAKERS = ("user", "assistant")


@pytest.fixture(scope="module")
def report():
    """Both dimensions have the same scores, and so point to the same items. A text has more bytes than letters."""
    items = [
        {"id": f"c{n:02}", "messages": [{"role": role, "content": f"{role} {n}: {'é' * 5000}."} for role in SPEAKERS]}
        for n in range(60)
    ]
    return report_on([*rows_of(simulated()), *rows_of(simulated(), "tact")], items)


def drawn_in(room, report, monkeypatch):
    monkeypatch.setattr(html, "MOST_BYTES", room)
    return html.as_html(report)


def shown_items(page):
    return Counter(re.findall(r"<p>assistant (\d+): é{5000}\.</p>", page))


def test_a_conversation_is_rendered_and_shown_once_and_linked_to_after_that(report, monkeypatch):
    rendered, render = Counter(), markup.render
    monkeypatch.setattr(markup, "render", lambda text: rendered.update([text]) or render(text))
    page = html.as_html(report)
    assert list(rendered.values()) == [1] * 2 * len(report.items)
    assert shown_items(page) == {str(int(key[1:])): 1 for key in report.items}
    shown = re.findall(r'<b>(c\d+)</b>[^<]*</summary><div id="(item-\w+)"', page)
    linked = re.findall(r'<b>(c\d+)</b>[^<]*<a href="#(item-\w+)"', page)
    assert set(linked) == set(shown) != set()
    assert "left out." not in page


def test_conversations_make_way_first_and_each_one_left_out_is_named(report, monkeypatch):
    whole, page = html.as_html(report), drawn_in(170_000, report, monkeypatch)
    # The room that is left would not hold another conversation of 20,000 bytes.
    assert 140_000 < len(page.encode()) < 170_000 < len(whole.encode())
    left_out = set(re.findall(r"<b>c(\d+)</b>[^<]* †</p>", page))
    assert left_out
    assert {int(number) for number in (*left_out, *shown_items(page))} == {int(key[1:]) for key in report.items}
    assert "conversation, scores and comments are left out. The JSON report has them" in page
    captions = [re.findall("<caption>(?!Every score on)(.*?)</caption>", each) for each in (page, whole)]
    assert captions[0] == captions[1] != []


def test_tables_that_do_not_fit_are_named_with_where_they_are(report, monkeypatch):
    without_conversations = len(re.sub('<div id="item-.*?</details>', "", html.as_html(report), flags=re.S).encode())
    page = drawn_in(without_conversations - 1000, report, monkeypatch)
    assert len(page.encode()) < without_conversations
    assert "<b>More on the judges:</b> left out to keep the report small. The JSON and Markdown reports have" in page
    assert (page.count("<caption>Judges against people"), shown_items(page)) == (2, {})


def test_the_command_says_when_it_leaves_something_out_and_the_full_file_has_it_all(report, monkeypatch, tmp_path):
    whole, said, parser = html.as_html(report), StringIO(), ArgumentParser()
    monkeypatch.setattr(html, "MOST_BYTES", 170_000)
    add_output_arguments(parser)
    small, full = tmp_path / "small.html", tmp_path / "full.html"
    write_report(report, vars(parser.parse_args([f"--html={small}", f"--full-html={full}"])), said, said)
    first, second = said.getvalue().splitlines()
    assert (first.endswith("For all of them, add --full-html FILE."), second) == (True, f"Wrote {full}.")
    assert small.stat().st_size < 170_000
    assert full.read_text(encoding="utf-8") == whole


@pytest.mark.django_db
def test_the_reports_page_links_to_the_full_file(client, django_user_model, monkeypatch):
    Ranked(3, 11).by_people(2).rate("j")
    client.force_login(django_user_model.objects.create_superuser("owner"))
    monkeypatch.setattr(html, "MOST_BYTES", 10_000)
    [link] = re.findall(r'href="([^"]+)">full HTML report', client.get("/studies/pilot/").text)
    small, full = (client.get(address).text for address in ("/studies/pilot/report.html", link))
    assert (html.leaves_something_out(small), html.leaves_something_out(full)) == (True, False)
    assert ("I had a bad day." in small, "I had a bad day." in full) == (False, True)
