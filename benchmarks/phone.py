"""The time from a tap on Submit to the next item, in Chromium on a throttled line, beside the first release.

The conversations are simulated. The browser times it, from the finger's lift to the first frame with the new text.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, Page, expect, sync_playwright

from benchmarks.first_release import TODAY, first_release
from benchmarks.simulated import write_transcripts
from tests.browser.pages import PHONE, chromium
from tests.installation import Installation

# A timer that is set in a frame's callback runs once that frame is drawn.
WATCH = """() => {
    window.waited = new Promise((resolve) => addEventListener("pointerup", ({ timeStamp }) => {
        const drawn = () => setTimeout(() => resolve(performance.now() - timeStamp));
        const watcher = new MutationObserver(() => (watcher.disconnect(), requestAnimationFrame(drawn)));
        watcher.observe(document.querySelector(".messages"), { childList: true });
    }, { once: true }));
}"""
# Far less than anyone takes to read a conversation.
READING_MS = 2000


def throttle(page: Page, latency_ms: int, kilobits: int) -> None:
    session, speed = page.context.new_cdp_session(page), kilobits * 1000 / 8
    session.send("Network.enable")
    line = {"offline": False, "latency": latency_ms, "downloadThroughput": speed, "uploadThroughput": speed}
    session.send("Network.emulateNetworkConditions", line)


def rate_and_wait(page: Page) -> float:
    """Returns the wait in milliseconds."""
    expect(page.locator("#submit")).to_be_enabled()
    page.locator("#toggle").tap()
    for question in page.locator(".question").all():
        question.get_by_role("radio", name="3", exact=True).tap()
    page.wait_for_timeout(READING_MS)
    page.evaluate(WATCH)
    page.locator("#submit").tap()
    return float(page.evaluate("waited"))


def waits_with(code: Path, browser: Browser, options: argparse.Namespace) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        eqbench = Installation(Path(folder), PYTHONPATH=str(code))
        eqbench.run("create", "s", "--rubric", "empathy")
        eqbench.run("load", "s", write_transcripts(Path(folder, "conversations.jsonl"), options.items + 100))
        with eqbench.serving() as address, browser.new_context(**PHONE) as context:
            page = context.new_page()
            page.goto(f"{address}/rate/{eqbench.invite('s')[0]['token']}/")
            page.get_by_role("button", name="Start rating").click()
            throttle(page, options.latency, options.kilobits)
            waits = [rate_and_wait(page) for _ in range(options.items)]
            expect(page.locator("#progress-text")).to_contain_text(f"{options.items} rated")
    return waits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=20, help="how many to rate")
    parser.add_argument("--latency", type=int, default=400, help="milliseconds added to each request")
    parser.add_argument("--kilobits", type=int, default=400, help="a second, each way")
    options = parser.parse_args()
    print(f"From the tap to the next item, at {options.latency} ms and {options.kilobits} kbit/s:")
    with first_release() as released, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium())
        for name, code in (("First release", released), ("Today", TODAY)):
            waits = waits_with(code, browser, options)
            print(f"{name}: median {statistics.median(waits):.0f} ms, longest {max(waits):.0f} ms, of {len(waits)}")


if __name__ == "__main__":
    main()
