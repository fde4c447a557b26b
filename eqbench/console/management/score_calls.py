"""The part of `eqbench score` that calls the card's judges. It is imported once the work folder's database is set."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from eqbench.console.actions.actor import Actor
from eqbench.console.actions.card_runs import plan_for, warnings_on_model
from eqbench.console.actions.running import ASK_AGAIN, recorded_failures
from eqbench.console.files.output import write_file
from eqbench.console.management.migrating import migrate_if_needed
from eqbench.console.management.model_settings import given_settings
from eqbench.console.management.running import require_finished, show_trial, wait_for
from eqbench.console.queries.card_prompts import examples_for, setup_of
from eqbench.console.scoring.calls import Calls, end_killed_runs
from eqbench.console.scoring.files import Files
from eqbench.console.scoring.items import Item
from eqbench.console.scoring.ratings import Rating, failures_in
from eqbench.console.summaries.runs import estimate_lines, outcome, spending, status_in_words
from eqbench.errors import Refusal
from eqbench.llm.causes import causes_in_words
from eqbench.llm.costs import money
from eqbench.llm.model import Model, check_budget
from eqbench.llm.registry import ModelRegistry, model_from
from eqbench.reports.calibration.card import Card
from eqbench.reports.calibration.scores import CardScores
from eqbench.reports.formats.rows import Row, table_lines
from eqbench.studies.text import printable
from eqbench.words import counted

NOTHING_MISSING = "Nothing is missing, so no model is called."
_RATING_COLUMNS = "item", "rater", "kind", "dimension", "value", "comment", "repeat", "sides_swapped", "probabilities"
_ITEM_COLUMNS = "model", "scenario", "language", "reply_words"


def _say(line: str) -> None:
    print(printable(line), file=sys.stderr)


_ACTOR = Actor(None, notify=lambda action: None, warn=_say)


def judge_and_score(
    files: Files, unrated: Mapping[str, Sequence[Item]], options: Mapping[str, Any], work: Path
) -> CardScores | None:
    """Returns None after a dry run or a trial."""
    card, budget = files.card, options["budget"]
    examples, models = examples_for(card, options["card"], options["examples"]), _models(card, options)
    may_lower = options["max_tokens"] is not None
    plans = {
        name: plan_for(card, name, models[name], examples, retry_failed=options["retry_failed"], may_lower=may_lower)
        for name in unrated
    }
    warnings = [
        warning for name in unrated for warning in warnings_on_model(card, name, models[name], may_lower=may_lower)
    ]
    check_budget(budget, [plan.models[0] for plan in plans.values()])
    # A new address may be tried before the user says which judge is there.
    calls = Calls(card, plans, unrated, options["treat_as"] or ("new" if options["trial"] else ""))
    migrate_if_needed(work)
    if options["dry_run"]:
        for line in [*warnings, *files.remarks, *calls.notes()]:
            _say(line)
        lines = estimate_lines(estimates, budget) if (estimates := calls.estimates()) else [_why_no_calls(calls)]
        print(printable("\n".join(lines)))
        return None
    _say(f"The calls, with their texts, are kept in {work}.")
    with _alone_in(work):
        if lost := end_killed_runs():
            _say(_lost_in_words(lost))
        if options["trial"]:
            for line in [*warnings, *files.remarks]:
                _say(line)
            show_trial(_ACTOR, *calls.start_trial(budget), write=print)
            return None
        _make(calls, budget, [*warnings, *files.remarks, *calls.notes()])
    ratings, unanswered = calls.ratings()
    if path := options["save_ratings"]:
        _save(card, ratings, [item for items in unrated.values() for item in items], path)
    if failed := failures_in(ratings):
        count, first = counted(len(failed), "call"), next(rating.item for rating in ratings if not rating.scores)
        warnings.append(f"No score came of {count}, as on {first}. {causes_in_words(failed)} {ASK_AGAIN}")
    if unanswered:
        warnings.append(f"The server has not answered {counted(unanswered, 'call')}. Run the command again for them.")
    if len(failed) == len(ratings) and not files.has_scores:
        raise Refusal(warnings[-1])
    return files.scores(ratings, warnings)


def _models(card: Card, options: Mapping[str, Any]) -> dict[str, Model]:
    """The endpoint and the key come from the user's flags alone. No name on the card is looked up."""
    judges, settings = [name for name, judge in card.judges.items() if judge.setup], given_settings(options)
    if not (names := options["model"]):
        given = {name: {"name": name, "model": setup_of(card, name).model} | settings for name in judges}
        return {name: model_from(fields, f"The judge {name}") for name, fields in given.items()}
    if len(names) != len(judges):
        raise Refusal(f"--model: give one for each judge that the card can call, in this order: {', '.join(judges)}.")
    registry = ModelRegistry(options["models"])
    return {judge: registry.model(name, settings) for judge, name in zip(judges, names, strict=True)}


def _alone_in(work: Path) -> AbstractContextManager[object]:
    """Two commands at once would each pay for the same calls."""
    lock = FileLock(work / "calls.lock")
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        _say('Waiting for another "eqbench score" that uses the same work folder.')
        return lock.acquire()


def _lost_in_words(reserved: Sequence[float]) -> str:
    most = f", which is at most {money(sum(reserved))}" * all(reserved)
    calls = counted(len(reserved), "call")
    return f"An earlier command was killed with {calls} under way, of unknown cost{most}. That is not counted below."


def _why_no_calls(calls: Calls) -> str:
    failed = failures_in(calls.ratings()[0])
    return f"No model is called. {recorded_failures(failed)} {ASK_AGAIN}" if failed else NOTHING_MISSING


def _make(calls: Calls, budget: float | None, warnings: Sequence[str]) -> None:
    if not (started := calls.start(budget)):
        _say(_why_no_calls(calls))
        return
    run, thread = started
    for line in warnings:
        _say(line)
    wait_for(_ACTOR, run, thread)
    _say(f"The run {status_in_words(run)}: {outcome(run)}; {spending(run)}.")
    require_finished(_ACTOR, run)


def _save(card: Card, ratings: Sequence[Rating], items: Sequence[Item], path: Path) -> None:
    """A pair's two models have no columns in a file of ratings, so its details stay with the transcripts."""
    infos, details = {item.key: item.info(card) for item in items}, _ITEM_COLUMNS * (not card.unit_type.is_comparison)

    def rows() -> Iterator[Row]:
        for each in ratings:
            info = infos[each.item]
            for key, value in (each.scores or dict.fromkeys(info.asked or card.dimensions, "failed")).items():
                score = each.item, each.rater.name, "judge", key, value, each.comments.get(key, each.failure)
                reading = each.repeat, each.swapped, each.probabilities.get(key)
                yield *score, *reading, *(getattr(info, name) for name in details)

    file_format = "jsonl" if path.suffix.lower() == ".jsonl" else "csv"
    write_file(path, table_lines([*_RATING_COLUMNS, *details], rows(), file_format))
    _say(f"Wrote {path}.")
