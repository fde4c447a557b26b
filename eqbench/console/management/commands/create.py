from argparse import ArgumentParser
from typing import Any

from eqbench.console.management.base import EqbenchCommand
from eqbench.console.report_options import add_analysis_arguments, analysis_from
from eqbench.studies.plan.lifecycle import DEFAULT_LEASE_MINUTES, DEFAULT_RATINGS_PER_ITEM, create_study
from eqbench.studies.rubrics.files import built_in_rubrics, read_rubric

KEYS_SHOWN = 25
_NEXT = {"rating": "or eqbench generate", "first_person": "or eqbench chat", "answer_key": "then eqbench predict"}


class Command(EqbenchCommand):
    help = "Start a study from a rubric. The rubric and the plan are fixed from then on."
    examples = (
        "examples:\n"
        "  eqbench create pilot --rubric empathy\n"
        "  eqbench create big --rubric mine.toml --ratings-per-item 5 --human-sample 200"
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", help="a short name: letters, digits, - and _")
        parser.add_argument(
            "--rubric",
            required=True,
            metavar="NAME|FILE",
            help=f"a TOML file, or a built-in rubric: {', '.join(built_in_rubrics())}",
        )
        parser.add_argument(
            "--ratings-per-item",
            type=int,
            default=DEFAULT_RATINGS_PER_ITEM,
            metavar="N",
            help="how many different people rate each item (default: %(default)s)",
        )
        parser.add_argument(
            "--human-sample",
            type=int,
            metavar="N",
            help="people rate a recorded random draw of N items, not all; items loaded once rating has "
            "begun are a new batch, with its own draw of N",
        )
        parser.add_argument("--seed", type=int, help="for the draw and the queue's order (default: random)")
        parser.add_argument(
            "--lease-minutes",
            type=float,
            default=DEFAULT_LEASE_MINUTES,
            metavar="M",
            help="how long an idle rater keeps an item from others (default: %(default)s)",
        )
        parser.add_argument(
            "--show-hidden",
            action="store_true",
            help="show the persona's profile and private thoughts to people and judges alike (default: to neither)",
        )
        add_analysis_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        study = create_study(
            options["study"],
            read_rubric(options["rubric"]),
            ratings_per_item=options["ratings_per_item"],
            human_sample=options["human_sample"],
            lease_minutes=options["lease_minutes"],
            show_hidden=options["show_hidden"],
            analysis=analysis_from(options),
            seed=options["seed"],
        )
        self.log(study, "Created the study.")
        keys = [one.key for one in study.rubric.dimensions]
        self.stdout.write(
            f"Created {study.name}: {', '.join(keys) if len(keys) <= KEYS_SHOWN else f'{len(keys)} dimensions'}."
        )
        self.stderr.write(f"Next: eqbench load {study.name} FILE..., {_NEXT[study.rubric.design]} {study.name} ...")
