"""The items that the report's page opens to read, each with its conversation, its scores and why it is there."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import chain, starmap, zip_longest
from typing import Any, NamedTuple

from django.utils.safestring import SafeString

from eqbench.reports.analysis.dimension import DimensionResult
from eqbench.reports.analysis.disagreements import Disagreement
from eqbench.reports.analysis.report import PAIRS_WITH_TRANSCRIPTS, Report
from eqbench.reports.formats.judge_tables import score_text
from eqbench.reports.formats.table import Row, table
from eqbench.reports.formats.templates import render_template
from eqbench.reports.formats.wording import judge_label, marked
from eqbench.reports.leaderboard.order import Order
from eqbench.studies.hashing import hash_of
from eqbench.studies.transcripts import markup

_MESSAGE = '<li class="message {}"><span class="speaker">{}</span><div class="prose" dir="auto">{}</div>'
# At most what the markup around each takes.
_BYTES_A_MENTION, _BYTES_A_LIST = 110, 360


class Mention(NamedTuple):
    key: str
    why: str


class ReadingList(NamedTuple):
    title: str
    mentions: list[Mention]


def disagreements(report: Report, dimension: DimensionResult) -> list[Mention]:
    rows_by_item, cases = defaultdict[str, list[Disagreement]](list), []
    for row in dimension.disagreements:
        rows_by_item[row.item].append(row)
    for key, rows in rows_by_item.items():
        judged = ", ".join(f"{judge_label(report, row.judge)} {score_text(row.judge_score)}" for row in rows)
        cases.append(Mention(key, f"people {score_text(rows[0].people)}; {judged}"))
    return cases


def behind_orders(report: Report, judges: Iterable[tuple[str, Order]]) -> list[Mention]:
    reasons = defaultdict[str, list[str]](list)
    for name, order in judges:
        for (above, below), keys in zip(order.misordered, order.to_read[:PAIRS_WITH_TRANSCRIPTS], strict=False):
            for key in keys:
                reasons[key].append(f"{name} ranks {below} above {above}")
    return [Mention(key, "; ".join(why)) for key, why in reasons.items()]


def splitting(report: Report, key: str) -> list[Mention]:
    dimension, cases = report.dimensions[key], []
    for item in dimension.diagnosis.splitting_items if dimension.shows_splitting_items else ():
        ratings = (rating for rating in report.items[item].ratings if rating.kind == "human" and key in rating.scores)
        cases.append(Mention(item, f"people {', '.join(score_text(rating.scores[key]) for rating in ratings)}"))
    return cases


def least_size(lists: Iterable[Sequence[ReadingList]]) -> int:
    """Returns at most how many bytes the lists take without any item's conversation."""
    filled = [each.mentions for each in chain.from_iterable(lists) if each.mentions]
    mentions = (len(escape(key + why).encode()) + _BYTES_A_MENTION for key, why in chain.from_iterable(filled))
    return sum(mentions) + _BYTES_A_LIST * len(filled)


def drawn(report: Report, lists: Mapping[str, Sequence[ReadingList]], room: int) -> dict[str, SafeString]:
    """Draws each place's lists. An item that fits into `room` is shown where it first comes, and linked to later."""
    bodies, anchors = _fitting(report, list(chain.from_iterable(lists.values())), room), dict[str, str]()

    def entry(key: str, why: str) -> tuple[str, str, str | None, SafeString | None]:
        if body := bodies.pop(key, None):
            anchors[key] = hash_of(key)[:10]
        return marked(key, report.items[key].simulated), why, anchors.get(key), body

    def part(title: str, mentions: list[Mention]) -> SafeString:
        entries = list(starmap(entry, mentions))
        is_cut = any(key not in anchors for key, _ in mentions)
        return render_template("reports/cases.html", {"title": title, "entries": entries, "is_cut": is_cut})

    return {place: SafeString("".join(part(*each) for each in own if each.mentions)) for place, own in lists.items()}


def _fitting(report: Report, lists: Sequence[ReadingList], room: int) -> dict[str, SafeString]:
    """Draws the first item of every list, then the second, and so on while there is room. None is cut short."""
    by_rank = filter(None, chain.from_iterable(zip_longest(*(each.mentions for each in lists))))
    bodies = {}
    for key in dict.fromkeys(mention.key for mention in by_rank):
        case = report.items[key]
        if sum(len(message["content"]) for message in (*case.messages, *case.messages_b)) > room:
            continue
        body = _body(report, key)
        if (room := room - len(body.encode()) - _BYTES_A_MENTION) < 0:
            break
        bodies[key] = body
    return bodies


def _body(report: Report, key: str) -> SafeString:
    case, scores = report.items[key], list[Row]()
    keys = [name for name in report.dimensions if any(name in rating.scores for rating in case.ratings)]
    for rating in case.ratings:
        reading = f", repeat {rating.repeat}" * bool(rating.repeat) + ", B first" * rating.sides_swapped
        given = (score_text(rating.scores.get(name, "")) for name in keys)
        scores.append([marked(rating.rater, rating.simulated) + reading, rating.kind, *given])
    facts = {"model": case.model, "model B": case.model_b, "scenario": case.scenario}
    sides, labels = filter(None, (case.messages, case.messages_b)), (report.dimensions[name].label for name in keys)
    context = {
        "facts": [(name, value) for name, value in facts.items() if value],
        "sides": list(map(_messages, sides)),
        "scores": table(f"Every score on {key}", ["Rater", "Kind", *labels], scores),
        "comments": list(case.comments.items()),
    }
    return render_template("reports/case.html", context)


def _messages(messages: Sequence[Mapping[str, Any]]) -> SafeString:
    """Draws them without a template, since a report has thousands."""
    parts = ((escape(message["role"]), markup.render(message["content"])) for message in messages)
    return SafeString("".join(_MESSAGE.format(role, role.capitalize(), html) for role, html in parts))
