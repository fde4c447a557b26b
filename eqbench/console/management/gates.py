"""`--fail-unless`, which lets a script stop where a judge falls short. It needs no database."""

from collections.abc import Collection, Mapping

from eqbench.agreement import Verdict
from eqbench.agreement.order import OrderVerdict
from eqbench.errors import Refusal
from eqbench.reports.analysis.report import Report
from eqbench.words import listed

ON_SCORES = {"validated": {Verdict.VALIDATED}, "ranks_only": {Verdict.VALIDATED, Verdict.RANKS_ONLY}}
ON_ORDER = {"holds": {OrderVerdict.HOLDS}, "mostly_holds": {OrderVerdict.HOLDS, OrderVerdict.MOSTLY_HOLDS}}


def require(report: Report, wanted: str) -> None:
    if not report.judges:
        raise Refusal(f"--fail-unless {wanted}: there is no judge to check.")
    verdicts: dict[str, str] = {}
    for key, dimension in report.dimensions.items():
        for name, judge in dimension.judges.items() if wanted in ON_SCORES or dimension.ranks_models else ():
            verdicts[f"{name} on {key}"] = judge.verdict if wanted in ON_SCORES else judge.order.verdict
    if wanted in ON_ORDER and report.overall and len(report.overall.of) > 1:
        verdicts |= {f"{name} overall": order.verdict for name, order in report.overall.judges.items()}
    if partial := [name for name, judge in report.judges.items() if judge.partial]:
        raise Refusal(f"--fail-unless {wanted}: the results of {listed(partial)} are partial, for too few scores.")
    _require_all(verdicts, wanted, ON_SCORES.get(wanted) or ON_ORDER[wanted])
    if report.provisional:
        raise Refusal(f"--fail-unless {wanted}: the verdicts are provisional until the planned ratings are in.")


def _require_all(verdicts: Mapping[str, str], wanted: str, good_enough: Collection[str]) -> None:
    if not verdicts:
        raise Refusal(f"--fail-unless {wanted}: no dimension has an order, so none ranks models.")
    if short := [f"{where} ({verdict})" for where, verdict in verdicts.items() if verdict not in good_enough]:
        raise Refusal(f"--fail-unless {wanted}: not met by {', '.join(short)}.")
