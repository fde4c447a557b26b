"""Follows docs/tutorial.md as a reader would, for its test and for its pictures."""

import os
import re
import shlex
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.pages import DESKTOP, start
from tests.installation import COMMAND

ROOT = Path(__file__).resolve().parents[2]
TEXT = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
ADDRESS = "http://127.0.0.1:8000"


@dataclass(frozen=True)
class Step:
    command: str
    shown: str


def steps():
    blocks = re.findall(r"^```console\n(.*?)^```", TEXT, re.DOTALL | re.MULTILINE)
    return [Step(*part.split("\n", 1)) for block in blocks for part in re.split(r"(?m)^\$ ", block)[1:]]


def matches(shown, printed):
    """A line of `...` stands for any lines, and `...` within a line for any text there."""
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r" *\n"
        for line in shown.splitlines()
    )
    return re.fullmatch(pattern, printed) is not None


class Shell:
    """Starts in the clone, with a home folder of its own. Each command is a new process, so `cd` is replayed."""

    def __init__(self, home):
        inherited = {name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")}
        self.environment = inherited | {"HOME": str(home), "PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1"}
        self.preamble = [f'eqbench() {{ exec {shlex.join(COMMAND)} "$@"; }}']

    def start(self, command):
        return subprocess.Popen(
            ["bash", "-ec", "\n".join([*self.preamble, command])],
            cwd=ROOT,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def run(self, command):
        process = self.start(command)
        printed, _ = process.communicate()
        assert process.returncode == 0, f"{command}\n{printed}"
        if command.startswith(("cd ", "export ")):
            self.preamble.append(command)
        return printed

    @contextmanager
    def serving(self, command):
        """Yields the three lines that the server starts with. It takes a free port, since 8000 may be in use."""
        with self.start(f"{command} --port 0") as process:
            try:
                yield "".join(process.stdout.readline() for _ in range(3))
            finally:
                process.terminate()


def use_the_browser(browser, rater_link, owner_link, look):
    page = start(browser.new_page(**DESKTOP), {"link": rater_link})
    page.keyboard.type("".join(re.search(r"type\s`(\d)`\sand\s`(\d)`", TEXT).groups()))
    look("rate", page)
    page.keyboard.press("Enter")
    expect(page.locator("#notice-title")).to_contain_text("Finished")

    page.goto(owner_link)
    page.get_by_label("Username").fill("owner")
    for field in page.locator("input[type=password]").all():
        field.fill("a long tutorial password")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="pilot").click()
    page.get_by_role("link", name="Report", exact=True).click()
    expect(page.get_by_text("simulated-careful is validated on every dimension")).to_be_visible()
    look("report", page)
    page.close()


def follow(home, browser, look=lambda name, page: None):
    """Yields each step with what it printed. `look` is called with each page that the tutorial pictures."""
    shell, rater_link = Shell(home), None
    for step in steps():
        if step.command != "eqbench serve":
            printed = shell.run(step.command)
            if step.command.startswith("eqbench invite"):
                rater_link = printed.strip()
            yield step, printed
            continue
        with shell.serving(step.command) as printed:
            address = printed.splitlines()[0].split()[-1]
            yield step, printed.replace(address, ADDRESS)
            use_the_browser(browser, rater_link.replace(ADDRESS, address), printed.split()[-1], look)
