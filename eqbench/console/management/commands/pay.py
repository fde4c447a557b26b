from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotation.crowd.languages import setup_of
from annotation.crowd.pay_lists import KINDS, pay_lists
from annotation.crowd.payments import pay_of
from annotation.models import CrowdSetup
from eqbench.console.actions.pay import PaidForm, PayListForm, mark_bonuses_paid, take_payment_list
from eqbench.console.files.output import write_file
from eqbench.console.management.base import EqbenchCommand
from eqbench.console.management.flags import add_flag, form_from
from eqbench.errors import Refusal
from eqbench.shapes import read_text
from eqbench.studies.plan.lifecycle import find_study
from eqbench.words import counted


class Command(EqbenchCommand):
    help = (
        "Say which approval and bonus lists are due, write one of them, or mark a bonus list as paid.\n"
        "There is a list for each study on the platform. eqbench pays nobody itself."
    )
    examples = (
        "examples:\n"
        "  eqbench pay pilot\n"
        "  eqbench pay pilot bonuses --platform-study 66f1c2 --part 1 -o part-1.txt\n"
        "  eqbench pay pilot --paid part-1.txt"
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", help="the study's name")
        what = parser.add_mutually_exclusive_group()
        what.add_argument("kind", nargs="?", choices=KINDS, help="the list to write")
        what.add_argument("--paid", type=Path, metavar="FILE", help="a bonus list that the platform has paid")
        add_flag(parser, PayListForm, "platform_study", metavar="ID", help="its id there, or - for people with none")
        add_flag(parser, PayListForm, "part", metavar="N", help="of a bonus list that is too long for Prolific")
        add_flag(parser, PayListForm, "submission_ids", help="in place of the participants' ids")
        parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")

    def handle(self, *args: Any, **options: Any) -> None:
        if not (setup := setup_of(find_study(options["study"]))):
            raise Refusal("This study recruits through no platform, so it has no pay lists.")
        if options["kind"]:
            self._write(setup, options)
        elif any(options[name] for name in (*PayListForm.base_fields, "output")):
            raise Refusal("Name the list to write: approvals or bonuses.")
        elif path := options["paid"]:
            if not (lines := read_text(path)).strip():
                raise Refusal(f"{path} is empty, so nothing was marked as paid.")
            mark_bonuses_paid(self.printing_actor, setup, form_from(PaidForm, {"lines": lines}))
        else:
            self._summarise(setup)

    def _write(self, setup: CrowdSetup, options: dict[str, Any]) -> None:
        if not options["platform_study"]:
            options["platform_study"] = _only_study(setup, options["kind"])
        _, text = take_payment_list(self.actor, setup, options["kind"], form_from(PayListForm, options))
        if path := options["output"]:
            write_file(path, [text])
            self.stderr.write(f"Wrote {path}, with {counted(len(text.splitlines()), 'person', 'people')}.")
        else:
            self.stdout.write(text, ending="")

    def _summarise(self, setup: CrowdSetup) -> None:
        """Starts each line with the arguments that write the list."""
        for each in (lists := pay_lists(setup)):
            arguments = f"{each.kind} --platform-study {each.platform_study}" + f" --part {each.part}" * bool(each.part)
            people = counted(each.people, "person", "people")
            self.stdout.write(f"{arguments}: {people}, {each.amount:.2f} {setup.currency}")
        if not lists:
            self.stdout.write("Nothing is due.")
        owed = pay_of(setup)
        if others := len(owed.undecided) + len(owed.withdrew_with_a_claim):
            self.stderr.write(f"The pay of {counted(others, 'rater')} needs you under Pay in the console.")


def _only_study(setup: CrowdSetup, kind: str) -> str:
    studies = sorted({each.platform_study for each in pay_lists(setup) if each.kind == kind})
    if len(studies) > 1:
        raise Refusal(f"They came from several studies. Choose one with --platform-study: {', '.join(studies)}.")
    return "".join(studies)
