"""The report as a page, a file or text. All of them draw on the same tables and sentences. No Django models."""

import json
from collections.abc import Callable
from typing import NamedTuple

from eqbench.reports.analysis import Report
from eqbench.reports.formats.html import as_html
from eqbench.reports.formats.latex import as_latex
from eqbench.reports.formats.markdown import as_markdown


class Format(NamedTuple):
    label: str
    content_type: str
    render: Callable[[Report], str]


FORMATS = {
    "html": Format("HTML", "text/html", as_html),
    "json": Format("JSON", "application/json", lambda report: json.dumps(report, indent=2, allow_nan=False) + "\n"),
    "md": Format("Markdown", "text/markdown", as_markdown),
    "tex": Format("LaTeX", "application/x-tex", as_latex),
}
