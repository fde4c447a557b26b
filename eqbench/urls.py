from django.urls import include, path

from eqbench.web.errors import no_such_route

urlpatterns = [
    path("api/", include("eqbench.console.api.urls")),
    path("", include("annotation.urls")),
    path("", include("eqbench.console.pages.urls")),
    path("api/v1/<path:rest>", no_such_route),
]
