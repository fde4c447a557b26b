"""The next item shows while the rating is on its way, and nothing is lost or left on the page if that goes wrong."""

import pytest
from playwright.sync_api import expect

from tests.browser.mishaps import bad_line, come_back_to, lose_the_answer, second_device, second_tab, slow_line
from tests.browser.pages import DESKTOP, PHONE, look, new_study, press, start
from tests.browser.test_tabs_and_devices import RUBRIC, ask, enter, ready, save, shows, stored
from tests.support import conversation


@pytest.fixture(scope="module")
def study(site):
    (rubric := site.folder / "two.toml").write_text(RUBRIC)
    return new_study(site, [conversation(f"Talk {at}.") for at in range(4)], "--ratings-per-item", "20", rubric=rubric)


@pytest.fixture(scope="module")
def links(site, study):
    return site.invite(study, 15)


@pytest.fixture
def page(new_page, links):
    return answered(start(new_page(), links.pop()))


@pytest.fixture
def pause(site, study):
    change = "UPDATE studies_study SET status = '{}' WHERE name = '{}'".format
    yield lambda: site.sql(change("paused", study))
    site.sql(change("open", study))


def answered(page):
    """Answers the first item, and waits until the page has the next."""
    with page.expect_response("**/next/") as held:
        save(page, "first", warmth=1, tact=2)
    page.held = held.value.json()["messages"][1]["content"]
    page.first = talk(page).inner_text()
    # The page reads its answer before it gets a later one.
    page.evaluate("fetch('/api/v1/progress/').then((response) => response.text())")
    return page


def talk(page):
    return page.locator(".message .prose").nth(1)


def go_ahead(page):
    page.locator("#submit").click()
    expect(talk(page)).to_have_text(page.held)
    shows(page, "", "")


def has_rated(page, count):
    expect(page.locator("#progress-text")).to_contain_text(f"{count} rated")


def flag(page):
    press(page, "Skip or flag")
    page.locator("[value=distressing]").check()
    page.locator("#skip-form .primary").click()


def test_the_next_item_shows_before_any_answer_and_the_page_stays_one_rating_ahead(new_page, links):
    page, asked = answered(start(new_page(PHONE), links.pop())), []
    page.on("request", lambda request: asked.append(request.url.split("/")[-2]))
    with slow_line(page, "**/api/**"):
        go_ahead(page)
        expect(page.locator("#saved")).to_have_text("New conversation. Saving…")
        enter(page, "second", warmth=3, tact=4)
        page.locator("#submit").click()
        expect(page.locator("#submit")).to_be_disabled()
        has_rated(page, 0)
        assert (talk(page).inner_text(), asked) == (page.held, ["rating"])
    has_rated(page, 2)
    assert stored(page) == ("34", "second")
    assert talk(page).inner_text() not in (page.first, page.held)
    assert not {"assignments", "next"} & set(asked)


def test_finished_shows_only_once_the_last_rating_is_confirmed(page):
    for count in (1, 2, 3):
        page.locator("#submit").click()
        has_rated(page, count)
        enter(page, warmth=1, tact=1)
    with slow_line(page, "**/rating/"):
        with page.expect_request("**/rating/"):
            page.locator("#submit").click()
        expect(page.locator("#notice")).to_be_hidden()
    expect(page.locator("#notice-text")).to_contain_text("All 4 of your ratings are saved")


@pytest.mark.parametrize("mishap", [lambda route: route.abort(), lose_the_answer], ids=["request lost", "answer lost"])
def test_a_rating_and_the_next_draft_outlast_a_closed_tab(page, mishap):
    context, link = page.context, page.url
    with bad_line(page, "**/api/**", mishap):
        enter(page, tact=5)
        go_ahead(page)
        expect(page.locator("#problem")).to_contain_text("Not saved yet")
        enter(page, "second", warmth=3)
        page.close()
    (again := context.new_page()).goto(link)
    shows(again, "3", "second")
    has_rated(again, 1)
    assert (talk(again).inner_text(), stored(again)) == (page.held, ("15", "first"))
    expect(again.locator("#problem")).to_be_empty()
    expect(again.locator(".leftover")).to_have_count(0)


def test_another_tab_delivers_the_rating_and_both_go_on_with_the_same_item(page):
    with bad_line(page, "**/rating/"):
        go_ahead(page)
        enter(page, "second")
        shows(tab := second_tab(page), "", "second")
        assert talk(tab).inner_text() == page.held
    has_rated(page, 1)
    enter(page, warmth=3, tact=3)
    page.locator("#submit").click()
    has_rated(page, 2)
    come_back_to(tab)
    has_rated(tab, 2)
    expect(talk(tab)).to_have_text(talk(page).inner_text())


def test_a_stale_rating_comes_back_and_what_was_typed_on_the_next_item_is_kept(new_page, page):
    save(second_device(new_page, page), tact=5)
    with slow_line(page, "**/rating/"):
        go_ahead(page)
        enter(page, "second", warmth=3)
    expect(page.locator("#problem")).to_contain_text("Your last rating was not accepted. This was changed in another")
    shows(page, "15", "first")
    look(page, "rating-came-back")
    expect(page.locator(".leftover")).to_have_count(0)
    page.locator("#submit").click()
    has_rated(page, 1)
    shows(page, "3", "second")
    expect(page.locator(".leftover")).to_have_count(0)
    assert stored(page) == ("15", "first")


def test_a_rating_that_is_refused_after_a_reload_comes_back_too(new_page, page):
    phone = ready(second_device(new_page, page))
    with bad_line(page, "**/rating/"):
        go_ahead(page)
        save(phone, tact=5)
        page.on("dialog", lambda warning: warning.accept())
        with page.expect_event("dialog"):
            page.goto("about:blank")
    page.goto(phone.url)
    expect(page.locator("#problem")).to_contain_text("Your last rating was not accepted")
    shows(page, "15", "first")
    has_rated(page, 0)


def test_a_bad_answer_comes_back_to_be_mended(page):
    page.locator("#comment").evaluate("(box) => { box.value = 'a\\0b'; box.dispatchEvent(new Event('input')) }")
    with slow_line(page, "**/rating/"):
        go_ahead(page)
    expect(page.locator("#problem")).to_contain_text("Your last rating was not accepted")
    shows(page, "12", "a\0b")
    enter(page, "ab")
    go_ahead(page)
    has_rated(page, 1)


def test_an_item_that_is_not_theirs_after_all_goes_off_the_page(page, pause):
    pause()
    with slow_line(page, "**/assignments/"):
        with slow_line(page, "**/rating/"):
            go_ahead(page)
            enter(page, "second")
        expect(page.locator("#work")).to_be_hidden()
    expect(page.locator("#notice-title")).to_have_text("The study is paused")
    expect(page.locator(".leftover")).to_contain_text("second")
    look(page, "held-item-gone")
    assert stored(page) == ("12", "first")


def test_an_item_that_is_flagged_too_early_is_hidden_at_once_and_for_good(new_page, page):
    save(second_device(new_page, page, DESKTOP), tact=5)
    with slow_line(page, "**/rating/"):
        go_ahead(page)
        flag(page)
        expect(page.locator("#notice-title")).to_have_text("That conversation is hidden")
    expect(page.locator("#help")).to_be_visible()
    page.keyboard.press("Escape")
    shows(page, "15", "first")
    for count in (1, 2, 3):
        assert talk(ready(page)).inner_text() != page.held
        enter(page, warmth=1, tact=1)
        with slow_line(page, "**/rating/"):
            page.locator("#submit").click()
            assert talk(page).inner_text() != page.held
        has_rated(page, count)
    expect(page.locator("#notice-title")).to_contain_text("Finished")


def test_the_page_waits_where_the_device_cannot_keep_the_rating(new_page, links):
    page = new_page(PHONE)
    page.add_init_script("Object.defineProperty(window, 'localStorage', { get() { throw new Error('blocked') } })")
    answered(start(page, links.pop()))
    with slow_line(page, "**/rating/"):
        with page.expect_request("**/rating/"):
            page.locator("#submit").click()
        assert talk(page).inner_text() == page.first
    has_rated(page, 1)
    assert ask(page, "progress")["rated"] == 1
