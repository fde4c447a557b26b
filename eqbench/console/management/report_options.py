"""Printing results in the terminal, and the flags that choose their format. It needs no database."""

from argparse import ArgumentParser, _ActionsContainer
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any, cast

from django.core.management import BaseCommand
from rich.console import Console

from eqbench.console.files.output import write_file
from eqbench.console.management import gates
from eqbench.reports.analysis.report import Report
from eqbench.reports.audit_report import render_report
from eqbench.reports.formats import FORMATS, as_json
from eqbench.reports.formats.html import leaves_something_out
from eqbench.reports.formats.latex import blocks_as_latex
from eqbench.reports.formats.table import Block
from eqbench.reports.formats.terminal import print_blocks, print_report
from eqbench.reports.leaderboard.result import Leaderboard

PIPED_WIDTH = 130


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
    group.add_argument("--html", type=Path, metavar="FILE", help="write the report, with charts, as one small file")
    group.add_argument(
        "--full-html", type=Path, metavar="FILE", help="the same, with all that --html leaves out to stay under 3 MB"
    )
    add_paper_argument(group)
    group.add_argument(
        "--fail-unless",
        choices=[*gates.ON_SCORES, *gates.ON_ORDER],
        help="exit with status 1 unless every judge has this verdict, or a better one, on every dimension; holds and "
        "mostly_holds are about its ranking of the models",
    )


def add_paper_argument(parser: _ActionsContainer) -> None:
    parser.add_argument(
        "--paper",
        type=Path,
        metavar="FOLDER",
        help="write every figure of the report and the leaderboard as CSV, with plots, LaTeX tables and the methods",
    )


def write_for_a_paper(folder: Path, report: Report, leaderboard: Leaderboard | None, stderr: IO[str]) -> None:
    # Here, so that only those who ask for a paper wait for its modules.
    from eqbench.console.files.paper_folder import write_paper
    from eqbench.reports.paper.layout import why_no_plots

    write_paper(folder, report, leaderboard)
    stderr.write(" ".join([f"Wrote {folder}. Its README.md says what each file is.", why_no_plots()]).strip() + "\n")


def add_reference_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--reference",
        metavar="GROUP",
        help="the group of raters to compare with (default: the plan's, or the most reliable)",
    )


def console_on(stdout: IO[str]) -> Console:
    return Console(file=stdout, width=None if stdout.isatty() else PIPED_WIDTH)


def print_result(command: BaseCommand, options: dict[str, Any], result: Any, blocks: Any, html: Any = None) -> None:
    """Prints a leaderboard, profile or plan as the flags ask. `blocks` and `html` are functions of the result."""
    if path := options.get("html"):
        write_file(path, [html(result)])
        command.stderr.write(f"Wrote {path}.")
    if options["json"]:
        command.stdout.write(as_json(result))
    elif options.get("latex"):
        command.stdout.write(blocks_as_latex(blocks(result)))
    elif not (path or options.get("paper")):
        print_blocks(blocks(result), console_on(cast(IO[str], command.stdout)))


def _write_html(path: Path, report: Report, stderr: IO[str], *, full: bool) -> None:
    write_file(path, [page := render_report(report, "html", full=full)])
    hint = " To stay small, it leaves out some conversations or tables. For all of them, add --full-html FILE."
    stderr.write(f"Wrote {path}.{hint if leaves_something_out(page) else ''}\n")


def write_report(
    report: Report,
    options: dict[str, Any],
    stdout: IO[str],
    stderr: IO[str],
    ending: Iterable[Block] = (),
    leaderboard: Leaderboard | None = None,
) -> None:
    """The `ending` follows the report as text, and is in no other format. The `leaderboard` is for a paper."""
    if options["paper"]:
        write_for_a_paper(options["paper"], report, leaderboard, stderr)
    if options["html"]:
        _write_html(options["html"], report, stderr, full=False)
    if options["full_html"]:
        _write_html(options["full_html"], report, stderr, full=True)
    if options["printed"]:
        stdout.write(FORMATS[options["printed"]].render(report))
    elif not (options["html"] or options["full_html"] or options["paper"]):
        print_report(report, console := console_on(stdout))
        print_blocks(ending, console)
        stderr.write("For every figure, add --html FILE, --paper FOLDER, --json, --markdown or --latex.\n")
    if wanted := options["fail_unless"]:
        gates.require(report, wanted)
