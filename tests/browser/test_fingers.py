"""A tap or a key acts on what the rater saw, though the page moves on by itself."""

import pytest
from playwright.sync_api import expect

from tests.browser.mishaps import slow_line
from tests.browser.pages import DESKTOP, PHONE, chosen, long_conversation, new_study, photograph, start


@pytest.fixture(scope="module")
def links(site):
    return site.invite(new_study(site, map(long_conversation, range(2)), "--ratings-per-item", "20"), 6)


def middle(element):
    box = element.bounding_box()
    return {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}


def holding_the_next(page):
    with page.expect_response("**/next/"):
        page.keyboard.type("123451")
    # The page reads its answer before it gets a later one.
    page.evaluate("fetch('/api/v1/progress/').then((response) => response.text())")
    page.locator("#conversation").evaluate("(pane) => pane.scrollTo(0, 500)")
    return page


def tap_twice(page):
    where = middle(page.locator("#submit"))
    page.touchscreen.tap(**where)
    page.touchscreen.tap(**where)


def enter_twice(page):
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")


@pytest.mark.parametrize(("device", "submit"), [(PHONE, tap_twice), (DESKTOP, enter_twice)], ids=["tap", "enter"])
def test_a_second_press_on_submit_leaves_the_next_item_alone(new_page, links, device, submit):
    page = holding_the_next(start(new_page(device), links.pop()))
    first = page.locator(".message").first.inner_text()
    # However busy the machine is, no time passes between the two.
    page.evaluate("() => { const now = performance.now(); performance.now = () => now }")
    with slow_line(page, "**/rating/"):
        submit(page)
        expect(page.locator(".message").first).not_to_have_text(first, use_inner_text=True)
        photograph(page, f"second-press-{page.viewport_size['width']}")
        assert (chosen(page), page.locator(".missing").count()) == ([], 0)
        expect(page.locator("#conversation")).to_be_focused()
        expect(page.locator(".message").first).to_be_in_viewport()
        expect(page.locator("#saved")).to_contain_text("New conversation")
    expect(page.locator("#progress-text")).to_contain_text("1 rated")


def test_the_second_half_of_a_double_click_on_submit_presses_nothing_else(new_page, links):
    page = holding_the_next(start(new_page(), links.pop()))
    page.locator("#submit").click()
    expect(page.locator("#progress-text")).to_contain_text("1 rated")
    # With very large text, the next item puts something else where Submit was.
    page.mouse.move(**middle(page.get_by_role("radio", name="4").first))
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert chosen(page) == []
    expect(page.locator("#conversation")).to_be_focused()


def test_the_questions_do_not_slide_away_under_a_finger(new_page, links):
    page = start(new_page(PHONE, reduced_motion="reduce"), links.pop())
    page.locator("#toggle").tap()
    first = page.locator(".question").first
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 60"))
    page.touchscreen.tap(**middle(first.get_by_role("radio", name="4")))
    page.clock.run_for(600)
    # They mend a slip just as the next question is due.
    page.mouse.move(**middle(first.get_by_role("radio", name="3")))
    page.mouse.down()
    page.clock.run_for(150)
    page.mouse.up()
    assert chosen(page) == ["3"]
    page.clock.run_for(700)
    expect(page.locator(".question").nth(1)).to_be_in_viewport(ratio=0.99)
