from typing import cast

from django.urls import path

# Importing a module registers its operations. This is their order in the reference.
from eqbench.console.api import studies, items, raters, runs, results, gold, team, reference  # noqa: F401  # isort: skip
from eqbench.console.api.base import route
from eqbench.console.api.operations import ROUTES, AccountView

urlpatterns = [
    path("docs/", reference.docs, name="api-docs"),
    path("schema.json", reference.schema, name="api-schema"),
    path("v1/studies/<slug:name>/report/", route(get=results.get_report)),
    path("v1/studies/<slug:name>/report.<slug:file_format>", route(get=results.download_report)),
    path("v1/studies/<slug:name>/leaderboard/", route(get=results.get_leaderboard)),
    path("v1/studies/<slug:name>/leaderboard.<slug:file_format>", route(get=results.download_leaderboard)),
    path("v1/studies/<slug:name>/monitor/", route(get=results.get_monitor)),
    path("v1/studies/<slug:name>/plan/", route(get=results.get_plan)),
    path("v1/studies/<slug:name>/export/<slug:what>.<slug:file_format>", route(get=results.export)),
    path("v1/studies/<slug:name>/judges/", route(get=results.list_judges)),
    path("v1/studies/<slug:name>/prompt/", route(get=results.get_prompt)),
    path("v1/profiles/", route(get=results.get_profiles)),
    path("v1/profiles.<slug:file_format>", route(get=results.download_profiles)),
    *(
        path(f"v1/{address}", cast(type[AccountView], type("Route", (AccountView,), handlers)).as_view())
        for address, handlers in ROUTES.items()
    ),
]
