"""The buttons that an admin gets in the report: one for each next step, and one to hide or show each judge."""

from django.template.loader import render_to_string
from django.urls import reverse

from eqbench.console.pages.base import StudyRequest
from eqbench.reports.analysis.steps import NextStep
from eqbench.reports.formats.first_screen import Controls

# The page that does what a step's command does, and the words of the link to it.
_PAGES = {
    "invite": ("raters", "Invite raters"),
    "load": ("upload", "Upload"),
    "judge": ("runs", "Run a judge"),
    "leaderboard": ("leaderboard", "Open the leaderboard"),
    "revise": ("revise", "Revise the plan"),
    "tune": ("tune", "Tune a judge"),
    "calibrate": ("cards", "Calibrate"),
}
_ABOUT_A_DIMENSION = {"norm_raters": ("norming", "Norm the raters"), "reword": ("rubric", "Edit the rubric")}
_REVISIONS = {"human_sample": "Raise the sample to {:,}", "ratings_per_item": "Ask for {:,} ratings an item"}


class AdminControls(Controls):
    def __init__(self, request: StudyRequest) -> None:
        self._request = request

    def for_step(self, step: NextStep, dimension: str = "") -> str:
        for name, value in step.revision.items():
            return self._button(_REVISIONS[name].format(value), fields={"action": "revise", name: value})
        if not step.command:
            return ""
        if step.action in _ABOUT_A_DIMENSION:
            (page, label), query = _ABOUT_A_DIMENSION[step.action], {"dimension": dimension} if dimension else None
        else:
            page, label = _PAGES[step.command.split()[1]]
            query = {"judge": step.judge} if page == "cards" and step.judge else None
        return self._button(label, link=reverse(page, args=[self._request.study.name], query=query))

    def for_judge(self, name: str, *, hidden: bool) -> str:
        fields = {"action": "show" if hidden else "hide", "judge": name}
        return self._button(f"Show {name}" if hidden else "Hide", fields=fields, described=f"{fields['action']} {name}")

    def _button(self, label: str, **context: object) -> str:
        context |= {"label": label, "study": self._request.study, "reference": self._request.GET.get("reference")}
        return render_to_string("console/report_button.html", context, self._request)
