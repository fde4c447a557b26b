"""The `eqbench` command."""

import os
import sys
from importlib.metadata import version
from io import TextIOWrapper
from typing import cast

from eqbench.errors import Refusal

OVERVIEW = """\
usage: eqbench COMMAND [options]

Check LLM judges against human raters, on the same rubric.

  demo         serve a ready study with simulated raters and judges
  create       start a study from a rubric
  load         add transcripts, item details or ratings to a study
  generate     have models hold conversations with simulated people
  pair         schedule comparisons between models, in a pair study
  judge        have models score a study's conversations
  chat         set up the live chat of a first-person study
  predict      have models take a test, or predict participants' answers
  runs         list or cancel the runs of generate, judge and predict
  split        set items aside for tuning a judge's prompt
  invite       print private links for raters, or a sign-in for a researcher
  serve        run the web server
  report       show agreement among people and the verdict on each judge
  leaderboard  rank the models: by a judge, by people, and corrected
  profile      each model's emotional intelligence, across studies
  plan         how many items, raters and hours a study needs
  audit        the same report from a file of ratings, with no study
  worker       do background work, where Redis is used
  export       write gold labels, ratings, transcripts, model calls or a whole study
  backup       copy the SQLite database, while people rate
  token        make, list or revoke tokens for the API

"eqbench COMMAND --help" explains each. Django's own commands, such as changepassword, work too.
Data is kept in EQBENCH_HOME, by default in your user data folder."""


def main() -> None:
    cast(TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8")
    arguments = sys.argv[1:]
    if arguments in ([], ["help"], ["--help"], ["-h"]):
        print(OVERVIEW)
        return
    if arguments == ["--version"]:
        print(f"eqbench {version('eqbench')}")
        return

    try:
        _run(arguments)
    except Refusal as refusal:
        sys.exit(f"eqbench: {refusal}")
    except KeyboardInterrupt:
        sys.exit(130)


def _run(arguments: list[str]) -> None:
    if arguments[0] == "audit":
        from eqbench.console.management import audit

        audit.main(arguments[1:])
    else:
        from django.core.management import CommandError, execute_from_command_line

        os.environ["DJANGO_SETTINGS_MODULE"] = "eqbench.settings"
        try:
            # With --traceback, Django raises the error in place of printing it after the name of its class.
            execute_from_command_line(["eqbench", arguments[0], "--traceback", *arguments[1:]])
        except CommandError as error:
            print(f"eqbench: {error}", file=sys.stderr)
            sys.exit(error.returncode)
