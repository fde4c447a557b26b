"""The `eqbench` command."""

import atexit
import gc
import os
import sys
from io import TextIOWrapper
from typing import cast

from eqbench import open_files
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
  runs         list or cancel the runs of generate, judge, predict and tune
  split        set items aside for tuning a judge's prompt
  tune         improve a judge's prompt on those items, with examples and drafted guidance
  revise       change a study's plan or rubric, start its next round, or choose the judges shown
  history      list every change to a study, with who made it and when
  undo         take back a load or another change
  invite       print private links for raters, or a sign-in for a researcher
  pay          write the lists for paying a crowd, or mark bonuses as paid
  serve        run the web server
  report       show agreement among people and the verdict on each judge
  leaderboard  rank the models: by a judge, by people, and corrected
  profile      each model's emotional intelligence, across studies
  plan         how many items, raters and hours a study needs
  audit        the same report from a file of ratings, with no study
  calibrate    map a judge's scores to people's, and write a judge card
  score        put new models on people's scale, with a judge card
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
        from importlib.metadata import version

        print(f"eqbench {version('eqbench')}")
        return

    _prepare_process()
    try:
        _run(arguments)
    except Refusal as refusal:
        sys.exit(_message(refusal))
    except KeyboardInterrupt:
        sys.exit(130)


def _prepare_process() -> None:
    """Sets what only the owner of a process may, so never in a program that imports eqbench."""
    open_files.raised_limit()
    # Idle BLAS threads spin, and our matrices are too small to gain from them. A library's own variable outranks this.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    gc.disable()
    # Once glibc has freed a block this large it reuses smaller ones, where it would ask the system for each array anew.
    bytes(4 * 2**20)
    # Spares the last collections, which would walk every object just before the system frees them all.
    atexit.register(gc.freeze)


def _after_imports() -> None:
    """Starts the garbage collector, on what is made from now on. Imports make many objects and no garbage."""
    gc.freeze()
    # The same goes for loads and large results, where Python's usual 700 would mostly find nothing.
    gc.set_threshold(50_000)
    gc.enable()


def _message(error: Exception) -> str:
    from eqbench.studies.text import printable

    # It may quote a file.
    return printable(f"eqbench: {error}")


def _run(arguments: list[str]) -> None:
    if arguments[0] == "audit":
        from eqbench.console.management import audit

        _after_imports()
        audit.main(arguments[1:])
    elif arguments[0] == "score":
        from eqbench.console.management import score

        _after_imports()
        score.main(arguments[1:])
    elif arguments[0] != "calibrate" or not _calibrated_from_a_file(arguments[1:]):
        _run_with_django(arguments)


def _run_with_django(arguments: list[str]) -> None:
    from django.core.management import BaseCommand, CommandError, ManagementUtility

    class Utility(ManagementUtility):
        def fetch_command(self, subcommand: str) -> BaseCommand:
            command = super().fetch_command(subcommand)
            _after_imports()
            return command

    os.environ["DJANGO_SETTINGS_MODULE"] = "eqbench.settings"
    try:
        # With --traceback, Django raises the error in place of printing it after the name of its class.
        Utility(["eqbench", arguments[0], "--traceback", *arguments[1:]]).execute()
    except CommandError as error:
        print(_message(error), file=sys.stderr)
        sys.exit(error.returncode)


def _calibrated_from_a_file(arguments: list[str]) -> bool:
    from eqbench.console.management import calibrate

    _after_imports()
    return calibrate.main(arguments)
