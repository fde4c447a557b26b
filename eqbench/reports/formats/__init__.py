"""The report as a page, a file or text. All of them draw on the same tables and sentences. No Django models."""

import json
from collections.abc import Callable
from typing import NamedTuple

from eqbench.reports.analysis.report import Report
from eqbench.reports.formats.html import as_html
from eqbench.reports.formats.latex import as_latex
from eqbench.reports.formats.markdown import as_markdown
from eqbench.reports.results import Result


class Format(NamedTuple):
    label: str
    content_type: str
    render: Callable[[Report], str]


def as_json(result: Result) -> str:
    return json.dumps(result.to_dict(), indent=2, allow_nan=False) + "\n"


FORMATS = {
    "html": Format("HTML", "text/html", as_html),
    "json": Format("JSON", "application/json", as_json),
    "md": Format("Markdown", "text/markdown", as_markdown),
    "tex": Format("LaTeX", "application/x-tex", as_latex),
}
