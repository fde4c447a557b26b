"""`eqbench audit`. It is no Django command, because those need a data folder and a database."""

import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from pathlib import Path

from django.conf import settings

from eqbench.console.actions.analysis import AnalysisForm
from eqbench.console.files.output import stopping_quietly
from eqbench.console.management.flags import add_analysis_arguments, form_from
from eqbench.console.management.report_options import add_output_arguments, write_report
from eqbench.reports.audit import ReadOptions, audit
from eqbench.reports.audit.options import ROLES
from eqbench.studies.rubrics.dimension import MAX_SCALE_POINTS, Scale
from eqbench.studies.rubrics.files import read_rubric

_EPILOG = """\
layouts, told apart by their columns:
  long                  item, rater, kind, dimension, value
  a column a dimension  item, rater, kind, warmth, clarity, ...
  a column a rater      item, dimension, r1, r2, gpt-4o, ...
Without kind, name the judges with --judge. Without dimension, there is one.

examples:
  eqbench audit ratings.csv --items items.csv --scale 1-5 --html report.html
  eqbench audit sheet.xlsx --item-column ID --judge gpt-4o --fail-unless validated"""


def _scale(text: str) -> Scale:
    found = re.fullmatch(r"\s*(-?\d+)\s*(?:-|\.\.|to)\s*(-?\d+)\s*", text)
    if not found or not 0 < int(found[2]) - int(found[1]) < MAX_SCALE_POINTS:
        raise ArgumentTypeError(f"give the lowest and highest score, as in 1-5, at most {MAX_SCALE_POINTS - 1} apart")
    return Scale(min=int(found[1]), max=int(found[2]))


def _choices(text: str) -> list[str]:
    choices = [choice.strip() for choice in text.split(",")]
    if len(choices) < 2 or len({choice.casefold() for choice in choices} - {"", "n/a"}) < len(choices):
        raise ArgumentTypeError("give two or more different choices, as in A,tie,B")
    return choices


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        "eqbench audit",
        usage="%(prog)s RATINGS [options]",
        description="The validity report from a file of ratings, with no database, study or server.",
        epilog=_EPILOG,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("ratings", type=Path, metavar="RATINGS", help="a CSV, TSV, JSONL or xlsx file")
    parser.add_argument(
        "--items",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="item details or transcripts, as for load; may be repeated",
    )
    answers = parser.add_argument_group("possible answers (default: those in the file)").add_mutually_exclusive_group()
    answers.add_argument("--scale", type=_scale, metavar="MIN-MAX", help="such as 1-5, or --scale=-3..3")
    answers.add_argument("--choices", type=_choices, default=(), metavar="A,B,...", help="names with no order")
    answers.add_argument("--rubric", metavar="NAME|FILE", help="a TOML file or a built-in rubric")

    reading = parser.add_argument_group("reading the file")
    who = reading.add_mutually_exclusive_group()
    who.add_argument(
        "--judge",
        action="append",
        metavar="NAME",
        help="a rater that is a judge, the rest being people; may be repeated",
    )
    who.add_argument("--no-judges", dest="judge", action="store_const", const=[], help="every rater is a person")
    for role in ROLES:
        reading.add_argument(f"--{role}-column", metavar="NAME", help=f"if it is not called {role}")
    for flag, metavar, meaning in (
        ("--ignore-column", "NAME", "a column to pass over"),
        ("--missing", "TEXT", "what stands for no score, besides a blank or NA"),
        ("--dimension", "KEY", "report on this dimension only"),
    ):
        reading.add_argument(flag, action="append", default=[], metavar=metavar, help=f"{meaning}; may be repeated")
    reading.add_argument("--ignore-case", action="store_true", help="R1 and r1 are the same rater, and likewise items")
    reading.add_argument("--blank-is-failure", action="store_true", help="a judge's blank or NA cell is a failed call")
    reading.add_argument("--sheet", metavar="NAME", help="of a workbook with several tables")
    add_analysis_arguments(parser)
    add_output_arguments(parser)
    return parser


def main(arguments: list[str]) -> None:
    options = vars(_parser().parse_args(arguments))
    # Only Django's templates and forms are used.
    settings.configure(USE_I18N=False)
    reading = ReadOptions(
        columns={role: options[f"{role}_column"] for role in ROLES if options[f"{role}_column"]},
        ignored_columns=options["ignore_column"],
        sheet=options["sheet"],
        judges=options["judge"],
        ignore_case=options["ignore_case"],
        missing=options["missing"],
        blank_is_failure=options["blank_is_failure"],
        rubric=read_rubric(options["rubric"]) if options["rubric"] else None,
        scale=options["scale"],
        choices=options["choices"],
        dimensions=options["dimension"],
        item_files=options["items"],
    )
    report = audit(options["ratings"], reading, form_from(AnalysisForm, options).analysis())
    with stopping_quietly():
        write_report(report, options, sys.stdout, sys.stderr)
