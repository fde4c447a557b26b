from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

from eqbench.console.actions.loading import FilesForm, load_files, restore_study
from eqbench.console.management.base import EqbenchCommand
from eqbench.console.management.flags import HUMAN_SAMPLE_HELP, add_flag, form_from
from eqbench.console.management.progress import ProgressLine
from eqbench.console.management.read_options import add_column_arguments, add_rater_arguments, add_repeatable
from eqbench.console.summaries.loads import describe_changes, describe_draw, describe_replacements
from eqbench.errors import Refusal
from eqbench.studies.designs.answer_key import sample_tests
from eqbench.studies.plan.lifecycle import find_study
from eqbench.words import counted


class Command(EqbenchCommand):
    help = (
        "Add transcripts, item details or ratings to a study, in any order.\n"
        'Loading a file again changes nothing. If any file is bad, none is loaded. "eqbench undo" takes a load back.'
    )
    examples = (
        "formats, told apart by their content:\n"
        '  transcripts   JSONL or a JSON array: {"id", "model", "messages": [{"role", "content"}]};\n'
        "                OpenAI-style files have only messages\n"
        '  ShareGPT      {"id", "conversations": [{"from", "value"}]}\n'
        "  item details  CSV: item, and any of model, scenario, language, category\n"
        "  ratings       CSV or JSONL: item, rater, kind (human or judge), dimension, value;\n"
        "                or a column for each dimension, or for each rater\n"
        "  spreadsheets  CSV or xlsx: conversation, role, text; or prompt, response\n"
        "  other tools   Inspect's .eval and .json logs, Label Studio's JSON export\n"
        "  benchmarks    EQ-Bench 4, 3 and v2, AttuneBench, Social IQa and other multiple choice\n"
        '  an archive    the .zip from "export STUDY study", by itself; it makes the study\n\n'
        "examples:\n"
        "  eqbench load pilot transcripts.jsonl items.csv ratings.csv\n"
        "  eqbench load pilot next-model.jsonl --human-sample 30    # a finished study stays final\n"
        "  eqbench load pilot corrected.csv --replace --dry-run"
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", help="the study's name")
        parser.add_argument(
            "files",
            nargs="+",
            type=Path,
            metavar="FILE",
            help=f"UTF-8 text files, .xlsx workbooks, folders of them, or a sample test: {', '.join(sample_tests())}",
        )
        add_flag(parser, FilesForm, "use", help='load transcripts that have "answers" as items of this kind')
        add_flag(parser, FilesForm, "human_sample", help=HUMAN_SAMPLE_HELP)
        add_flag(parser, FilesForm, "replace", help="the files' values supersede the study's; it can be undone")
        parser.add_argument("--dry-run", action="store_true", help="check the files and count, and load nothing")
        add_rater_arguments(reading := add_column_arguments(parser))
        reading.add_argument(
            "--scale", metavar="WORDS", help="the scale's points, lowest first: Never,Sometimes,Always"
        )
        add_repeatable(reading, "--dimension", "KEY", "take this dimension only")
        add_flag(reading, FilesForm, "allow_unmatched")

    def handle(self, *args: Any, **options: Any) -> None:
        name, files, dry_run = options["study"], options["files"], options["dry_run"]
        if len(files) == 1 and files[0].suffix.lower() == ".zip":
            if dry_run or options["replace"] or options["use"] or options["human_sample"] is not None:
                raise Refusal(
                    "An archive is restored as it is. Leave out --dry-run, --replace, --use and --human-sample."
                )
            study = restore_study(self.actor, files[0], name)
            self.stdout.write(f"Restored {name}, which is {study.status}, with {counted(study.items.count(), 'item')}.")
            return
        form = form_from(FilesForm, options, {"files": [sample_tests().get(str(path), path) for path in files]})
        study = find_study(name)
        line, actor = ProgressLine(self.stderr), self.printing_actor if dry_run else self.actor
        actor = replace(actor, notify=line.before(actor.notify), warn=line.before(actor.warn))
        try:
            loaded = load_files(actor, study, form, dry_run=dry_run, on_progress=line.show)
        finally:
            line.clear()
        if dry_run:
            return
        added, replaced = describe_changes(loaded), describe_replacements(loaded)
        if added:
            self.stdout.write(f"Loaded {added}.")
        if replaced:
            self.stdout.write(f"Replaced {replaced}.")
        if not (added or replaced or loaded.drawn):
            # Known answers may have changed where no item is new.
            self.stdout.write("Loaded no new item." if options["use"] else "Nothing new: the study is unchanged.")
        if loaded.drawn:
            self.stdout.write(describe_draw(study, loaded.drawn))
