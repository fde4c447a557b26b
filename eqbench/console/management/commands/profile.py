from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from typing import Any

from eqbench.console.management.base import EqbenchCommand
from eqbench.console.management.report_options import print_result
from eqbench.reports.profile.composite import only, profiles
from eqbench.reports.profile.config import read_config
from eqbench.reports.profile.formats import as_html, document
from eqbench.studies.models import Study
from eqbench.studies.plan.lifecycle import find_study


class Command(EqbenchCommand):
    help = (
        "Show the models' empathic accuracy, theory of mind and social reasoning "
        "across studies, or one model's in full."
    )
    examples = "examples:\n  eqbench profile\n  eqbench profile gpt-4o --html gpt-4o.html"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("model", nargs="?", default="", help="default: a ranking of all")
        parser.add_argument("--config", type=Path, metavar="FILE", help="default: profile.toml in the data folder")
        parser.add_argument("--json", action="store_true", help="print every figure as JSON")
        parser.add_argument("--html", type=Path, metavar="FILE", help="write it as one file")

    def handle(self, *args: Any, **options: Any) -> None:
        config, model = read_config(options["config"]), options["model"]
        for source in config.evidence:
            find_study(source.study)
        report = profiles(config, Study.objects.whole())
        report = only(report, model := config.name_of(model)) if model else report
        print_result(self, options, report, partial(document, model=model), partial(as_html, model=model))
