"""What live.js keeps through an update, on a small page whose every state the test sets."""

import random
from pathlib import Path

import pytest
from playwright.sync_api import expect

from eqbench import console
from tests.browser.pages import with_quick_polls

SCRIPT = Path(console.__file__).with_name("static") / "console/live.js"
ROW = '<tr><td><input type="checkbox" name="item" value="{0}" aria-label="{0}"></td><td>{0}</td></tr>'


def part(done, *, rows="ab", button="Cancel", above=""):
    return f"""<div id="part" data-live>{above}
      <p id="count">Steady words, then {done} of 50</p>
      <details><summary>More</summary>Still {done}</details>
      <table>{"".join(map(ROW.format, rows))}</table>
      <ul><li id="run">{done} <input name="budget" aria-label="Budget" value="1">
        <button name="action" value="{button}" onclick="document.title = 'pressed'">{button}</button></li></ul>
    </div>"""


class Served:
    """Answers the browser's requests in place of a server. A `status` of None drops the line."""

    def __init__(self, page):
        self.page, self.status, self.html = with_quick_polls(page), 200, part(0)
        page.route("**/*", lambda route: route.abort())
        page.route("**/live.js", lambda route: route.fulfill(path=SCRIPT))
        page.route("**/page", self._answer)
        page.goto("http://127.0.0.1/page")

    def _answer(self, route):
        if self.status is None:
            return route.abort()
        body = f'<!doctype html><script type="module" src="live.js"></script><main>{self.html}</main>'
        return route.fulfill(status=self.status, content_type="text/html", body=body)

    def show(self, done, **changes):
        self.html = part(done, **changes)
        expect(self.page.locator("#count")).to_contain_text(f"{done} of 50")


@pytest.fixture
def served(new_page):
    return Served(new_page())


def test_ticks_typed_text_an_open_element_and_the_focus_survive(served):
    page = served.page
    page.get_by_text("More").click()
    page.get_by_label("b", exact=True).check()
    page.get_by_label("Budget").fill("2.")
    served.show(7, rows="cba", above="<p>News</p>")
    page.keyboard.type("5")
    expect(page.get_by_label("Budget")).to_have_value("2.5")
    expect(page.get_by_text("Still 7")).to_be_visible()
    assert [box.input_value() for box in page.locator(":checked").all()] == ["b"]
    assert page.locator("tr").all_inner_texts() == ["\tc", "\tb", "\ta"]


def test_a_row_that_moves_keeps_the_focus_and_one_that_goes_takes_its_tick_along(served):
    page = served.page
    page.get_by_label("a", exact=True).check()
    served.show(1, rows="ba")
    expect(page.get_by_label("a", exact=True)).to_be_focused()
    served.show(2, rows="bc")
    assert page.locator(":checked").count() == 0


def test_a_part_ends_up_as_the_server_wrote_it(served):
    pieces, chance = ["<p>a</p>", "<p>b <b>c</b></p>", "text", " ", '<i id="x">d</i>', "<ul></ul>"], random.Random(1)
    for _ in range(12):
        inner = "".join(chance.choices(pieces, k=chance.randrange(6)))
        served.html = f'<div id="part" data-live>{inner}</div>'
        expect(served.page.locator("#part")).to_have_js_property("innerHTML", inner)


def test_a_selection_survives_a_change_in_the_same_sentence(served):
    served.page.evaluate("getSelection().setBaseAndExtent(count.firstChild, 0, count.firstChild, 12)")
    served.show(12, above="<p>News</p>")
    assert served.page.evaluate("String(getSelection())") == "Steady words"


def test_a_click_in_the_middle_of_an_update_is_not_lost(served):
    page = served.page
    page.get_by_role("button").hover()
    page.mouse.down()
    served.html = part(1, above="<p>News</p>" * 5)
    with page.expect_request_finished():
        pass
    page.mouse.up()
    expect(page).to_have_title("pressed")
    expect(page.get_by_text("News")).to_have_count(5)


def test_the_focus_never_passes_to_the_button_that_takes_anothers_place(served):
    page = served.page
    page.get_by_role("button", name="Cancel").focus()
    served.show(1)
    expect(page.get_by_role("button", name="Cancel")).to_be_focused()
    served.show(2, button="Resume")
    served.show(3, button="Resume")
    expect(page.locator("#run")).to_be_focused()
    page.keyboard.press("Enter")
    assert page.title() == ""


@pytest.mark.parametrize("status", [None, 502])
def test_a_poll_that_fails_says_so_until_one_gets_through(served, status):
    served.status = status
    expect(served.page.get_by_role("alert")).to_contain_text("may be out of date")
    served.status = 200
    served.show(1)
    expect(served.page.get_by_role("alert")).to_have_count(0)


def test_a_part_that_the_server_leaves_out_stays_and_its_version_is_sent(served):
    page, state = served.page, '<p id="state" data-live>{}</p>'
    page.evaluate("html => document.querySelector('main').insertAdjacentHTML('beforeend', html)", state.format(""))
    served.html = part(1).replace("data-live", 'data-live data-version="v1"')
    with page.expect_request(lambda request: request.headers.get("live") == "v1"):
        expect(page.locator("#count")).to_contain_text("1 of 50")
    served.html = state.format("Behind")
    expect(page.locator("#state")).to_have_text("Behind")
    expect(page.locator("#count")).to_contain_text("1 of 50")
