"""A slip of the finger changes no answer, and sends nothing that the rater did not mean to send."""

import pytest
from playwright.sync_api import expect

from tests.browser.pages import DESKTOP, PHONE, chosen, new_study, one_pair, press, start
from tests.support import conversation


def scales(site, new_page, *ranges):
    """A page with two items, whose clock moves only when the test says so."""
    (site.folder / "scales.toml").write_text(
        "".join(
            f'[[dimensions]]\nkey = "q{at}"\nquestion = "How much?"\nscale = {{ min = {low}, max = {high} }}\n'
            for at, (low, high) in enumerate(ranges)
        )
    )
    study = new_study(site, map(conversation, ("One", "Two")), rubric="scales.toml")
    return stop_the_clock(start(new_page(), *site.invite(study)))


def stop_the_clock(page):
    expect(page.locator("#submit")).to_be_enabled()
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    return page


def hold(page, key):
    for _ in range(4):
        page.keyboard.down(key)
    page.keyboard.up(key)


def test_one_digit_too_many_changes_nothing(site, new_page):
    page = scales(site, new_page, (1, 5), (1, 5), (1, 10))
    page.keyboard.type("23104")
    assert chosen(page) == ["2", "3", "10"]
    expect(page.locator("#hint")).to_contain_text("changed nothing")
    page.keyboard.press("Backspace")
    page.keyboard.type("78")
    assert chosen(page) == ["2", "3", "7"]

    page.keyboard.press("Enter")
    expect(page.locator("#progress-text")).to_contain_text("1 rated")
    expect(page.locator("#submit")).to_be_enabled()
    expect(page.locator("#hint")).to_be_empty()
    for question in page.locator(".question").all()[1:]:
        question.get_by_role("radio", name="5").check()
    page.keyboard.type("\n12")
    assert chosen(page) == ["1", "5", "5"], "after a gap is filled, too"


def test_a_slow_typist_gets_the_number_that_they_typed(site, new_page):
    page = scales(site, new_page, (1, 10), (-2, 2), (1, 10), (1, 10), (1, 10))
    page.keyboard.type("10")
    for key in "-21010":
        page.keyboard.press(key)
        page.clock.run_for(2000)
    page.keyboard.type("1")
    page.clock.run_for(2000)
    page.keyboard.type("0")
    assert chosen(page) == ["10", "-2", "10", "10", "10"]


def test_a_held_key_counts_once(site, new_page):
    page = scales(site, new_page, (1, 5), (0, 1000))
    page.locator(".question input").first.focus()
    hold(page, "3")
    assert (chosen(page), page.locator("[type=number]").input_value()) == (["3"], "")
    page.locator("#skip").focus()
    hold(page, "Enter")
    expect(page.locator("#skip-dialog")).to_be_visible()


def test_digits_that_began_before_an_item_came_do_not_score_it(site, new_page):
    page, held = scales(site, new_page, (1, 5), (1, 5)), []
    page.route("**/assignments/", lambda route: held.append(route), times=1)
    with page.expect_request("**/assignments/"):
        page.keyboard.type("12\n")
    page.keyboard.type("3")
    assert chosen(page) == ["1", "2"]
    held[0].continue_()
    expect(page.locator("#progress-text")).to_contain_text("1 rated")
    expect(page.locator("#submit")).to_be_enabled()
    page.keyboard.type("4")
    assert chosen(page) == []
    expect(page.locator("#hint")).to_contain_text("too early")
    page.clock.run_for(2000)
    page.keyboard.type("34")
    assert chosen(page) == ["3", "4"]


def test_enter_closes_the_instructions_and_submits_nothing(site, new_page):
    page, study = new_page(), new_study(site, [conversation("One")])
    page.goto(site.invite(study)[0]["link"])
    expect(page.locator("#instructions")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.locator(".question")).to_have_count(6)
    page.keyboard.type("123451")
    for button in ("Instructions", "Help"):
        press(page, button)
        hold(page, "Enter")
        expect(page.locator("dialog[open]")).to_have_count(0)
        expect(page.locator("#conversation")).to_be_focused()
    assert site.exported(study) == []


@pytest.mark.parametrize("how", ["tap", "Enter"])
def test_a_pair_is_not_submitted_until_b_has_been_opened(site, new_page, how):
    study = one_pair(site)
    page = start(new_page(PHONE), *site.invite(study))
    page.keyboard.type("a1" * 6)
    expect(page.locator("#saved")).to_have_text("Draft saved")
    page.reload()
    stop_the_clock(page)
    submit = page.locator("#submit").tap if how == "tap" else lambda: page.keyboard.press("Enter")
    submit()
    submit()
    expect(page.locator("#hint")).to_contain_text("conversation B")
    expect(page.locator("#conversation-b")).to_be_visible()
    assert site.exported(study) == []
    page.clock.run_for(2000)
    # The browser counts taps in a row by the real clock.
    page.wait_for_timeout(700)
    submit()
    expect(page.locator("#progress-text")).to_contain_text("1 rated")


def test_b_stays_opened_after_a_wide_window_and_a_reload(site, new_page):
    page = start(new_page(PHONE), *site.invite(one_pair(site)))
    page.keyboard.type("a1" * 6)
    page.set_viewport_size(DESKTOP["viewport"])
    expect(page.locator("#conversation-b")).to_be_visible()
    page.evaluate("new Promise(requestAnimationFrame)")
    page.set_viewport_size(PHONE["viewport"])
    page.reload()
    page.locator("#submit").tap()
    expect(page.locator("#progress-text")).to_contain_text("1 rated")
