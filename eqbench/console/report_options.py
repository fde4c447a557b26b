"""The options that `create`, `report` and `audit` share, and the output that the last two do. No database."""

from argparse import ArgumentParser
from dataclasses import fields
from pathlib import Path
from typing import IO, Any

from rich.console import Console

from eqbench.agreement import Thresholds, Verdict
from eqbench.console.output import write_file
from eqbench.errors import Refusal
from eqbench.reports.analysis.report import Report
from eqbench.reports.formats import FORMATS
from eqbench.reports.formats.terminal import print_report
from eqbench.studies.plan.analysis import Analysis

PIPED_WIDTH = 130
_THRESHOLD_HELP = {
    "margin": "how far a judge may fall short of a person",
    "floor": "the least agreement that counts, for people and for judges",
    "min_items": "the fewest items that a verdict needs",
    "max_failure_rate": "the share of calls on which a judge may fail",
    "max_bias": "the largest bias, in standard deviations of people's scores",
}
_GOOD_ENOUGH = {"validated": {Verdict.VALIDATED}, "ranks_only": {Verdict.VALIDATED, Verdict.RANKS_ONLY}}


def add_analysis_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("analysis")
    for field in fields(Thresholds):
        group.add_argument(
            f"--{field.name.replace('_', '-')}",
            type=type(field.default),
            default=field.default,
            metavar="X",
            help=f"{_THRESHOLD_HELP[field.name]} (default: %(default)s)",
        )
    group.add_argument(
        "--raters",
        choices=["fixed", "crowd"],
        help=(
            "with crowd, intervals allow for the raters being a sample (default: crowd if the typical person rated "
            "under half of the items, or all are in the group crowd)"
        ),
    )
    group.add_argument(
        "--epsilon", type=float, metavar="E", help="the alt-test's allowance (default: 0.2, or 0.1 for a crowd)"
    )


def analysis_from(options: dict[str, Any]) -> Analysis:
    crowd = None if options["raters"] is None else options["raters"] == "crowd"
    return Analysis(Thresholds(**{name: options[name] for name in _THRESHOLD_HELP}), crowd, options["epsilon"])


def add_output_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("output (default: the main figures, as text)")
    printed = group.add_mutually_exclusive_group()
    for flag, name in (("--json", "json"), ("--markdown", "md"), ("--latex", "tex")):
        printed.add_argument(
            flag,
            dest="printed",
            action="store_const",
            const=name,
            help=f"print the whole report as {FORMATS[name].label}",
        )
    group.add_argument("--html", type=Path, metavar="FILE", help="write the whole report, with charts, as one file")
    group.add_argument(
        "--fail-unless",
        choices=_GOOD_ENOUGH,
        help="exit with status 1 unless every judge has this verdict, or a better one, on every dimension",
    )


def terminal(stdout: IO[str]) -> Console:
    return Console(file=stdout, width=None if stdout.isatty() else PIPED_WIDTH)


def deliver(report: Report, options: dict[str, Any], stdout: IO[str], stderr: IO[str]) -> None:
    if options["html"]:
        write_file(options["html"], [FORMATS["html"].render(report)])
        stderr.write(f"Wrote {options['html']}.\n")
    if options["printed"]:
        stdout.write(FORMATS[options["printed"]].render(report))
    elif not options["html"]:
        print_report(report, terminal(stdout))
        stderr.write("For every figure, add --html FILE, --json, --markdown or --latex.\n")
    if wanted := options["fail_unless"]:
        _require(report, wanted)


def _require(report: Report, wanted: str) -> None:
    if not report.judges:
        raise Refusal(f"--fail-unless {wanted}: there is no judge to check.")
    short = [
        f"{name} on {key} ({judge.verdict})"
        for key, dimension in report.dimensions.items()
        for name, judge in dimension.judges.items()
        if judge.verdict not in _GOOD_ENOUGH[wanted]
    ]
    if short:
        raise Refusal(f"--fail-unless {wanted}: not met by {', '.join(short)}.")
    if report.provisional:
        raise Refusal(f"--fail-unless {wanted}: the verdicts are provisional until the planned ratings are in.")
