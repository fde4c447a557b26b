"""Retakes the README's screenshots from the demo: `python -m docs.images.capture`."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser.pages import DESKTOP, PHONE, sign_in, start
from tests.installation import Installation

HERE = Path(__file__).parent

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    eqbench = Installation(Path(folder))
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    with eqbench.serving("demo"):
        desktop = start(browser.new_page(**DESKTOP), *eqbench.invite("demo"))
        desktop.keyboard.type("43")
        phone = start(browser.new_page(**PHONE, color_scheme="dark", device_scale_factor=2), *eqbench.invite("demo"))
        phone.locator("#toggle").tap()
        for name, page in (("rater-desktop", desktop), ("rater-phone", phone)):
            page.wait_for_timeout(1000)
            page.screenshot(path=HERE / f"{name}.png")
        sign_in(browser.new_page(**DESKTOP), eqbench, "demo").screenshot(path=HERE / "report.png")
