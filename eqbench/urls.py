from django.urls import include, path

from eqbench.web import errors

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error

urlpatterns = [
    # First, since every route before a rater's is tried on each of their requests.
    path("", include("annotation.urls")),
    path("api/", include("eqbench.console.api.urls")),
    path("", include("eqbench.console.pages.urls")),
    path("api/v1/<path:rest>", errors.no_such_route),
]
